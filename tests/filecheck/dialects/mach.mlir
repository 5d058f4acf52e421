// RUN: %roundtrip | filecheck %s

mach.func @ssa : (!prim.ptr) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> frame<objects = [<size = 8>]> {
^entry(%p: !mach.x):
  // CHECK: %five = mach.li 5
  %five = mach.li 5
  // CHECK: %x = mach.fld %p, 8 access<align = 8>
  %x = mach.fld %p, 8 access<align = 8>
  // CHECK: %n = mach.fcvt.l.d %x, rtz
  %n = mach.fcvt.l.d %x, rtz
  // CHECK: %g = mach.address pcrel @g, 4
  %g = mach.address pcrel @g, 4
  %slot = mach.frame_address 0, 0
  mach.sd %n, %slot, 0
  // CHECK: %r = mach.call @f(%g) convention<inputs = ["a0"], outputs = ["a0"]> : (!mach.x) -> !mach.x
  %r = mach.call @f(%g) convention<inputs = ["a0"], outputs = ["a0"]> : (!mach.x) -> !mach.x
  // CHECK: mach.blt %r, %five, ^end(%r : !mach.x), ^other
  mach.blt %r, %five, ^end(%r : !mach.x), ^other
^other:
  mach.j ^end(%n : !mach.x)
^end(%result: !mach.x):
  mach.ret(%result) : (!mach.x) -> ()
}

mach.func @allocated : (i64) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> frame<objects = [<size = 8, kind = "spill">], allocated> {
  // CHECK: mach.li [a1 =], 5
  mach.li [a1 =], 5
  // CHECK: mach.sd [a0, sp], 0 object 0
  mach.sd [a0, sp], 0 object 0
  // CHECK: mach.add [a0 = a0, a1]
  mach.add [a0 = a0, a1]
  // CHECK: mach.beq [a0, zero], ^end, ^other
  mach.beq [a0, zero], ^end, ^other
^other:
  // CHECK: mach.j [] ^end
  mach.j [] ^end
^end:
  mach.ret [a0]
}
