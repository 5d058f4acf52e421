// RUN: xdsl-opt %s -p cfg-print-intervals | filecheck %s
// RUN: xdsl-opt %s -p 'cfg-print-intervals{format="dot"}' | filecheck %s --check-prefix=DOT

// CHECK:      @nest: reducible
// CHECK-NEXT:   order 1
// CHECK-NEXT:     interval entry: {entry} -> outer
// CHECK-NEXT:     interval outer: {outer} -> inner
// CHECK-NEXT:     interval inner: {inner, latch, end} loops -> outer
// CHECK-NEXT:   order 2
// CHECK-NEXT:     interval entry: {entry} -> outer
// CHECK-NEXT:     interval outer: {outer, inner, latch, end} loops
// CHECK-NEXT:   order 3
// CHECK-NEXT:     interval entry: {entry, outer, inner, latch, end}
// CHECK-NEXT:   unreachable: dead
// CHECK-NEXT:   loop outer: {outer, inner, latch} depth 1
// CHECK-NEXT:     latches latch; exits to end
// CHECK-NEXT:   loop inner: {inner} depth 2, in outer
// DOT:      digraph "nest" {
// DOT:        subgraph cluster_2 { label=""; style=bold; "inner"; "latch"; "end"; }
// DOT:        "latch" -> "outer" [style=dashed];
func.func @nest(i1) {
^entry(%c: i1):
  cf.br ^outer
^outer:
  cf.br ^inner
^inner:
  cf.cond_br %c, ^inner, ^latch
^dead:
  cf.br ^latch
^latch:
  cf.cond_br %c, ^outer, ^end
^end:
  func.return
}

// CHECK:      @foreign: reducible
// CHECK:      @foreign/test.op.1: irreducible
// CHECK-NEXT:   order 1
// CHECK-NEXT:     interval bb0: {bb0} -> b, a
// CHECK-NEXT:     interval b: {b} -> a
// CHECK-NEXT:     interval a: {a} -> b
// CHECK-NOT:    loop
func.func @foreign() {
  "test.op"() ({
    "test.termop"()[^a, ^b] : () -> ()
  ^a:
    "test.termop"()[^b] : () -> ()
  ^b:
    "test.termop"()[^a] : () -> ()
  }) : () -> ()
  func.return
}
