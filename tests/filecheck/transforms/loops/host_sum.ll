; The host's `clang -O0` and mem2reg made this from: for (int i = 0; i < 100; i++) sum += i * 3 - 2;
; RUN: xdsl-opt %s -p 'stretto-check{pipeline="loop-rotate,loop-raise,loop-strength-reduce"}' -o %t.mlir
; RUN: filecheck %s < %t.mlir
; RUN: stretto run %s --entry sum | filecheck %s --check-prefix RESULT
; RUN: stretto run %t.mlir --entry sum | filecheck %s --check-prefix RESULT

; CHECK-DAG: [[START:%[^ ]+]] = prim.constant -2 : i32
; CHECK-DAG: [[STEP:%[^ ]+]] = prim.constant 3 : i32
; CHECK: loop.loop
; CHECK-NOT: prim.{{mul|sub}}
; CHECK: [[TERM:%[^ ]+]] = loop.induction %k, [[START]], [[STEP]] : i32
; CHECK-NEXT: prim.add nsw %{{[^ ]+}}, [[TERM]] : i32
; CHECK-NOT: {{prim.mul|prim.sub|loop.induction}}
; RESULT: 14650

source_filename = "sum.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define dso_local i32 @sum() #0 {
entry:
  br label %for.cond

for.cond:
  %i.0 = phi i32 [ 0, %entry ], [ %inc, %for.inc ]
  %sum.0 = phi i32 [ 0, %entry ], [ %add, %for.inc ]
  %cmp = icmp slt i32 %i.0, 100
  br i1 %cmp, label %for.body, label %for.end

for.body:
  %mul = mul nsw i32 %i.0, 3
  %sub = sub nsw i32 %mul, 2
  %add = add nsw i32 %sum.0, %sub
  br label %for.inc

for.inc:
  %inc = add nsw i32 %i.0, 1
  br label %for.cond, !llvm.loop !6

for.end:
  ret i32 %sum.0
}

attributes #0 = { noinline nounwind uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.module.flags = !{!0, !1, !2, !3, !4}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 2}
!4 = !{i32 7, !"frame-pointer", i32 2}
!6 = distinct !{!6, !7}
!7 = !{!"llvm.loop.mustprogress"}
