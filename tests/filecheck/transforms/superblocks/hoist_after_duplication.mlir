// The call may change the limit, so its load can be hoisted only once the cold path has its own tail.
// RUN: xdsl-opt %s -p 'cfg-predict-branches,loop-raise,loop-hoist' | filecheck %s --check-prefix=WITHOUT
// RUN: xdsl-opt %s -p 'cfg-predict-branches,stretto-check{pipeline="cfg-form-superblocks{stage=loops},loop-raise,loop-hoist"}' | filecheck %s

// WITHOUT-NOT: prim.load
// WITHOUT: loop.loop
// WITHOUT-NOT: loop.loop
// WITHOUT: prim.load %at

// CHECK: loop.loop
// CHECK: prim.load %at
// CHECK-NEXT: loop.loop
// CHECK-NOT: prim.load
// CHECK: } -> ^
// CHECK: prim.call @adjust

prim.global @limit linkage<align = 4> storage<size = 4>
prim.func @adjust : () -> ()

prim.func @sum : (i8, i8) -> i32 {
^entry(%n: i8, %odd: i8):
  %at = prim.address @limit
  %zero = prim.constant 0 : i32
  %one = prim.constant 1 : i8
  cfg.br ^head(%one, %zero : i8, i32)
^head(%i: i8, %sum: i32):
  %rare = prim.icmp eq %i, %odd : i8
  cfg.cond_br %rare, ^cold, ^tail
^cold:
  prim.call @adjust()
  cfg.br ^tail
^tail:
  %limit = prim.load %at access<align = 4> : i32
  %new = prim.add %sum, %limit : i32
  %next = prim.add %i, %one : i8
  %more = prim.icmp ult %i, %n : i8
  cfg.cond_br %more, ^head(%next, %new : i8, i32), ^end
^end:
  cfg.return(%new : i32)
}
