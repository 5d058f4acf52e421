// RUN: xdsl-opt %s -p 'stretto-check{pipeline="mach-lower-frame"}' -t stretto-asm | filecheck %s

prim.func @g : (i64) -> i64

// CHECK-LABEL: leaf:
// CHECK-NEXT: .cfi_startproc
// CHECK-NEXT: ret
mach.func @leaf : (i64) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> frame<allocated> {
  mach.ret [a0]
}

// Only the path with the call builds a frame. The block below it is told that there is none.
// CHECK-LABEL: wrapped:
// CHECK-NEXT: .cfi_startproc
// CHECK-NEXT: blt a0, a1, [[QUICK:\S+]]
// CHECK:      addi sp, sp, -16
// CHECK-NEXT: .cfi_def_cfa sp, 16
// CHECK-NEXT: sd ra, 8(sp)
// CHECK-NEXT: sd s0, 0(sp)
// CHECK-NEXT: .cfi_offset ra, -8
// CHECK-NEXT: .cfi_offset s0, -16
// CHECK:      call g
// CHECK:      [[QUICK]]:
// CHECK-NEXT: .cfi_restore ra
// CHECK-NEXT: .cfi_restore s0
// CHECK-NEXT: .cfi_def_cfa sp, 0
// CHECK-NEXT: ret
// CHECK:      .cfi_def_cfa sp, 16
// CHECK-NEXT: .cfi_offset ra, -8
// CHECK-NEXT: .cfi_offset s0, -16
// CHECK-NEXT: add a0, a0, s0
// CHECK-NEXT: ld ra, 8(sp)
// CHECK-NEXT: ld s0, 0(sp)
// CHECK-NEXT: addi sp, sp, 16
mach.func @wrapped : (i64, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> frame<allocated> {
  mach.blt [a0, a1], ^quick, ^slow
^slow:
  mach.mv [s0 = a1]
  mach.call @g [a0 = a0] convention<inputs = ["a0"], outputs = ["a0"], source_inputs = ["i64"], source_outputs = ["i64"]>
  mach.j [] ^rest
^quick:
  mach.ret [a0]
^rest:
  mach.add [a0 = a0, s0]
  mach.ret [a0]
}

// The frame stays while its address is in a register, although the last block names no object.
// CHECK-LABEL: escaped:
// CHECK:      addi a2, sp, 8
// CHECK-NOT:  addi sp
// CHECK:      ld a0, 0(a2)
// CHECK-NEXT: addi sp, sp, 16
mach.func @escaped : (i64, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> frame<objects = [<size = 8>], allocated> {
  mach.blt [a0, a1], ^quick, ^store
^quick:
  mach.ret [a0]
^store:
  mach.frame_address 0, 0 [a2 =]
  mach.sd [a1, a2], 0
  mach.j [] ^load
^load:
  mach.ld [a0 = a2], 0
  mach.ret [a0]
}

// A large frame is taken in two steps. A far store needs a free register, and a far load uses its own.
// CHECK-LABEL: large:
// CHECK:      addi sp, sp, -2032
// CHECK:      add sp, sp, t0
// CHECK-NEXT: .cfi_def_cfa sp, 10000
// CHECK-NEXT: lui [[BASE:\w+]], 2
// CHECK-NEXT: add [[BASE]], sp, [[BASE]]
// CHECK-NEXT: sd a0, 808([[BASE]])
// CHECK-NEXT: lui a0, 2
// CHECK-NEXT: add a0, sp, a0
// CHECK-NEXT: ld a0, 808(a0)
mach.func @large : (i64) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> frame<objects = [<size = 10000>], allocated> {
  mach.sd [a0, sp], 9000 object 0
  mach.ld [a0 = sp], 9000 object 0
  mach.ret [a0]
}

// Once sp moves, the frame pointer addresses the objects. New memory lies above the outgoing arguments.
// CHECK-LABEL: dynamic:
// CHECK:      addi s0, sp, 48
// CHECK-NEXT: .cfi_def_cfa s0, 0
// CHECK-NEXT: sd a0, -24(s0)
// CHECK:      sub sp, sp, a1
// CHECK-NEXT: addi a1, sp, 16
// CHECK:      ld a0, -24(s0)
// CHECK-NEXT: addi sp, s0, -48
mach.func @dynamic : (i64) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> frame<objects = [<size = 8>, <size = 8, kind = "outgoing", offset = 0>], allocated> {
  mach.sd [a0, sp], 0 object 0
  mach.li [a1 =], 32
  mach.stack_allocate [a1 = a1]
  mach.sd [zero, a1], 24
  mach.ld [a0 = sp], 0 object 0
  mach.ret [a0]
}
