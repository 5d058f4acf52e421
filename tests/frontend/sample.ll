; One function for each of the reader's harder jobs. The fuzzer starts from this file too.
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"

%pair = type { i8, [2 x i32] }
%packed = type <{ i8, i32, i16 }>

@rows = constant [3 x %packed] [%packed <{ i8 1, i32 10, i16 0 }>, %packed <{ i8 2, i32 20, i16 0 }>, %packed zeroinitializer]
@text = private constant [3 x i8] c"ab\00"
@relative = constant [1 x i32] [i32 trunc (i64 sub (i64 ptrtoint (ptr getelementptr (i8, ptr @relative, i64 5) to i64), i64 ptrtoint (ptr @relative to i64)) to i32)]
@second = global ptr getelementptr inbounds ([3 x i8], ptr @text, i64 0, i64 1)
@labels = constant [2 x ptr] [ptr blockaddress(@computed_goto, %one), ptr blockaddress(@computed_goto, %two)]
@order = internal global i32 0
@other_name = alias i32, ptr @order
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @late, ptr null }, { i32, ptr, ptr } { i32 200, ptr @early, ptr null }]

define internal %pair @make(i8 signext %tag) {
  %made = insertvalue %pair { i8 undef, [2 x i32] [i32 7, i32 8] }, i8 %tag, 0
  ret %pair %made
}

define i32 @aggregates(i8 %tag) {
  %cell = alloca %pair
  %made = call %pair @make(i8 signext %tag)
  %changed = insertvalue %pair %made, i32 9, 1, 1
  %negative = icmp slt i8 %tag, 0
  %chosen = select i1 %negative, %pair zeroinitializer, %pair %changed
  store %pair %chosen, ptr %cell
  %loaded = load %pair, ptr %cell
  %inner = extractvalue %pair %loaded, 1
  %a = extractvalue %pair %loaded, 0
  %b = extractvalue [2 x i32] %inner, 0
  %field = getelementptr inbounds %pair, ptr %cell, i32 0, i32 1, i32 1
  %c = load i32, ptr %field, !tbaa !3
  %wide = sext i8 %a to i32
  %ab = add nsw i32 %wide, %b
  %abc = add nsw i32 %ab, %c
  ret i32 %abc
}

define i32 @negative_index(i8 %index) {
  %field = getelementptr inbounds %packed, ptr getelementptr (%packed, ptr @rows, i64 3), i8 %index, i32 1
  %value = load i32, ptr %field, align 1
  ret i32 %value
}

define i8 @relative_table() {
  %beyond = call ptr @llvm.load.relative.i32(ptr @relative, i32 0)
  %address = ptrtoint ptr %beyond to i64
  %five = sub i64 %address, ptrtoint (ptr @relative to i64)
  %zero = sub i64 %five, 5
  %start = load ptr, ptr @second
  %at = getelementptr i8, ptr %start, i64 %zero
  %letter = load i8, ptr %at
  ret i8 %letter
}

define i32 @address_arithmetic() {
  ret i32 trunc (i64 sub (i64 ptrtoint (ptr getelementptr (%packed, ptr @rows, i64 1, i32 2) to i64), i64 ptrtoint (ptr @rows to i64)) to i32)
}

define i32 @computed_goto(i64 %which) {
  %entry = getelementptr ptr, ptr @labels, i64 %which
  %target = load ptr, ptr %entry
  indirectbr ptr %target, [label %two, label %one, label %two]
one:
  ret i32 11
two:
  ret i32 22
}

define i32 @doubled_edges(i2 %0) {
  switch i2 %0, label %2 [ i2 1, label %3  i2 -2, label %3 ], !prof !4
2:
  br label %3
3:
  %4 = phi i32 [ 7, %1 ], [ 7, %1 ], [ 8, %2 ]
  ret i32 %4
}

define i32 @use_before_definition(i32 %x) {
entry:
  br label %defines
uses:
  %result = add i32 %double, 1
  ret i32 %result
unreached:
  %itself = add i32 %itself, 1
  br label %uses
defines:
  %double = shl nuw i32 %x, 1
  %never = icmp eq i32 %double, 1
  br i1 %never, label %defines, label %uses, !llvm.loop !5
}

define internal i32 @variadic(i32 %count, ...) {
  %list = alloca ptr
  %copy = alloca ptr
  call void @llvm.va_start.p0(ptr %list)
  call void @llvm.va_copy.p0(ptr %copy, ptr %list)
  %a = va_arg ptr %list, i32
  %b = va_arg ptr %list, double
  %again = va_arg ptr %copy, i32
  call void @llvm.va_end.p0(ptr %list)
  %whole = fptosi double %b to i32
  %ab = add i32 %a, %whole
  %sum = add i32 %ab, %again
  ret i32 %sum
}

define i32 @variadic_caller() {
  %sum = tail call i32 (i32, ...) @variadic(i32 2, i32 3, double 5.5)
  ret i32 %sum
}

define i16 @variable_length(i32 %count) {
  %mark = call ptr @llvm.stacksave.p0()
  %array = alloca i16, i32 %count
  call void @llvm.memset.p0.i32(ptr align 2 %array, i8 0, i32 6, i1 false)
  %last = getelementptr i8, ptr %array, i64 4
  store volatile i8 42, ptr %last
  %value = load i16, ptr %last
  call void @llvm.stackrestore.p0(ptr %mark)
  ret i16 %value
}

define i32 @atomics() {
  %cell = alloca float
  store atomic float 1.5, ptr %cell release, align 4
  %old = atomicrmw fadd ptr %cell, float 2.0 seq_cst
  fence syncscope("singlethread") acquire
  %now = atomicrmw xchg ptr %cell, float 0.0 monotonic
  %pair = cmpxchg weak ptr %cell, i32 0, i32 1 acq_rel acquire
  %swapped = extractvalue { i32, i1 } %pair, 1
  %total = call fast float @llvm.fmuladd.f32(float %now, float 3.0, float %old)
  %whole = fptoui float %total to i32
  %one = zext i1 %swapped to i32
  %sum = add i32 %whole, %one
  ret i32 %sum
}

define i32 @float_bits() {
  %signalling = bitcast float 0x7FF4000000000000 to i32
  %tenth = bitcast float 0x3FB99999A0000000 to i32
  %quad = bitcast fp128 0xL00000000000000003FFF800000000000 to i128
  %top = lshr exact i128 %quad, 96
  %high = trunc i128 %top to i32
  %both = xor i32 %signalling, %tenth
  %all = xor i32 %both, %high
  ret i32 %all
}

define i32 @"größe \22x\22"() #0 {
"der Anfang":
  %"é 1" = freeze i32 1
  br label %bb1
bb1:
  %x_1 = add i32 %"é 1", 0
  ret i32 %x_1
}

define internal void @early() {
  store i32 1, ptr @other_name
  ret void
}

define internal void @late() {
  %old = load i32, ptr @order
  %shifted = mul i32 %old, 10
  %new = add i32 %shifted, 2
  store i32 %new, ptr @order
  ret void
}

define i32 @main() {
  %result = load i32, ptr @order
  ret i32 %result
}

attributes #0 = { noinline optnone memory(none) "frame-pointer"="all" }

!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!2, !2, i64 0}
!4 = !{!"branch_weights", i32 2, i32 1, i32 1}
!5 = distinct !{!5, !6}
!6 = !{!"llvm.loop.unroll.count", i32 4}
