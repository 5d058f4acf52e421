// RUN: xdsl-opt %s -p 'stretto-check{pipeline="cfg-forward-memory"}' 2>&1 | filecheck %s
// CHECK-NOT: inconclusive

prim.func @unknown : () -> ()
prim.func @keep : (!prim.ptr) -> ()
prim.global @g linkage<align = 8> storage<size = 8>

// CHECK-LABEL: @join
// CHECK-NOT:   prim.store
// CHECK:       cfg.cond_br %c, ^then, ^join(%a : i32)
// CHECK-NEXT:  ^then:
// CHECK-NEXT:  cfg.br ^join(%b : i32)
// CHECK-NEXT:  ^join(%x: i32):
// CHECK-NEXT:  %y = prim.add %x, %x
// CHECK-NEXT:  prim.store %p, %y
prim.func @join : (!prim.ptr, i1, i32, i32) -> () {
^entry(%p: !prim.ptr, %c: i1, %a: i32, %b: i32):
  prim.store %p, %a : i32
  cfg.cond_br %c, ^then, ^join
^then:
  prim.store %p, %b : i32
  cfg.br ^join
^join:
  %x = prim.load %p : i32
  %y = prim.add %x, %x : i32
  prim.store %p, %y : i32
  cfg.return
}

// `p[i]` is what the last iteration stored in `p[i + 1]`. The first iteration's load moves to the entry.
// CHECK-LABEL: @recurrence
// CHECK:       %[[FIRST:.*]] = prim.load
// CHECK-NEXT:  cfg.br ^head(%zero, %[[FIRST]] : i64, i8)
// CHECK-NEXT:  ^head(%i: i64, %x: i8):
// CHECK-NOT:   prim.load
// CHECK:       cfg.cond_br %more, ^head(%next, %y : i64, i8)
prim.func @recurrence : (!prim.ptr) -> () {
^entry(%p: !prim.ptr):
  %zero = prim.constant 0 : i64
  %one = prim.constant 1 : i64
  %six = prim.constant 6 : i64
  cfg.br ^head(%zero : i64)
^head(%i: i64):
  %from = prim.ptradd %p, %i
  %x = prim.load %from : i8
  %y = prim.mul %x, %x : i8
  %next = prim.add %i, %one : i64
  %to = prim.ptradd %p, %next
  prim.store %to, %y : i8
  %more = prim.icmp ult %next, %six : i64
  cfg.cond_br %more, ^head(%next : i64), ^end
^end:
  cfg.return
}

// CHECK-LABEL: @apart
// CHECK:       cfg.return(%x, %x, %x : i32, i32, i32)
prim.func @apart : (!prim.ptr, !prim.ptr, i32) -> (i32, i32, i32) contract<parameters = [<noalias>]> {
^entry(%p: !prim.ptr, %q: !prim.ptr, %x: i32):
  %four = prim.constant 4 : i64
  %next = prim.ptradd %p, %four
  %g = prim.address @g
  prim.store %p, %x : i32
  prim.store %next, %four : i64
  %a = prim.load %p : i32
  prim.store %q, %four : i64
  prim.store %g, %four : i64
  %b = prim.load %p : i32
  prim.call @unknown() : () -> ()
  %c = prim.load %p : i32
  cfg.return(%a, %b, %c : i32, i32, i32)
}

// CHECK-LABEL: @clobbered
// CHECK:       cfg.return(%other_pointer, %one_byte, %call, %fence, %device : i32, i32, i32, i32, i32)
prim.func @clobbered : (!prim.ptr, !prim.ptr, i32, i8) -> (i32, i32, i32, i32, i32) {
^entry(%p: !prim.ptr, %q: !prim.ptr, %x: i32, %byte: i8):
  %three = prim.constant 3 : i64
  prim.store %p, %x : i32
  prim.store %q, %byte : i8
  %other_pointer = prim.load %p : i32
  %last = prim.ptradd %p, %three
  prim.store %last, %byte : i8
  %one_byte = prim.load %p : i32
  prim.call @unknown() : () -> ()
  %call = prim.load %p : i32
  prim.fence acquire
  %fence = prim.load %p : i32
  %device = prim.load %p access<volatile> : i32
  cfg.return(%other_pointer, %one_byte, %call, %fence, %device : i32, i32, i32, i32, i32)
}

// CHECK-LABEL: @stack
// CHECK-NOT:   prim.store %own
// CHECK:       prim.store %shown, %x
// CHECK-NEXT:  prim.call @unknown
// CHECK-NEXT:  %b = prim.load %shown
// CHECK-NEXT:  cfg.return(%x, %b : i32, i32)
prim.func @stack : (i32) -> (i32, i32) {
^entry(%x: i32):
  %own = prim.alloca 4 align 4
  %shown = prim.alloca 4 align 4
  prim.call @keep(%shown) : (!prim.ptr) -> ()
  prim.store %own, %x : i32
  prim.store %shown, %x : i32
  prim.call @unknown() : () -> ()
  %a = prim.load %own : i32
  %b = prim.load %shown : i32
  prim.store %shown, %a : i32
  cfg.return(%a, %b : i32, i32)
}

// CHECK-LABEL: @part_of_a_store
// CHECK:       prim.lshr
// CHECK-NOT:   prim.load
// CHECK:       cfg.return
prim.func @part_of_a_store : (!prim.ptr, f64) -> i16 {
^entry(%p: !prim.ptr, %x: f64):
  %six = prim.constant 6 : i64
  prim.store %p, %x : f64
  %top = prim.ptradd %p, %six
  %part = prim.load %top : i16
  cfg.return(%part : i16)
}

// The first store is read on one path, and the second is only partly overwritten.
// CHECK-LABEL: @live_stores
// CHECK:       prim.store %p, %a
// CHECK:       prim.store %p, %b
// CHECK-NEXT:  prim.store %p, %byte
prim.func @live_stores : (!prim.ptr, i1, i32, i32, i8) -> () {
^entry(%p: !prim.ptr, %c: i1, %a: i32, %b: i32, %byte: i8):
  prim.store %p, %a : i32
  cfg.cond_br %c, ^then, ^end
^then:
  prim.store %p, %b : i32
  prim.store %p, %byte : i8
  cfg.br ^end
^end:
  cfg.return
}
