// RUN: xdsl-opt %s -p 'stretto-check{pipeline="cfg-split-nodes{remarks=true}"},cfg-print-intervals' 2>&1 | filecheck %s
// RUN: xdsl-opt %s -p 'cfg-split-nodes{budget=2 remarks=true},cfg-print-intervals' 2>&1 | filecheck %s --check-prefix=POOR

// `^short` is the cheaper block to copy, so `^long` becomes the header.
// CHECK-NOT: inconclusive
// CHECK: @two_entries: made a loop of a cycle of 2 blocks with several entries by copying 3 ops
// CHECK: @two_entries: reducible
// CHECK: loop long: {long, short_1} depth 1
// POOR:  @two_entries: left a cycle of 2 blocks with several entries: 3 ops to copy, and a budget of 2
// POOR:  @two_entries: irreducible
prim.func @two_entries : (i1, i8) -> i8 {
^entry(%c: i1, %n: i8):
  %one = prim.constant 1 : i8
  cfg.cond_br %c, ^short(%n : i8), ^long(%n : i8)
^short(%a: i8):
  %half = prim.lshr %a, %one : i8
  %more = prim.icmp ugt %half, %one : i8
  cfg.cond_br %more, ^long(%half : i8), ^end
^long(%b: i8):
  %x = prim.sub %b, %one : i8
  %y = prim.xor %x, %one : i8
  %z = prim.umin %y, %b : i8
  cfg.br ^short(%z : i8)
^end:
  cfg.return(%half : i8)
}
