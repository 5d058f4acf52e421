// RUN: xdsl-opt %s -p 'stretto-check{pipeline="mach-schedule"}' | filecheck %s
// RUN: xdsl-opt %s -p 'stretto-check{pipeline="mach-schedule{strategy=random seed=1}"}' > %t

prim.func @elsewhere : () -> ()

// CHECK-LABEL: @fills_a_stall
mach.func @fills_a_stall : (!prim.ptr) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> {
^entry(%p: !mach.x):
  // CHECK:      %a = mach.ld
  // CHECK-NEXT: %c = mach.ld
  // CHECK-NEXT: %b = mach.addi
  %a = mach.ld %p, 0
  %b = mach.addi %a, 1
  %c = mach.ld %p, 8
  %d = mach.xor %c, %b
  mach.ret(%d) : (!mach.x) -> ()
}

// CHECK-LABEL: @store_may_alias
mach.func @store_may_alias : (!prim.ptr, !prim.ptr) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> {
^entry(%p: !mach.x, %q: !mach.x):
  // CHECK:      mach.sd
  // CHECK-NEXT: mach.ld %q
  %a = mach.ld %p, 0
  mach.sd %a, %p, 8
  %b = mach.ld %q, 0
  %c = mach.addi %b, 1
  mach.ret(%c) : (!mach.x) -> ()
}

// CHECK-LABEL: @offsets_differ
mach.func @offsets_differ : (!prim.ptr) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> {
^entry(%p: !mach.x):
  // CHECK: mach.ld %q
  // CHECK: mach.sd
  %q = mach.addi %p, 8
  %a = mach.ld %p, 0
  mach.sd %a, %p, 8
  %b = mach.ld %q, 8
  %c = mach.addi %b, 1
  mach.ret(%c) : (!mach.x) -> ()
}

// CHECK-LABEL: @one_byte_overlaps
mach.func @one_byte_overlaps : (!prim.ptr) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> {
^entry(%p: !mach.x):
  // CHECK: mach.sd
  // CHECK: mach.lbu %q
  %q = mach.addi %p, 8
  %a = mach.ld %p, 0
  mach.sd %a, %p, 8
  %b = mach.lbu %q, 7
  %c = mach.addi %b, 1
  mach.ret(%c) : (!mach.x) -> ()
}

// CHECK-LABEL: @frame_objects_differ
mach.func @frame_objects_differ : (!prim.ptr) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> frame<objects = [<size = 8>, <size = 8>]> {
^entry(%p: !mach.x):
  // CHECK: mach.ld %second
  // CHECK: mach.sd %a
  %first = mach.frame_address 0, 0
  %second = mach.frame_address 1, 0
  %seven = mach.li 7
  mach.sd %seven, %second, 0
  mach.fence none
  %a = mach.ld %p, 0
  mach.sd %a, %first, 0
  %b = mach.ld %second, 0
  %c = mach.addi %b, 1
  mach.ret(%c) : (!mach.x) -> ()
}

// CHECK-LABEL: @barriers
mach.func @barriers : (!prim.ptr) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> {
^entry(%p: !mach.x):
  // CHECK:      %a = mach.ld
  // CHECK-NEXT: %a2 = mach.addi
  // CHECK-NEXT: mach.call
  // CHECK-NEXT: %b = mach.ld
  // CHECK-NEXT: %b2 = mach.add
  // CHECK-NEXT: mach.fence
  // CHECK-NEXT: %c = mach.ld
  // CHECK-NEXT: %c2 = mach.add
  // CHECK-NEXT: %d = mach.ld
  %a = mach.ld %p, 0
  %a2 = mach.addi %a, 1
  mach.call @elsewhere()
  %b = mach.ld %p, 8
  %b2 = mach.add %b, %a2
  mach.fence rw_rw
  %c = mach.ld %p, 16
  %c2 = mach.add %c, %b2
  %d = mach.ld %p, 24 access<volatile>
  %d2 = mach.add %d, %c2
  mach.ret(%d2) : (!mach.x) -> ()
}

// The step fills the stall only after the last use of the old pointer, or the back edge would need a copy.
// CHECK-LABEL: @steps_in_place
mach.func @steps_in_place : (!prim.ptr) -> () convention<inputs = ["a0"]> {
^entry(%start: !mach.x):
  %end = mach.addi %start, 32
  mach.j ^loop(%start : !mach.x)
^loop(%p: !mach.x):
  // CHECK:     mach.ld %p, 8
  // CHECK:     mach.addi %p, 8
  // CHECK-NOT: %p,
  // CHECK:     mach.bne
  %next = mach.addi %p, 8
  %a = mach.ld %p, 0
  %b = mach.ld %p, 8
  %c = mach.add %a, %b
  mach.sd %c, %start, 64
  mach.bne %next, %end, ^loop(%next : !mach.x), ^done
^done:
  mach.ret()
}

