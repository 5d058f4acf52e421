// RUN: xdsl-opt %s -p 'stretto-check{pipeline="cfg-sink"}' | filecheck %s

// The product and the load that feeds it are needed only at the exit.
// CHECK-LABEL: @to_the_exit
// CHECK: ^exit:
// CHECK-NEXT: prim.load
// CHECK-NEXT: prim.mul
prim.func @to_the_exit : (i1, !prim.ptr) -> i32 {
^entry(%c: i1, %p: !prim.ptr):
  %zero = prim.constant 0 : i32
  %x = prim.load %p access<align = 4> : i32
  %y = prim.mul %x, %x : i32
  cfg.cond_br %c, ^exit, ^next flow<probabilities = [0.1, 0.9]>
^exit:
  cfg.return(%y : i32)
^next:
  cfg.return(%zero : i32)
}

// The load may not pass the store. The product goes onto the edge that passes it.
// CHECK-LABEL: @past_a_store
// CHECK: prim.load
// CHECK-NEXT: prim.store
// CHECK-NEXT: cfg.cond_br
// CHECK: prim.mul
prim.func @past_a_store : (i1, !prim.ptr, !prim.ptr) -> i32 {
^entry(%c: i1, %p: !prim.ptr, %q: !prim.ptr):
  %zero = prim.constant 0 : i32
  %x = prim.load %p access<align = 4> : i32
  %y = prim.mul %x, %x : i32
  prim.store %q, %zero access<align = 4> : i32
  cfg.cond_br %c, ^end(%y : i32), ^end(%zero : i32) flow<probabilities = [0.1, 0.9]>
^end(%result: i32):
  cfg.return(%result : i32)
}

// Two rare exits get a copy each. What the likely path needs stays.
// CHECK-LABEL: @two_exits
// CHECK: prim.add
// CHECK-NEXT: cfg.cond_br %c
// CHECK: ^first:
// CHECK-NEXT: prim.mul
// CHECK: ^second:
// CHECK-NEXT: prim.mul
prim.func @two_exits : (i1, i1, i32) -> i32 {
^entry(%c: i1, %d: i1, %x: i32):
  %y = prim.mul %x, %x : i32
  %z = prim.add %x, %x : i32
  cfg.cond_br %c, ^first, ^next flow<probabilities = [0.05, 0.95]>
^next:
  cfg.cond_br %d, ^second, ^end flow<probabilities = [0.05, 0.95]>
^first:
  cfg.return(%y : i32)
^second:
  cfg.return(%y : i32)
^end:
  cfg.return(%z : i32)
}
