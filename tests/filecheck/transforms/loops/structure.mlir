// RUN: xdsl-opt %s -p 'stretto-check{pipeline="loop-rotate"}' | filecheck %s --check-prefix ROTATED
// RUN: xdsl-opt %s -p 'stretto-check{pipeline="loop-raise"}' -o %t.mlir && filecheck %s --check-prefix RAISED < %t.mlir
// RUN: xdsl-opt %t.mlir -p 'stretto-check{pipeline="cse,dce,canonicalize,licm,loop-lower"}' | filecheck %s --check-prefix LOWERED

// ROTATED-LABEL: @top_tested
// ROTATED: cfg.cond_br
// ROTATED: prim.xor
// ROTATED-NEXT: prim.add
// ROTATED-NEXT: prim.icmp
// ROTATED-NEXT: cfg.cond_br
// RAISED-LABEL: @top_tested
// RAISED: loop.loop(%zero : i8) {
// RAISED: %i = loop.induction %k, %zero, %one : i8
// RAISED: loop.exit 0(%s : i8)
prim.func @top_tested : (i8) -> i8 {
^entry(%n: i8):
  %zero = prim.constant 0 : i8
  %one = prim.constant 1 : i8
  cfg.br ^test(%zero, %zero : i8, i8)
^test(%i: i8, %s: i8):
  %more = prim.icmp ult %i, %n : i8
  cfg.cond_br %more, ^body, ^done
^body:
  %t = prim.xor %s, %i : i8
  %j = prim.add %i, %one : i8
  cfg.br ^test(%j, %t : i8, i8)
^done:
  cfg.return(%s : i8)
}

// An edge that leaves two loops passes through an exit of each. Both already test at the bottom.
// ROTATED-LABEL: @leaves_both
// ROTATED-COUNT-3: cfg.cond_br
// ROTATED-NOT: cfg.cond_br
// ROTATED: cfg.return
// RAISED-LABEL: @leaves_both
// RAISED: loop.loop last
// RAISED: loop.loop last {{.*}} hints<unroll = 2>
// RAISED: } -> ^{{[^ ]+}}, ^
// RAISED: } -> ^{{[^ ]+}}, ^
// LOWERED-LABEL: @leaves_both
// LOWERED: cfg.cond_br %again, ^inner({{.*}}loop = <unroll = 2>
prim.func @leaves_both : (i8, i8) -> i8 {
^entry(%n: i8, %wanted: i8):
  %zero = prim.constant 0 : i8
  %one = prim.constant 1 : i8
  %nine = prim.constant 9 : i8
  cfg.br ^outer(%zero : i8)
^outer(%i: i8):
  cfg.br ^inner(%zero : i8)
^inner(%j: i8):
  %p = prim.mul %i, %j : i8
  %found = prim.icmp eq %p, %wanted : i8
  cfg.cond_br %found, ^done, ^step
^step:
  %j1 = prim.add %j, %one : i8
  %again = prim.icmp ne %j1, %nine : i8
  cfg.cond_br %again, ^inner(%j1 : i8), ^next flow<loop = <unroll = 2>>
^next:
  %i1 = prim.add %i, %one : i8
  %more = prim.icmp ult %i1, %n : i8
  cfg.cond_br %more, ^outer(%i1 : i8), ^done
^done:
  %r = prim.add %i, %j : i8
  cfg.return(%r : i8)
}

// A cycle with two entries is no loop.
// RAISED-LABEL: @irreducible
// RAISED-NOT: loop.loop
prim.func @irreducible : (i1, i8) -> i8 {
^entry(%c: i1, %x: i8):
  %one = prim.constant 1 : i8
  cfg.cond_br %c, ^a(%x : i8), ^b(%x : i8)
^a(%y: i8):
  %half = prim.lshr %y, %one : i8
  cfg.br ^b(%half : i8)
^b(%z: i8):
  %big = prim.icmp ugt %z, %one : i8
  cfg.cond_br %big, ^a(%z : i8), ^done
^done:
  cfg.return(%z : i8)
}
