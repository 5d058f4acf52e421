// RUN: xdsl-opt %s -p 'stretto-check{pipeline="cfg-if-convert"}' | filecheck %s

// An even branch around an increment costs more than adding the condition.
// CHECK-LABEL: @count
// CHECK: prim.select %c, %more, %n
// CHECK-NOT: cfg.cond_br
prim.func @count : (i32, i32) -> i32 {
^entry(%x: i32, %n: i32):
  %one = prim.constant 1 : i32
  %c = prim.icmp slt %x, %n : i32
  cfg.cond_br %c, ^then, ^join(%n : i32) flow<probabilities = [0.5, 0.5]>
^then:
  %more = prim.add nsw %n, %one : i32
  cfg.br ^join(%more : i32)
^join(%result: i32):
  cfg.return(%result : i32)
}

// A predictable one costs less.
// CHECK-LABEL: @predictable
// CHECK: cfg.cond_br
prim.func @predictable : (i32, i32) -> i32 {
^entry(%x: i32, %n: i32):
  %one = prim.constant 1 : i32
  %c = prim.icmp slt %x, %n : i32
  cfg.cond_br %c, ^then, ^join(%n : i32) flow<probabilities = [0.02, 0.98]>
^then:
  %more = prim.add nsw %n, %one : i32
  cfg.br ^join(%more : i32)
^join(%result: i32):
  cfg.return(%result : i32)
}

// A load might trap.
// CHECK-LABEL: @guarded_load
// CHECK: cfg.cond_br
prim.func @guarded_load : (i1, !prim.ptr) -> i32 {
^entry(%c: i1, %p: !prim.ptr):
  %zero = prim.constant 0 : i32
  cfg.cond_br %c, ^then, ^join(%zero : i32) flow<probabilities = [0.5, 0.5]>
^then:
  %x = prim.load %p access<align = 4> : i32
  cfg.br ^join(%x : i32)
^join(%result: i32):
  cfg.return(%result : i32)
}
