// RUN: stretto cc -O2 --check --disable=loop-unroll,loop-version -Rpass=loop-reuse -S %s -o %t 2>&1 | filecheck %s

// CHECK: @largest: loop for.body: an element is carried along with the index that picks it
int largest(const int *a, int n) {
    int best = 0;
    for (int i = 1; i < n; i++)
        if (a[i] > a[best]) best = i;
    return best;
}

// CHECK-NOT: an element is carried
int largest_while_writing(const int *a, int *b, int n) {
    int best = 0;
    for (int i = 1; i < n; i++) {
        if (a[i] > a[best]) best = i;
        b[i] = best;
    }
    return best;
}
