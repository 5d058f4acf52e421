// RUN: xdsl-opt %s -p 'stretto-target{level=3},stretto-check{pipeline="mach-pipeline{remarks=true}"}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix=REMARK < %t

// The pointer keeps one register: the late store reaches back with another offset.
// CHECK-LABEL: @scale
// REMARK: @scale: loop body is pipelined: interval 5 (was 12), bound 5 set by issue slots, 3 stages
mach.func @scale : (!prim.ptr, i8, f64) -> () convention<inputs = ["a0", "a1", "fa0"]> {
^entry(%start: !mach.x, %n: !mach.x, %k: !mach.f):
  %few = mach.andi %n, 7
  %bytes = mach.slli %few, 3
  %last = mach.add %start, %bytes
  %end = mach.addi %last, 8
  mach.j ^body(%start : !mach.x)
^body(%p: !mach.x):
  // CHECK: mach.bne {{.*}} flow<label = "body.prologue"
  // CHECK: mach.fsd {{.*}}, -{{16|24}} {mach.stage
  // CHECK: mach.bne {{.*}} flow<label = "body.kernel"
  // CHECK: flow<label = "body.epilogue"
  %x = mach.fld %p, 0
  %y = mach.fmul.d %x, %k
  mach.fsd %y, %p, 0
  %next = mach.addi %p, 8
  mach.bne %next, %end, ^body(%next : !mach.x), ^done flow<label = "body", probabilities = [0.98, 0.02]>
^done:
  mach.ret()
}

// A known trip count needs no guard.
// CHECK-LABEL: @constant_trips
// CHECK-NOT:   mach.bne {{.*}}prologue
// CHECK:       body.kernel
mach.func @constant_trips : (!prim.ptr) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> {
^entry(%start: !mach.x):
  %zero = mach.li 0
  %end = mach.addi %start, 40
  mach.j ^body(%start, %zero : !mach.x, !mach.x)
^body(%p: !mach.x, %sum: !mach.x):
  %x = mach.lbu %p, 0
  %more = mach.add %sum, %x
  %next = mach.addi %p, 1
  mach.bne %next, %end, ^body(%next, %more : !mach.x, !mach.x), ^done flow<label = "body">
^done:
  mach.ret(%more) : (!mach.x) -> ()
}

// Each iteration reads what the one before wrote.
// REMARK: @distance_one: loop body is not pipelined: {{.*}} set by a recurrence through memory
mach.func @distance_one : (!prim.ptr, f64) -> () convention<inputs = ["a0", "fa0"]> {
^entry(%start: !mach.x, %k: !mach.f):
  %end = mach.addi %start, 320
  mach.j ^body(%start : !mach.x)
^body(%p: !mach.x):
  %x = mach.fld %p, 0
  %y = mach.fmul.d %x, %k
  mach.fsd %y, %p, 8
  %next = mach.addi %p, 8
  mach.bne %next, %end, ^body(%next : !mach.x), ^done flow<label = "body">
^done:
  mach.ret()
}

// REMARK: @distance_two: loop body is pipelined: {{.*}} bound 7 set by a recurrence through memory
mach.func @distance_two : (!prim.ptr, f64) -> () convention<inputs = ["a0", "fa0"]> {
^entry(%start: !mach.x, %k: !mach.f):
  %end = mach.addi %start, 320
  mach.j ^body(%start : !mach.x)
^body(%p: !mach.x):
  %x = mach.fld %p, 0
  %y = mach.fmul.d %x, %k
  mach.fsd %y, %p, 16
  %next = mach.addi %p, 8
  mach.bne %next, %end, ^body(%next : !mach.x), ^done flow<label = "body">
^done:
  mach.ret()
}

// The scope holds within an iteration only, since this loop does not declare it; here it is false between two.
// REMARK: @undeclared_scope: loop body {{.*}} bound 11 set by a recurrence through memory
mach.func @undeclared_scope : (!prim.ptr, f64) -> () convention<inputs = ["a0", "fa0"]> {
^entry(%start: !mach.x, %k: !mach.f):
  %end = mach.addi %start, 320
  %eight = mach.li 8
  mach.j ^body(%start : !mach.x)
^body(%p: !mach.x):
  %next = mach.add %p, %eight
  %x = mach.fld %p, 0 access<apart = ["loop.0"]>
  %y = mach.fmul.d %x, %k
  mach.fsd %y, %next, 0 access<scopes = ["loop.0"]>
  mach.bne %next, %end, ^body(%next : !mach.x), ^done flow<label = "body">
^done:
  mach.ret()
}

// REMARK: @declared_scope: loop body is pipelined: {{.*}} bound 6 set by issue slots
mach.func @declared_scope : (!prim.ptr, f64) -> () convention<inputs = ["a0", "fa0"]> {
^entry(%start: !mach.x, %k: !mach.f):
  %end = mach.addi %start, 160
  %gap = mach.li 160
  mach.j ^body(%start : !mach.x)
^body(%p: !mach.x):
  %q = mach.add %p, %gap
  %x = mach.fld %p, 0 access<apart = ["loop.0"]>
  %y = mach.fmul.d %x, %k
  mach.fsd %y, %q, 0 access<scopes = ["loop.0"]>
  %next = mach.addi %p, 8
  mach.bne %next, %end, ^body(%next : !mach.x), ^done flow<label = "body", loop = <scopes = ["loop.0"]>>
^done:
  mach.ret()
}

// Two values take turns, so repeating the kernel leaves no copy to make.
// REMARK: @fibonacci: loop body is pipelined: interval 3 (was 4), {{.*}} kernel repeated 2 times
mach.func @fibonacci : (i64, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> {
^entry(%first: !mach.x, %second: !mach.x):
  %zero = mach.li 0
  %count = mach.li 41
  mach.j ^body(%count, %first, %second : !mach.x, !mach.x, !mach.x)
^body(%n: !mach.x, %a: !mach.x, %b: !mach.x):
  %c = mach.add %a, %b
  %left = mach.addi %n, -1
  mach.bne %left, %zero, ^body(%left, %b, %c : !mach.x, !mach.x, !mach.x), ^done flow<label = "body">
^done:
  mach.ret(%c) : (!mach.x) -> ()
}

// REMARK: @one_trip: loop body is not pipelined: an interval of {{.*}} does not repay
// REMARK: @one_trip: loop rest is not pipelined: it runs only left-over iterations
// REMARK: @one_trip: loop fenced is not pipelined: it holds a mach.fence
// CHECK-LABEL: @one_trip
// CHECK-NOT:   kernel
mach.func @one_trip : (!prim.ptr) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> {
^entry(%start: !mach.x):
  %end = mach.addi %start, 1
  mach.j ^body(%start, %start : !mach.x, !mach.x)
^body(%p: !mach.x, %sum: !mach.x):
  %x = mach.lbu %p, 0
  %more = mach.add %sum, %x
  %next = mach.addi %p, 1
  mach.bne %next, %end, ^body(%next, %more : !mach.x, !mach.x), ^rest(%start : !mach.x) flow<label = "body">
^rest(%q: !mach.x):
  %q2 = mach.addi %q, 1
  mach.bne %q2, %end, ^rest(%q2 : !mach.x), ^fenced(%start : !mach.x) flow<label = "rest", loop = <remainder>>
^fenced(%r: !mach.x):
  mach.fence rw_rw
  %r2 = mach.addi %r, 1
  mach.bne %r2, %end, ^fenced(%r2 : !mach.x), ^done flow<label = "fenced">
^done:
  %total = mach.sub %more, %start
  mach.ret(%total) : (!mach.x) -> ()
}
