; void scale_add(int n, double a, const double *x, double *y) { for (int i = 0; i < n; i++) y[i] += a * x[i]; }
define void @scale_add(i32 signext %n, double %a, ptr %x, ptr %y) {
entry:
  br label %test

test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done

body:
  %index = sext i32 %i to i64
  %from = getelementptr inbounds double, ptr %x, i64 %index
  %to = getelementptr inbounds double, ptr %y, i64 %index
  %xi = load double, ptr %from, align 8
  %yi = load double, ptr %to, align 8
  %sum = call double @llvm.fmuladd.f64(double %a, double %xi, double %yi)
  store double %sum, ptr %to, align 8
  %next = add nsw i32 %i, 1
  br label %test

done:
  ret void
}
