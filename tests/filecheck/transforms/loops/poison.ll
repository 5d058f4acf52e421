; RUN: xdsl-opt %s -p 'stretto-check{pipeline="loop-raise,loop-strength-reduce,loop-lower"}' -o %t.mlir
; RUN: filecheck %s < %t.mlir
; RUN: stretto run --entry run_strangers %t.mlir | filecheck %s --check-prefix STRANGERS
; RUN: stretto run --entry run_long_step %t.mlir | filecheck %s --check-prefix LONG

; The exit test may move to %j only if %j cannot be poison, since the program need not have used %j.
; CHECK-LABEL: @strangers
; CHECK: prim.freeze %from
define i64 @strangers(i64 %from, ptr %out) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i64 [ %from, %entry ], [ %j.next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %sum.next, %loop ]
  %sum.next = xor i64 %sum, %j
  %j.next = add i64 %j, 3
  %i.next = add nsw i64 %i, 1
  %more = icmp slt i64 %i.next, 20
  br i1 %more, label %loop, label %done
done:
  store i64 %sum.next, ptr %out
  ret i64 7
}

; STRANGERS: 7
define i64 @run_strangers() {
  %out = alloca i64
  %r = call i64 @strangers(i64 poison, ptr %out)
  ret i64 %r
}

; The step of %j has more terms than a polynomial may hold, so %j is left to count for itself.
define i64 @long_step(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h) {
entry:
  %ab = add i64 %a, %b
  %abc = add i64 %ab, %c
  %abcd = add i64 %abc, %d
  %ef = add i64 %e, %f
  %efg = add i64 %ef, %g
  %first = mul i64 %abc, %efg
  %step = add i64 %first, %h
  br label %loop
loop:
  %i = phi i64 [ 5, %entry ], [ %i.next, %loop ]
  %j = phi i64 [ %d, %entry ], [ %j.next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %sum.next, %loop ]
  %product = mul i64 %sum, %i
  %sum.next = xor i64 %product, %j
  %j.next = add i64 %j, %step
  %i.next = add nsw i64 %i, 1
  %more = icmp slt i64 %i.next, 9
  br i1 %more, label %loop, label %done
done:
  ret i64 %sum.next
}

; LONG: 4864
define i64 @run_long_step() {
  %r = call i64 @long_step(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8)
  ret i64 %r
}
