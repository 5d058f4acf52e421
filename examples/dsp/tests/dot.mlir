// RUN: dsp-opt %s -p 'stretto-check{pipeline="stretto-optimize{disable=loop-unroll}"}' | filecheck %s --check-prefix UPSTREAM
// RUN: dsp-opt %s -p dsp-compile -t stretto-asm | filecheck %s --check-prefix ASM

// The dot product of a column with a vector.
func.func @dot(%m: memref<100x10xi64>, %v: memref<100xi64>) -> i64 {
  %zero = arith.constant 0 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 100 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %zero) -> (i64) {
    %a = memref.load %m[%i, %c1] : memref<100x10xi64>
    %b = memref.load %v[%i] : memref<100xi64>
    %new = dsp.mac %total, %a, %b
    scf.yield %new : i64
  }
  func.return %sum : i64
}

// The op comes through the loop passes, and the product in the column's index becomes a step.
// UPSTREAM:     func.func @dot
// UPSTREAM-NOT: arith.muli
// UPSTREAM:     memref.load
// UPSTREAM-NOT: arith.muli
// UPSTREAM:     dsp.mac
// UPSTREAM-NOT: arith.muli
// UPSTREAM:     func.return

// ASM-LABEL: dot:
// ASM:       .insn r4 CUSTOM_0