// CHECK-LABEL: @rises_above_an_unlikely_exit
mach.func @rises_above_an_unlikely_exit : (!prim.ptr, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> {
^entry(%p: !mach.x, %n: !mach.x):
  // CHECK:      mach.ld %p, 0
  // CHECK-NEXT: mach.slli
  // CHECK-NEXT: mach.beq
  %a = mach.ld %p, 0
  mach.beq %a, %n, ^out, ^on flow<probabilities = [0.1, 0.9]>
^on:
  %b = mach.slli %n, 2
  mach.ret(%b) : (!mach.x) -> ()
^out:
  mach.ret(%a) : (!mach.x) -> ()
}

// CHECK-LABEL: @only_a_safe_load_rises
mach.func @only_a_safe_load_rises : (!prim.ptr, !prim.ptr, i64) -> i64 convention<inputs = ["a0", "a1", "a2"], outputs = ["a0"]> {
^entry(%p: !mach.x, %q: !mach.x, %n: !mach.x):
  // CHECK: mach.lbu %p, 1
  // CHECK: mach.beq
  // CHECK: mach.lbu %q
  // CHECK: mach.sb
  %a = mach.lbu %p, 0
  mach.beq %a, %n, ^out, ^on flow<probabilities = [0.1, 0.9]>
^on:
  %guarded = mach.lbu %q, 0
  %safe = mach.lbu %p, 1 access<dereferenceable>
  mach.sb %n, %p, 2
  %sum = mach.add %guarded, %safe
  mach.ret(%sum) : (!mach.x) -> ()
^out:
  mach.ret(%a) : (!mach.x) -> ()
}

// What the exit reads stays above it; what it does not read may sink into the shadow of a later load.
// CHECK-LABEL: @sinks_below_an_exit
mach.func @sinks_below_an_exit : (!prim.ptr, i64, i64) -> i64 convention<inputs = ["a0", "a1", "a2"], outputs = ["a0"]> {
^entry(%p: !mach.x, %m: !mach.x, %n: !mach.x):
  // CHECK: %needed =
  // CHECK: mach.beq
  // CHECK: mach.lbu
  // CHECK: %spare =
  %needed = mach.slli %m, 1
  %spare = mach.slli %n, 2
  mach.beq %m, %n, ^out, ^on flow<probabilities = [0.3, 0.7]>
^on:
  %a = mach.lbu %p, 0
  %b = mach.add %a, %spare
  mach.ret(%b) : (!mach.x) -> ()
^out:
  mach.ret(%needed) : (!mach.x) -> ()
}

// CHECK-LABEL: @reused_register
mach.func @reused_register : (!prim.ptr, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> frame<allocated> {
  // CHECK:      mach.ld [a2 = a0], 0
  // CHECK-NEXT: mach.ld [a3 = a0], 16
  // CHECK-NEXT: mach.add [a1 = a1, a2]
  // CHECK-NEXT: mach.ld [a2 = a0], 8
  mach.ld [a2 = a0], 0
  mach.add [a1 = a1, a2]
  mach.ld [a2 = a0], 8
  mach.add [a1 = a1, a2]
  mach.ld [a3 = a0], 16
  mach.add [a0 = a1, a3]
  mach.ret [a0]
}

// The same register and other offsets, but the register changes in between.
// CHECK-LABEL: @base_changes
mach.func @base_changes : (!prim.ptr) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> frame<allocated> {
  // CHECK: mach.sd
  // CHECK: mach.ld [a2 = a3], 0
  mach.mv [a3 = a0]
  mach.ld [a1 = a0], 0
  mach.sd [a1, a0], 8
  mach.addi [a3 = a3], 8
  mach.ld [a2 = a3], 0
  mach.addi [a0 = a2], 1
  mach.ret [a0]
}

// CHECK-LABEL: @spill_slot_is_private
mach.func @spill_slot_is_private : (!prim.ptr, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> frame<objects = [<size = 8, kind = "spill">], allocated> {
  // CHECK: mach.ld [a2 = a0], 0
  // CHECK: mach.sd [a1, sp], 0 object 0
  mach.sd [a1, sp], 0 object 0
  mach.ld [a2 = a0], 0
  mach.addi [a0 = a2], 1
  mach.ret [a0]
}
