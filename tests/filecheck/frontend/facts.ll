; RUN: xdsl-opt %s -p stretto-verify | filecheck %s
; What the reader keeps besides the computation itself.

target triple = "riscv64-unknown-linux-gnu"
%point = type { i32, [3 x double] }

; CHECK: prim.global @table linkage<kind = "internal", local, section = ".fast", align = 8> storage<size = 16, constant, data = "\05", relocations = [<offset = 8, symbol = "common", addend = 4>]>
@table = internal constant { i8, ptr } { i8 5, ptr getelementptr (i32, ptr @common, i64 1) }, section ".fast"
; CHECK: prim.global @common linkage<kind = "common", visibility = "hidden", local, align = 16> storage<size = 8>
@common = common hidden global i64 0, align 16
; CHECK: prim.global @errors linkage<align = 4> storage<size = 4, defined = false, thread_local = "initialexec">
@errors = external thread_local(initialexec) global i32
; CHECK: prim.global @global_dtors.101 {{.*}}section = ".fini_array.00101"{{.*}}symbol = "calls"
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @calls, ptr null }]
; CHECK: prim.alias @second linkage<kind = "weak"> target<offset = 0, symbol = "table", addend = 8>
@second = weak alias ptr, getelementptr (i8, ptr @table, i64 8)

; CHECK-LABEL: prim.func @walk : (!prim.ptr, i32) -> ()
; CHECK-SAME:  parameters = [<noalias, nocapture, align = 8, dereferenceable = 32>, <extend = "sign">], memory = "argument"
define void @walk(ptr noalias align 8 captures(none) dereferenceable(32) %p, i32 signext %n) memory(argmem: readwrite) {
entry:
  br label %for.body
; CHECK: ^for.body(%i: i32):
for.body:
  %i = phi i32 [ 0, %entry ], [ %next, %for.body ]
  ; CHECK-NEXT: %[[FIELD:.*]] = prim.ptradd inbounds %p,
  ; CHECK-NEXT: %[[WIDE:.*]] = prim.sext %i
  ; CHECK-NEXT: %[[BYTES:.*]] = prim.shl nsw %[[WIDE]],
  ; CHECK-NEXT: %at = prim.ptradd inbounds %[[FIELD]], %[[BYTES]]
  %at = getelementptr inbounds %point, ptr %p, i64 0, i32 1, i32 %i
  ; CHECK-NEXT: prim.load %at access<align = 4, volatile, tbaa = ["point@8", "double@0", "char@0", "root@0"]>
  %x = load volatile double, ptr %at, align 4, !tbaa !5
  ; CHECK-NEXT: prim.fmul contract nnan %x, %x
  %y = fmul nnan contract double %x, %x
  ; CHECK-NEXT: %next = prim.add nsw nuw %i,
  %next = add nuw nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  ; CHECK: flow<label = "for.body", probabilities = [0.75, 0.25], reason = "weights", loop = <unroll = 4, finite>>
  br i1 %more, label %for.body, label %0, !prof !6, !llvm.loop !7
0:
  ; CHECK: cfg.return flow<label = "0">
  ret void
}

; A scope that is declared in a loop holds for one iteration only, so it is dropped.
; CHECK-LABEL: prim.func @scopes
define void @scopes(ptr %p, ptr %q, i1 %again) {
  call void @llvm.experimental.noalias.scope.decl(metadata !11)
  br label %loop
loop:
  call void @llvm.experimental.noalias.scope.decl(metadata !14)
  ; CHECK:      prim.load %p access<scopes = ["[[ONCE:scope[0-9]+]]"]> : i8
  ; CHECK-NEXT: prim.store %q, %a access<apart = ["[[ONCE]]"]> : i8
  ; CHECK-NEXT: prim.load %p : i8
  ; CHECK-NEXT: prim.store %q, %b : i8
  %a = load i8, ptr %p, !alias.scope !11
  store i8 %a, ptr %q, !noalias !11
  %b = load i8, ptr %p, !alias.scope !14
  store i8 %b, ptr %q, !noalias !14
  ; Another access must be apart from both of these scopes to be apart from this one.
  ; CHECK-NEXT: prim.load %q : i8
  %c = load i8, ptr %q, !alias.scope !17
  br i1 %again, label %loop, label %end
end:
  ret void
}

declare zeroext i8 @look(ptr readonly captures(none), ...) cold memory(read)

; CHECK-LABEL: prim.func @calls
define void @calls(ptr %p, i64 %n) {
  ; CHECK:      prim.call @look(%p, %n) contract<parameters = [<nonnull, nocapture, readonly>], results = [<extend = "zero">], fixed = 1, memory = "read", traits = ["cold", "tail"]>
  %a = tail call i8 (ptr, ...) @look(ptr nonnull %p, i64 %n)
  ; CHECK-NEXT: prim.call(%p, %p) contract<parameters = [<align = 8, byval = 32>]>
  call void %p(ptr byval(%point) %p)
  ; CHECK-NEXT: prim.memcpy %p, %p, %n access<align = 2>
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %p, ptr align 2 %p, i64 %n, i1 false)
  ; Results come first, an output in memory is an operand, and an immediate is text.
  ; CHECK-NEXT: prim.inline_asm(%p, %n) asm<text = "x $1 $0 7 zero $2", constraints = ["&r", "m", "0"], clobbers = ["t0"]>
  %b = call i64 asm "x $0 $1 $2 ${3:z} $4", "=*m,=&r,I,rJ,1,~{t0},~{memory}"(ptr elementtype(i64) %p, i32 7, i32 0, i64 %n)
  ret void
}

; CHECK-LABEL: prim.func @unlikely
define void @unlikely(i64 %x) {
  %same = call i64 @llvm.expect.i64(i64 %x, i64 0)
  %set = icmp ne i64 %same, 0
  ; CHECK: probabilities = [0.0005, 0.9995], reason = "weights"
  br i1 %set, label %end, label %end
end:
  ret void
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"double", !1, i64 0}
!4 = !{!"point", !2, i64 0, !3, i64 8}
!5 = !{!4, !3, i64 8}
!6 = !{!"branch_weights", i32 3, i32 1}
!7 = distinct !{!7, !8, !9}
!8 = !{!"llvm.loop.mustprogress"}
!9 = !{!"llvm.loop.unroll.count", i32 4}
!10 = distinct !{!10, !15}
!11 = !{!10}
!13 = distinct !{!13, !16}
!14 = !{!13}
!15 = distinct !{!15}
!16 = distinct !{!16}
!17 = !{!10, !18}
!18 = distinct !{!18, !15}
