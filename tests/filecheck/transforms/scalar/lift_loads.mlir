// RUN: xdsl-opt %s -p 'stretto-check{pipeline="cfg-lift-loads"}' 2>&1 | filecheck %s
// CHECK-NOT: inconclusive

// CHECK-LABEL: @earlier_field
// CHECK:       %price = prim.load %p access<align = 4> : i32
// CHECK-NEXT:  cfg.cond_br
prim.func @earlier_field : (!prim.ptr) -> i32 {
^entry(%p: !prim.ptr):
  %zero = prim.constant 0 : i32
  %four = prim.constant 4 : i64
  %at = prim.ptradd inbounds %p, %four
  %count = prim.load %at access<align = 4> : i32
  %good = prim.icmp sge %count, %zero : i32
  cfg.cond_br %good, ^next, ^bad flow<probabilities = [0.9, 0.1]>
^next:
  %price = prim.load %p access<align = 8> : i32
  cfg.return(%price : i32)
^bad:
  cfg.return(%zero : i32)
}

// In turn: past the bytes that were read; perhaps misaligned; and behind a store that may change it.
// CHECK-LABEL: @unproven
// CHECK:       cfg.cond_br
// CHECK:       %later = prim.load
// CHECK-NEXT:  %wide = prim.load
// CHECK-NEXT:  prim.store
// CHECK-NEXT:  %changed = prim.load
prim.func @unproven : (!prim.ptr, !prim.ptr) -> (i32, i64, i32) {
^entry(%p: !prim.ptr, %q: !prim.ptr):
  %zero = prim.constant 0 : i32
  %four = prim.constant 4 : i64
  %eight = prim.constant 8 : i64
  %at = prim.ptradd inbounds %p, %four
  %beyond = prim.ptradd inbounds %p, %eight
  %count = prim.load %at access<align = 4> : i32
  %good = prim.icmp sge %count, %zero : i32
  cfg.cond_br %good, ^next, ^bad flow<probabilities = [0.9, 0.1]>
^next:
  %later = prim.load %beyond access<align = 4> : i32
  %wide = prim.load %p access<align = 8> : i64
  prim.store %q, %zero access<align = 4> : i32
  %changed = prim.load %p access<align = 4> : i32
  cfg.return(%later, %wide, %changed : i32, i64, i32)
^bad:
  cfg.return(%zero, %four, %zero : i32, i64, i32)
}

// Without `inbounds`, `%p` itself may be outside the object.
// CHECK-LABEL: @not_inbounds
// CHECK:       cfg.cond_br
// CHECK:       %price = prim.load
prim.func @not_inbounds : (!prim.ptr) -> i32 {
^entry(%p: !prim.ptr):
  %zero = prim.constant 0 : i32
  %four = prim.constant 4 : i64
  %at = prim.ptradd %p, %four
  %count = prim.load %at access<align = 4> : i32
  %good = prim.icmp sge %count, %zero : i32
  cfg.cond_br %good, ^next, ^bad flow<probabilities = [0.9, 0.1]>
^next:
  %price = prim.load %p access<align = 4> : i32
  cfg.return(%price : i32)
^bad:
  cfg.return(%zero : i32)
}
