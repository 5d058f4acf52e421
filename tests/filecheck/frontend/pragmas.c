// RUN: stretto cc -S -emit-llvm --disable=loop-unroll,loop-unroll-fully,loop-strength-reduce -g %s -o - | filecheck %s
// clang leaves every loop rolled, and its pragma reaches our passes.

// CHECK-LABEL: define {{.*}}@four(
// CHECK:       store
// CHECK-NOT:   store
// CHECK-LABEL: define {{.*}}@asked(
// CHECK:       store
// CHECK-NOT:   store
// CHECK:       !"llvm.loop.unroll.count", i32 8
void four(int *a) {
    for (int i = 0; i < 4; i++) a[i] += i;
}

void asked(int *a, int n) {
#pragma unroll 8
    for (int i = 0; i < n; i++) a[i] += i;
}
