// RUN: xdsl-opt %s -p 'stretto-check{pipeline="mach-allocate"}' | filecheck %s

prim.func @g : (i64) -> i64

// A loop needs no copy, and zero needs no register.
// CHECK-LABEL: @sum
// CHECK:      mach.li [[[S:\w+]] =], 0
// CHECK:      mach.ld [[[X:\w+]] = [[P:\w+]]], 0
// CHECK-NEXT: mach.add [[[S]] = [[S]], [[X]]]
// CHECK-NEXT: mach.addi [[[P]] = [[P]]], 8
// CHECK-NEXT: mach.bne
mach.func @sum : (!prim.ptr) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> {
^entry(%start: !mach.x):
  %zero = mach.li 0
  %end = mach.addi %start, 32
  mach.j ^loop(%start, %zero : !mach.x, !mach.x)
^loop(%p: !mach.x, %s: !mach.x):
  %x = mach.ld %p, 0
  %t = mach.add %s, %x
  %q = mach.addi %p, 8
  mach.bne %q, %end, ^loop(%q, %t : !mach.x, !mach.x), ^exit
^exit:
  mach.ret(%t) : (!mach.x) -> ()
}

// Two values that change places need a third register, on a block of their own on the back edge.
// CHECK-LABEL: @swap
// CHECK:      mach.bne [{{\w+}}, zero], ^[[EDGE:\w+]], ^exit
// CHECK-NEXT: ^[[EDGE]]:
// CHECK-NEXT: mach.mv [[[T:\w+]] = [[A:\w+]]]
// CHECK-NEXT: mach.mv [[[A]] = [[B:\w+]]]
// CHECK-NEXT: mach.mv [[[B]] = [[T]]]
// CHECK-NEXT: mach.j [] ^loop
mach.func @swap : (i64, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> {
^entry(%a: !mach.x, %b: !mach.x):
  %three = mach.li 3
  %zero = mach.li 0
  mach.j ^loop(%a, %b, %three : !mach.x, !mach.x, !mach.x)
^loop(%x: !mach.x, %y: !mach.x, %n: !mach.x):
  %m = mach.addi %n, -1
  mach.bne %m, %zero, ^loop(%y, %x, %m : !mach.x, !mach.x, !mach.x), ^exit
^exit:
  %d = mach.sub %x, %y
  mach.ret(%d) : (!mach.x) -> ()
}

// A value survives a call in a callee-saved register; a constant is built again.
// CHECK-LABEL: @across
// CHECK:      mach.mv [s0 = a1]
// CHECK-NEXT: mach.call
// CHECK-NEXT: mach.add [a0 = a0, s0]
// CHECK-NEXT: mach.li [{{\w+}} =], 77
mach.func @across : (i64, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> {
^entry(%a: !mach.x, %b: !mach.x):
  %k = mach.li 77
  %c = mach.xor %a, %k
  %r = mach.call @g(%c) convention<inputs = ["a0"], outputs = ["a0"], source_inputs = ["i64"], source_outputs = ["i64"]> : (!mach.x) -> !mach.x
  %s = mach.add %r, %b
  %t = mach.xor %s, %k
  mach.ret(%t) : (!mach.x) -> ()
}

// A rare call spills around itself, and leaves the loop alone.
// CHECK-LABEL: @cold_call
// CHECK:      ^loop:
// CHECK-NEXT: mach.andi
// CHECK-NEXT: mach.beq
// CHECK-NEXT: ^cold:
// CHECK-NEXT: mach.sd [[[N:[at]\d]], sp], 0 object 0
// CHECK-NEXT: mach.call
// CHECK-NEXT: mach.ld [[[N]] = sp], 0 object 0
// CHECK-NEXT: mach.j
// CHECK-NEXT: ^latch:
// CHECK-NEXT: mach.add
// CHECK-NEXT: mach.addi
// CHECK-NEXT: mach.bne
mach.func @cold_call : (i64) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> {
^entry(%a: !mach.x):
  %count = mach.li 20
  %zero = mach.li 0
  mach.j ^loop(%a, %count : !mach.x, !mach.x)
^loop(%s: !mach.x, %n: !mach.x):
  %low = mach.andi %s, 15
  mach.beq %low, %zero, ^cold, ^latch(%s : !mach.x) flow<probabilities = [0.001, 0.999]>
^cold:
  %r = mach.call @g(%s) convention<inputs = ["a0"], outputs = ["a0"], source_inputs = ["i64"], source_outputs = ["i64"]> : (!mach.x) -> !mach.x
  mach.j ^latch(%r : !mach.x)
^latch(%u: !mach.x):
  %t = mach.add %u, %n
  %m = mach.addi %n, -1
  mach.bne %m, %zero, ^loop(%t, %m : !mach.x, !mach.x), ^exit
^exit:
  mach.ret(%t) : (!mach.x) -> ()
}

// The path that returns at once touches no callee-saved register, so it will need no frame.
// CHECK-LABEL: @early_exit
// CHECK-NEXT: mach.blt [a0, a1], ^quick, ^slow
// CHECK:      ^slow:
// CHECK-NEXT: mach.mv [s0 = a1]
mach.func @early_exit : (i64, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> {
^entry(%a: !mach.x, %b: !mach.x):
  mach.blt %a, %b, ^quick, ^slow
^quick:
  mach.ret(%a) : (!mach.x) -> ()
^slow:
  %r = mach.call @g(%a) convention<inputs = ["a0"], outputs = ["a0"], source_inputs = ["i64"], source_outputs = ["i64"]> : (!mach.x) -> !mach.x
  %s = mach.add %r, %b
  mach.ret(%s) : (!mach.x) -> ()
}

// Nothing stays in a register over a call that may return twice.
// CHECK-LABEL: @twice
// CHECK:      mach.sd [a1, sp], 0 object 0
// CHECK-NEXT: mach.call
// CHECK-NEXT: mach.ld
mach.func @twice : (i64, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> {
^entry(%a: !mach.x, %b: !mach.x):
  %r = mach.call @g(%a) contract<traits = ["returns_twice"]> convention<inputs = ["a0"], outputs = ["a0"], source_inputs = ["i64"], source_outputs = ["i64"]> : (!mach.x) -> !mach.x
  %s = mach.add %r, %b
  mach.ret(%s) : (!mach.x) -> ()
}

// The target of a tail call is in a register that the epilogue leaves alone.
// CHECK-LABEL: @tail
// CHECK:      mach.address pcrel @g [t1 =]
// CHECK-NEXT: mach.tail [t1, a0]
mach.func @tail : (i64) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> {
^entry(%a: !mach.x):
  %g = mach.address pcrel @g
  mach.tail(%g, %a) convention<inputs = ["a0"], outputs = ["a0"], source_inputs = ["i64"], source_outputs = ["i64"]> : (!mach.x, !mach.x) -> ()
}

// An access names a near object itself. A far one keeps its pointer.
// CHECK-LABEL: @objects
// CHECK-NEXT: mach.frame_address 0, 6000 [[[FAR:\w+]] =]
// CHECK-NEXT: mach.sd [a0, sp], 24 object 0
// CHECK-NEXT: mach.sd [a0, [[FAR]]], 0
mach.func @objects : (i64) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> frame<objects = [<size = 8000>]> {
^entry(%a: !mach.x):
  %near = mach.frame_address 0, 16
  %far = mach.frame_address 0, 6000
  mach.sd %a, %near, 8
  mach.sd %a, %far, 0
  %r = mach.ld %far, 0
  mach.ret(%r) : (!mach.x) -> ()
}

// Two jumps through one table become one, so that an edge can take a copy.
// CHECK-LABEL: @shared_table
// CHECK:     mach.jump_table @table
// CHECK-NOT: mach.jump_table
mach.func @shared_table : (i64, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> {
^entry(%a: !mach.x, %b: !mach.x):
  %table = mach.address pcrel @table
  %index = mach.andi %a, 8
  %entry = mach.add %table, %index
  %target = mach.ld %entry, 0
  mach.blt %a, %b, ^first, ^second
^first:
  mach.jump_table @table %target, ^double(%a : !mach.x), ^end(%b : !mach.x)
^second:
  mach.jump_table @table %target, ^double(%b : !mach.x), ^end(%a : !mach.x)
^double(%x: !mach.x):
  %y = mach.add %x, %x
  mach.j ^end(%y : !mach.x)
^end(%r: !mach.x):
  mach.ret(%r) : (!mach.x) -> ()
}
