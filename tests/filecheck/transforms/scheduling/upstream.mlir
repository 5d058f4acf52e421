// RUN: xdsl-opt %s -p 'mach-schedule{cpu=rocket}' | filecheck %s

// CHECK-LABEL: @unallocated
riscv_func.func @unallocated(%p: !riscv.reg, %q: !riscv.reg) {
  // CHECK:      %a = riscv.lw
  // CHECK-NEXT: %b = riscv.lw
  // CHECK:      riscv.sw %p, %a2
  // CHECK:      %c = riscv.lw %q
  %a = riscv.lw %p, 0 : (!riscv.reg) -> !riscv.reg
  %a2 = riscv.addi %a, 1 : (!riscv.reg) -> !riscv.reg
  riscv.sw %p, %a2, 0 : (!riscv.reg, !riscv.reg) -> ()
  %b = riscv.lw %p, 4 : (!riscv.reg) -> !riscv.reg
  %c = riscv.lw %q, 0 : (!riscv.reg) -> !riscv.reg
  %d = riscv.add %b, %c : (!riscv.reg, !riscv.reg) -> !riscv.reg
  riscv.sw %p, %d, 8 : (!riscv.reg, !riscv.reg) -> ()
  riscv_func.return
}

// `t0` and `x5` are one register, so the first load gets an unused one; those that may be live out keep theirs.
// CHECK-LABEL: @allocated
riscv_func.func @allocated(%p: !riscv.reg<a0>) {
  // CHECK:      %a = riscv.lw {{.*}} -> !riscv.reg<a7>
  // CHECK-NEXT: %b = riscv.lw {{.*}} -> !riscv.reg<{{t0|x5}}>
  // CHECK:      %c2 = riscv.add {{.*}} -> !riscv.reg<t1>
  %a = riscv.lw %p, 0 : (!riscv.reg<a0>) -> !riscv.reg<t0>
  %a2 = riscv.addi %a, 1 : (!riscv.reg<t0>) -> !riscv.reg<t1>
  %b = riscv.lw %p, 4 : (!riscv.reg<a0>) -> !riscv.reg<x5>
  %b2 = riscv.add %b, %a2 : (!riscv.reg<x5>, !riscv.reg<t1>) -> !riscv.reg<t1>
  %c = riscv.lw %p, 8 : (!riscv.reg<a0>) -> !riscv.reg<t2>
  %c2 = riscv.add %c, %b2 : (!riscv.reg<t2>, !riscv.reg<t1>) -> !riscv.reg<t1>
  riscv.sw %p, %c2, 0 : (!riscv.reg<a0>, !riscv.reg<t1>) -> ()
  riscv_func.return
}

// xDSL gives a loop's variable and its next value one register, so the step may not fill the stall.
// CHECK-LABEL: @carried
riscv_func.func @carried(%start: !riscv.reg, %low: !riscv.reg, %high: !riscv.reg, %one: !riscv.reg) {
  %last = riscv_scf.for %i : !riscv.reg = %low : !riscv.reg to %high : !riscv.reg step %one : !riscv.reg iter_args(%p = %start) -> (!riscv.reg) {
    // CHECK:      riscv.sw
    // CHECK-NEXT: riscv.addi %p
    %a = riscv.lb %p, 0 : (!riscv.reg) -> !riscv.reg
    riscv.sw %p, %a, 4 : (!riscv.reg, !riscv.reg) -> ()
    %next = riscv.addi %p, 8 : (!riscv.reg) -> !riscv.reg
    riscv_scf.yield %next : !riscv.reg
  }
  riscv_func.return
}

// xDSL calls `ecall` free of effects.
// CHECK-LABEL: @barriers
riscv_func.func @barriers(%p: !riscv.reg) {
  // CHECK:      %a = riscv.lw
  // CHECK-NEXT: riscv.sw
  // CHECK-NEXT: riscv.ecall
  // CHECK-NEXT: %b = riscv.lw
  // CHECK-NEXT: riscv.sw
  // CHECK-NEXT: riscv.label
  %a = riscv.lw %p, 0 : (!riscv.reg) -> !riscv.reg
  riscv.sw %p, %a, 4 : (!riscv.reg, !riscv.reg) -> ()
  riscv.ecall
  %b = riscv.lw %p, 8 : (!riscv.reg) -> !riscv.reg
  riscv.sw %p, %b, 12 : (!riscv.reg, !riscv.reg) -> ()
  riscv.label "again"
  %c = riscv.lw %p, 16 : (!riscv.reg) -> !riscv.reg
  riscv_func.return
}

// CHECK-LABEL: @jumps_by_bytes
riscv_func.func @jumps_by_bytes(%p: !riscv.reg) {
  // CHECK:      %a = riscv.lw
  // CHECK-NEXT: riscv.sw
  riscv.beq %p, %p, 12 : (!riscv.reg, !riscv.reg) -> ()
  %a = riscv.lw %p, 0 : (!riscv.reg) -> !riscv.reg
  riscv.sw %p, %a, 4 : (!riscv.reg, !riscv.reg) -> ()
  %b = riscv.lw %p, 8 : (!riscv.reg) -> !riscv.reg
  riscv_func.return
}
