// RUN: %from_c | xdsl-opt -p 'stretto-check{pipeline="loop-rebase"}' | filecheck %s

// CHECK-LABEL: @compact
// CHECK: ^{{.*}}({{.*}}[[CURSOR:%[a-z_0-9]+]]: !prim.ptr):
// CHECK: prim.store [[CURSOR]],
// CHECK: prim.ashr
int compact(int *out, const int *in, int n) {
    int used = 0;
    for (int i = 0; i < n; i++)
        if (in[i] & 1) out[used++] = in[i];
    return used;
}

// CHECK-LABEL: @partition
// CHECK: prim.icmp s{{[a-z]+}} {{.*}} : !prim.ptr
void partition(int *a, int n, int pivot) {
    int i = 0, j = n - 1;
    while (i < j) {
        if (a[i] < pivot) i++;
        else if (a[j] >= pivot) j--;
        else {
            int t = a[i];
            a[i] = a[j], a[j] = t;
        }
    }
}

// A counter that may wrap does not move as a pointer does.
// CHECK-LABEL: @ring
// CHECK: prim.zext %used
void ring(int *out, const int *in, int n) {
    unsigned char used = 250;
    for (int i = 0; i < n; i++)
        if (in[i] & 1) out[used++] = in[i];
}

// The index is now computed from the pointer, so it must not catch poison from an array that is never reached.
// CHECK-LABEL: @count_only
// CHECK: prim.freeze %out
int count_only(int *out, const int *in, int n) {
    int used = 0;
    for (int i = 0; i < n; i++)
        if (in[i] & 1) out[used++] = i;
    return used;
}
