// RUN: xdsl-opt %s -p 'stretto-check{pipeline="mach-allocate"}' | filecheck %s

prim.func @g : (i64) -> i64

// A loop needs no copy, and the sum starts where it is returned.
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

mach.func @across : (i64, i64) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]> {
^entry(%a: !mach.x, %b: !mach.x):
  %k = mach.li 77
  %c = mach.xor %a, %k
  %r = mach.call @g(%c) convention<inputs = ["a0"], outputs = ["a0"], source_inputs = ["i64"], source_outputs = ["i64"]> : (!mach.x) -> !mach.x
  %s = mach.add %r, %b
  %t = mach.xor %s, %k
  mach.ret(%t) : (!mach.x) -> ()
}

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
