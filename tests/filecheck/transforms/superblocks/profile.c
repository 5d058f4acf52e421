// RUN: stretto run --profile-out %t.profile %s
// RUN: stretto cc -S --emit-ir -fprofile-use=%t.profile %s -o %t.mlir 2> %t.log
// RUN: filecheck %s < %t.mlir
// RUN: test ! -s %t.log
// RUN: stretto cc -S --emit-ir -DCHANGED -fprofile-use=%t.profile %s -o %t.mlir 2>&1 | filecheck %s --check-prefix=WARNING
// RUN: filecheck %s --check-prefix=STALE < %t.mlir

// The rules would avoid the call, which three runs in four make.
// CHECK-LABEL: @often
// CHECK: probabilities = [{{0.7499, 0.2501|0.2501, 0.7499}}], reason = "profile"

// WARNING: warning: profile ignored: it is stale for 'often'
// STALE-LABEL: @often
// STALE-NOT: "profile"
// STALE-LABEL: @main
// STALE: "profile"

int total;
__attribute__((noinline)) void note(int x) { total += x; }

__attribute__((noinline)) void often(int x) {
#ifdef CHANGED
    total *= x;
#endif
    if (x & 3) note(x);
}

int main(void) {
    for (int i = 0; i < 40; i++) often(i);
}
