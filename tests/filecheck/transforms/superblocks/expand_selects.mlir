// RUN: xdsl-opt %s -p 'stretto-check{pipeline="cfg-expand-selects"}' | filecheck %s

// The select and the minimum hang on one test, and share its branch.
// CHECK-LABEL: @in_a_loop
// CHECK: cfg.cond_br {{.*}} reason = "select"
// CHECK-NOT: prim.select
// CHECK-NOT: prim.umin
// CHECK-NOT: reason = "select"
// CHECK: cfg.return
prim.func @in_a_loop : (i8, i8) -> i8 {
^entry(%a: i8, %b: i8):
  %one = prim.constant 1 : i8
  cfg.br ^head(%a, %b : i8, i8)
^head(%x: i8, %y: i8):
  %less = prim.icmp ult %x, %y : i8
  %low = prim.umin %x, %y : i8
  %high = prim.select %less, %y, %x : i8
  %half = prim.lshr %high, %one : i8
  %more = prim.icmp ugt %low, %one : i8
  cfg.cond_br %more, ^head(%half, %low : i8, i8), ^end
^end:
  cfg.return(%high : i8)
}

// A counted loop of one block stays one block, for the pipeliner.
// CHECK-LABEL: @counted
// CHECK: prim.select
prim.func @counted : (i8, i8) -> i8 {
^entry(%a: i8, %n: i8):
  %one = prim.constant 1 : i8
  cfg.br ^head(%one, %a : i8, i8)
^head(%i: i8, %x: i8):
  %less = prim.icmp ult %x, %i : i8
  %y = prim.select %less, %n, %x : i8
  %next = prim.add %i, %one : i8
  %more = prim.icmp ne %next, %n : i8
  cfg.cond_br %more, ^head(%next, %y : i8, i8), ^end
^end:
  cfg.return(%y : i8)
}
