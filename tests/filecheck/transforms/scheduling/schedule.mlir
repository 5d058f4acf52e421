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

// The step fills the stall, and the store reaches back from the new pointer, so the old one needs no copy.
// CHECK-LABEL: @step_crosses_a_store
mach.func @step_crosses_a_store : (!prim.ptr) -> () convention<inputs = ["a0"]> {
^entry(%start: !mach.x):
  %end = mach.addi %start, 32
  mach.j ^loop(%start : !mach.x)
^loop(%p: !mach.x):
  // CHECK:      mach.ld %p, 0
  // CHECK-NEXT: %next = mach.addi %p, 8
  // CHECK-NEXT: mach.sd %a, %next, 56
  %a = mach.ld %p, 0
  mach.sd %a, %p, 64
  %next = mach.addi %p, 8
  mach.bne %next, %end, ^loop(%next : !mach.x), ^done
^done:
  mach.ret()
}

// The offset could not reach back that far.
// CHECK-LABEL: @step_stays_below
mach.func @step_stays_below : (!prim.ptr) -> () convention<inputs = ["a0"]> {
^entry(%buffer: !mach.x):
  %near = mach.addi %buffer, 1024
  %start = mach.addi %near, 1024
  %end = mach.addi %start, 32
  mach.j ^loop(%start : !mach.x)
^loop(%p: !mach.x):
  // CHECK: mach.sd %a, %p, -2048
  %a = mach.ld %p, 0
  mach.sd %a, %p, -2048
  %next = mach.addi %p, 8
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

// A product needs a cycle in which no integer register is written, three before it is read.
// CHECK-LABEL: @frees_the_write_port
mach.func @frees_the_write_port : (i64, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> frame<allocated, size = 0> {
  // CHECK:      mach.mulw
  // CHECK:      mach.fmv.d [ft11 = ft11]
  // CHECK-NEXT: mach.xor
  // CHECK-NEXT: mach.slli
  // CHECK-NEXT: mach.add
  mach.mulw [a2 = a0, a1]
  mach.slli [a1 = a1], 1
  mach.xor [a1 = a1, a0]
  mach.slli [a1 = a1], 1
  mach.xor [a1 = a1, a0]
  mach.slli [a1 = a1], 1
  mach.add [a0 = a1, a2]
  mach.ret [a0]
}

// CHECK-LABEL: @no_filler_in_a_stall
// CHECK-NOT:   fmv.d
mach.func @no_filler_in_a_stall : (i64, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> frame<allocated, size = 0> {
  mach.mulw [a2 = a0, a1]
  mach.add [a0 = a1, a2]
  mach.ret [a0]
}

// CHECK-LABEL: @waits_for_a_store
mach.func @waits_for_a_store : (!prim.ptr, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> frame<allocated, size = 0> {
  // CHECK:      mach.sb
  // CHECK-NEXT: mach.addi [zero = zero], 0
  // CHECK-NEXT: mach.addi [zero = zero], 0
  // CHECK-NEXT: mach.ld
  mach.sb [a1, a0], 1
  mach.ld [a0 = a0], 0
  mach.ret [a0]
}
