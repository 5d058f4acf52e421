// RUN: xdsl-opt %s -p 'stretto-check{pipeline="cfg-predict-branches{method=paper}"}' | filecheck %s

prim.global @cell linkage<align = 4> storage<size = 4>
prim.func @report : () -> ()

// A volatile access is I/O.
// CHECK-LABEL: @io
// CHECK: cfg.cond_br {{.*}} = [0.2, 0.8], reason = "hazard-io"
prim.func @io : (i1, !prim.ptr, i32) -> () {
^entry(%c: i1, %p: !prim.ptr, %x: i32):
  cfg.cond_br %c, ^risky, ^join
^risky:
  %v = prim.load %p access<align = 4, volatile> : i32
  cfg.br ^join
^join:
  cfg.return
}

// A call.
// CHECK-LABEL: @call
// CHECK: cfg.cond_br {{.*}} = [0.2, 0.8], reason = "hazard-call"
prim.func @call : (i1, !prim.ptr, i32) -> () {
^entry(%c: i1, %p: !prim.ptr, %x: i32):
  cfg.cond_br %c, ^risky, ^join
^risky:
  prim.call @report()
  cfg.br ^join
^join:
  cfg.return
}

// A fence synchronises,
// CHECK-LABEL: @fence
// CHECK: cfg.cond_br {{.*}} = [0.2, 0.8], reason = "hazard-sync"
prim.func @fence : (i1, !prim.ptr, i32) -> () {
^entry(%c: i1, %p: !prim.ptr, %x: i32):
  cfg.cond_br %c, ^risky, ^join
^risky:
  prim.fence seq_cst
  cfg.br ^join
^join:
  cfg.return
}

// as does an atomic access.
// CHECK-LABEL: @atomic
// CHECK: cfg.cond_br {{.*}} = [0.2, 0.8], reason = "hazard-sync"
prim.func @atomic : (i1, !prim.ptr, i32) -> () {
^entry(%c: i1, %p: !prim.ptr, %x: i32):
  cfg.cond_br %c, ^risky, ^join
^risky:
  %v = prim.atomic_rmw add %p, %x access<align = 4, ordering = "monotonic"> : i32
  cfg.br ^join
^join:
  cfg.return
}

// A store through a pointer may write anything,
// CHECK-LABEL: @ambiguous_store
// CHECK: cfg.cond_br {{.*}} = [0.2, 0.8], reason = "hazard-store"
prim.func @ambiguous_store : (i1, !prim.ptr, i32) -> () {
^entry(%c: i1, %p: !prim.ptr, %x: i32):
  cfg.cond_br %c, ^risky, ^join
^risky:
  prim.store %p, %x access<align = 4> : i32
  cfg.br ^join
^join:
  cfg.return
}

// but one to a named variable is no hazard.
// CHECK-LABEL: @named_store
// CHECK: cfg.cond_br {{.*}} = [0.52, 0.48], reason = "direction"
prim.func @named_store : (i1, !prim.ptr, i32) -> () {
^entry(%c: i1, %p: !prim.ptr, %x: i32):
  cfg.cond_br %c, ^risky, ^join
^risky:
  %cell = prim.address @cell
  prim.store %cell, %x access<align = 4> : i32
  cfg.br ^join
^join:
  cfg.return
}

// A hazard counts if the successor leads to it unconditionally.
// CHECK-LABEL: @leads_to_a_call
// CHECK: cfg.cond_br {{.*}} = [0.2, 0.8], reason = "hazard-call"
prim.func @leads_to_a_call : (i1, !prim.ptr, i32) -> () {
^entry(%c: i1, %p: !prim.ptr, %x: i32):
  cfg.cond_br %c, ^risky, ^join
^risky:
  cfg.br ^further
^further:
  prim.call @report()
  cfg.br ^join
^join:
  cfg.return
}

// A wide switch becomes an indirect jump.
// CHECK-LABEL: @indirect_jump
// CHECK: cfg.cond_br {{.*}} = [0.2, 0.8], reason = "hazard-indirect-jump"
prim.func @indirect_jump : (i1, !prim.ptr, i32) -> () {
^entry(%c: i1, %p: !prim.ptr, %x: i32):
  cfg.cond_br %c, ^risky, ^join
^risky:
  cfg.switch [0, 1, 2, 3] %x : i32, ^join, ^a, ^b, ^d, ^e
^a:
  cfg.br ^join
^b:
  cfg.br ^join
^d:
  cfg.br ^join
^e:
  cfg.br ^join
^join:
  cfg.return
}

// A return is a hazard if the other path has more to do.
// CHECK-LABEL: @early_return
// CHECK: cfg.cond_br %c, {{.*}} = [0.2, 0.8], reason = "hazard-return"
// CHECK: cfg.cond_br %d, {{.*}} reason = "direction"
prim.func @early_return : (i1, i1) -> () {
^entry(%c: i1, %d: i1):
  cfg.cond_br %c, ^leave, ^more
^leave:
  cfg.return
^more:
  cfg.cond_br %d, ^one, ^two
^one:
  cfg.return
^two:
  cfg.return
}

// A hazard that post-dominates the branch cannot be avoided.
// CHECK-LABEL: @unavoidable
// CHECK: cfg.cond_br {{.*}} reason = "direction"
prim.func @unavoidable : (i1) -> () {
^entry(%c: i1):
  cfg.cond_br %c, ^join, ^other
^other:
  cfg.br ^join
^join:
  prim.call @report()
  cfg.return
}

// Every way out of this loop passes the call, but an iteration need not.
// CHECK-LABEL: @refill
// CHECK: cfg.cond_br %empty, {{.*}} = [0.2, 0.8], reason = "hazard-call"
prim.func @refill : (i32) -> () {
^entry(%n: i32):
  %one = prim.constant 1 : i32
  %eight = prim.constant 8 : i32
  cfg.br ^head(%n : i32)
^head(%i: i32):
  %next = prim.add %i, %one : i32
  %low = prim.urem %i, %eight : i32
  %empty = prim.icmp ult %low, %one : i32
  cfg.cond_br %empty, ^refill, ^latch
^refill:
  prim.call @report()
  %done = prim.icmp ne %i, %n : i32
  cfg.cond_br %done, ^end, ^latch
^latch:
  cfg.br ^head(%next : i32)
^end:
  cfg.return
}
