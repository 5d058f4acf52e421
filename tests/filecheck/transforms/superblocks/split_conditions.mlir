// RUN: xdsl-opt %s -p 'stretto-check{pipeline="cfg-split-conditions"}' | filecheck %s

// Each test is taken to fail equally often.
// CHECK-LABEL: @both
// CHECK: cfg.cond_br %a, ^[[SECOND:.*]], ^no flow<probabilities = [0.8, 0.2]>
// CHECK-NEXT: ^[[SECOND]]:
// CHECK-NEXT: cfg.cond_br %b, ^yes, ^no flow<probabilities = [0.75, 0.25]>
prim.func @both : (i1, i1) -> i1 {
^entry(%a: i1, %b: i1):
  %c = prim.and %a, %b : i1
  cfg.cond_br %c, ^yes, ^no flow<probabilities = [0.6, 0.4]>
^yes:
  cfg.return(%a : i1)
^no:
  cfg.return(%b : i1)
}

// CHECK-LABEL: @neither
// CHECK: cfg.cond_br %a, ^no, ^[[SECOND:.*]]
// CHECK: cfg.cond_br %b, ^no, ^yes
prim.func @neither : (i1, i1) -> i1 {
^entry(%a: i1, %b: i1):
  %true = prim.constant 1 : i1
  %either = prim.select %a, %true, %b : i1
  %c = prim.xor %either, %true : i1
  cfg.cond_br %c, ^yes, ^no
^yes:
  cfg.return(%true : i1)
^no:
  cfg.return(%b : i1)
}

// The value is needed anyway.
// CHECK-LABEL: @used_again
// CHECK: cfg.cond_br %c
prim.func @used_again : (i1, i1) -> i1 {
^entry(%a: i1, %b: i1):
  %c = prim.or %a, %b : i1
  cfg.cond_br %c, ^yes, ^no
^yes:
  cfg.return(%a : i1)
^no:
  cfg.return(%c : i1)
}
