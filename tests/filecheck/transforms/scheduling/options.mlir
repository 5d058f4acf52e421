// RUN: xdsl-opt %s -p 'mach-schedule{function=f block=first strategy="top-down" print_picks=true print_critical_path=true dot="%t.dot"}' 2> %t.log | filecheck %s --check-prefix=ONE
// RUN: filecheck %s --check-prefix=LOG < %t.log
// RUN: filecheck %s --check-prefix=DOT < %t.dot
// RUN: xdsl-opt %s -p "stretto-check{pipeline=\"mach-schedule{cpu='%S/Inputs/fusing.toml' mutations=fusion,cluster strategy='top-down'}\"}" | filecheck %s --check-prefix=MUTATED

// ONE-LABEL: @f
mach.func @f : (!prim.ptr) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> {
^entry(%p: !mach.x):
  // ONE:      %a = mach.ld
  // ONE-NEXT: %c = mach.ld
  %a = mach.ld %p, 0
  %b = mach.addi %a, 1
  %c = mach.ld %p, 8
  mach.j ^second flow<label = "first">
^second:
  // ONE:      %d = mach.ld
  // ONE-NEXT: %e = mach.add
  %d = mach.ld %p, 16
  %e = mach.add %d, %b
  %g = mach.addi %c, 1
  %h = mach.xor %e, %g
  mach.ret(%h) flow<label = "second"> : (!mach.x) -> ()
}

// LOG:      @f: block first: 4 -> 3 cycles by top-down
// LOG-NEXT: critical path of 2 cycles: #0 mach.ld -> #1 mach.addi
// LOG-NEXT: top takes #0 mach.ld: critical path
// LOG-NEXT: top takes #2 mach.ld: stall
// LOG-NEXT: top takes #1 mach.addi: only choice
// LOG-NOT:  second

// DOT: digraph "f: first" {
// DOT: n0 -> n1 [label="data 2", style=solid, color=red]
// DOT: n0 -> n3 [label="order 0", style=dotted

// ONE-LABEL: @pairs
// MUTATED-LABEL: @pairs
mach.func @pairs : (!prim.ptr, !prim.ptr, i64) -> i64 convention<inputs = ["a0", "a1", "a2"], outputs = ["a0"]> {
^entry(%p: !mach.x, %q: !mach.x, %n: !mach.x):
  // ONE:      mach.slli
  // ONE-NEXT: mach.ld
  // MUTATED:      mach.ld %p, 0
  // MUTATED-NEXT: mach.ld %p, 8
  // MUTATED:      mach.slli
  // MUTATED-NEXT: mach.add %scaled
  %scaled = mach.slli %n, 3
  %a = mach.ld %p, 0
  %b = mach.ld %q, 0
  %c = mach.ld %p, 8
  %d = mach.add %scaled, %a
  %e = mach.xor %b, %c
  %f = mach.xor %d, %e
  mach.ret(%f) : (!mach.x) -> ()
}
