// RUN: xdsl-opt %s -p 'stretto-check{pipeline="cfg-reduce-operators"}' 2>&1 | filecheck %s --check-prefixes=CHECK,BLOCKING
// RUN: xdsl-opt %s -p 'stretto-target{cpu="sifive-u74"},cfg-reduce-operators' | filecheck %s --check-prefixes=CHECK,PIPELINED
// CHECK-NOT: inconclusive

// CHECK-LABEL: @products
// CHECK:       prim.shl %x
// CHECK-NEXT:  %nine = prim.add
// BLOCKING:    %longer = prim.sub
// PIPELINED:   %longer = prim.mul
// CHECK:       %dense = prim.mul
prim.func @products : (i64) -> (i64, i64, i64) {
^entry(%x: i64):
  %c9 = prim.constant 9 : i64
  %c217 = prim.constant 217 : i64
  %prime = prim.constant 1103515245 : i64
  %nine = prim.mul %x, %c9 : i64
  %longer = prim.mul %x, %c217 : i64
  %dense = prim.mul %x, %prime : i64
  cfg.return(%nine, %longer, %dense : i64, i64, i64)
}

// The remainder shares the quotient's multiplication.
// CHECK-LABEL: @digits
// CHECK:       prim.constant -3689348814741910323 : i64
// CHECK-NEXT:  prim.umulh
// CHECK-NOT:   prim.{{umulh|udiv|urem}}
// CHECK:       cfg.return
prim.func @digits : (i64) -> (i64, i64) {
^entry(%x: i64):
  %ten = prim.constant 10 : i64
  %r = prim.urem %x, %ten : i64
  %q = prim.udiv %x, %ten : i64
  cfg.return(%q, %r : i64, i64)
}

// CHECK-LABEL: @a_word_needs_no_high_half
// CHECK-NOT:   prim.{{smulh|sdiv}}
// CHECK:       prim.mul
prim.func @a_word_needs_no_high_half : (i32) -> i32 {
^entry(%x: i32):
  %divisor = prim.constant -7 : i32
  %q = prim.sdiv %x, %divisor : i32
  cfg.return(%q : i32)
}

// CHECK-LABEL: @one_division_serves_both
// CHECK:       %q = prim.sdiv %x, %y
// CHECK-NEXT:  prim.mul %q, %y
// CHECK-NEXT:  %r = prim.sub %x,
prim.func @one_division_serves_both : (i64, i64) -> (i64, i64) {
^entry(%x: i64, %y: i64):
  %q = prim.sdiv %x, %y : i64
  %r = prim.srem %x, %y : i64
  cfg.return(%q, %r : i64, i64)
}

// CHECK-LABEL: @small_code
// CHECK:       prim.udiv
prim.func @small_code : (i64) -> i64 contract<traits = ["optsize"]> {
^entry(%x: i64):
  %ten = prim.constant 10 : i64
  %q = prim.udiv %x, %ten : i64
  cfg.return(%q : i64)
}
