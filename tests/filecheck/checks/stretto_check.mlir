// RUN: xdsl-opt %s -p 'stretto-check{pipeline="canonicalize,convert-upstream-to-cfg,stretto-target{level=1},cfg-simplify" report=true}' 2>&1 | filecheck %s

// CHECK: warning: from canonicalize on, @undefined: inconclusive: {{.*}} division by zero
// CHECK: @twice: no difference found on {{[0-9]+}} inputs
// CHECK: level = 1
// CHECK: prim.func @twice
func.func @twice(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %r = arith.addi %same, %x : i32
  func.return %r : i32
}

func.func @undefined(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %r = arith.divui %same, %zero : i32
  func.return %r : i32
}
