// RUN: %from_c | xdsl-opt -p 'stretto-check{pipeline="loop-raise,loop-hoist,loop-strength-reduce{remarks=true}"}' -o %t 2> %t.remarks
// RUN: filecheck %s < %t
// RUN: filecheck %s --check-prefix SAYS < %t.remarks

// CHECK-LABEL: @from_to
// CHECK: loop.loop
// CHECK-NOT: prim.mul
// SAYS: @from_to: loop for.body: a variable starts at 3*%x - 4 and steps by 3
int from_to(int x, int y) {
    int s = 0;
    for (int i = x; i < y; i++) s ^= i * 3 - 4;
    return s;
}

// CHECK-LABEL: @five_less
// CHECK: loop.loop
// CHECK-NOT: prim.mul
// SAYS: @five_less: loop for.body: the exit test keeps its counter, because a step may be zero or a bound may wrap
// SAYS: @five_less: loop for.body: a variable starts at 5 and steps by -%k
int five_less(int n, int k) {
    int s = 0;
    for (int i = 0; i < n; i++) s ^= 5 - i * k;
    return s;
}

// CHECK-LABEL: @column
// CHECK: loop.loop
// CHECK-NOT: {{prim.mul|prim.sext|prim.shl}}
// SAYS: @column: loop for.body: a variable starts at %a and steps by 4*%w
int column(int *a, int n, int w) {
    int s = 0;
    for (int i = 0; i < n; i++) s ^= a[i * w + 1];
    return s;
}

// CHECK-LABEL: @product
// CHECK: loop.loop
// CHECK-NOT: {{prim.mul|prim.sext|prim.shl}}
// CHECK: cfg.return
// SAYS: @product: loop for.body{{[0-9]+}}: runs %n times
// SAYS-NEXT: the exit test moves to another variable
void product(int n, double *a, double *b, double *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
            c[i * n + j] = s;
        }
}

// Neighbours share one pointer, and the counter goes.
// CHECK-LABEL: @neighbours
// CHECK: loop.induction {{.*}} : !prim.ptr
// CHECK-NOT: loop.induction
long neighbours(long *a, int n) {
    long s = 0;
    for (int i = n; i > 1; i--) s ^= a[i] + a[i - 1] * a[i - 2];
    return s;
}

// The final index comes from the trip count.
// CHECK-LABEL: @exit_value
// CHECK: loop.induction {{.*}} : !prim.ptr
// CHECK-NOT: loop.induction
int exit_value(char *a, int n) {
    int i = 0, j = 7;
    for (; i < n; i++, j += 5) a[i] = 0;
    return j;
}

// CHECK-LABEL: @squares
// CHECK: loop.loop
// CHECK-NOT: prim.mul
// SAYS: @squares: loop for.body: a second-order product becomes a sum
long squares(long n) {
    long s = 0;
    for (long i = 1; i < n; i++) s ^= i * i;
    return s;
}

// CHECK-LABEL: @halves
// CHECK: loop.loop
// CHECK-NOT: prim.fmul
// SAYS: @halves: loop for.body: a float product becomes a sum
void halves(double *a, int n) {
    for (int i = 0; i < n; i++) a[i] = i * 0.75;
}

// CHECK-LABEL: @tenths
// CHECK: prim.fmul
// SAYS: @tenths: loop for.body: a float product stays, because a sum might round differently
void tenths(double *a, int n) {
    for (int i = 0; i < n; i++) a[i] = i * 0.1;
}

// CHECK-LABEL: @doubling
// CHECK-NOT: loop.induction
// CHECK: cfg.return
// SAYS: @doubling: loop for.body: no trip count, because its exit test is not of an induction variable against an invariant
int doubling(int *a, int n) {
    int s = 0;
    for (int i = 0; i < n; i = 2 * i + 1) s ^= a[i];
    return s;
}

// CHECK-LABEL: @sometimes
// CHECK: prim.sext %j
void sometimes(int *a, int *b, int n) {
    for (int i = 0, j = 0; i < n; i++)
        if (a[i]) b[j] = 1, j++;
}

// A search may end long before a bound so large that the end pointer wraps.
// SAYS: @search: loop for.body: runs %n times
// SAYS-NEXT: the exit test keeps its counter
int search(long *a, unsigned long n) {
    for (unsigned long i = 0; i != n; i++)
        if (a[i] & 1) return 1;
    return 0;
}

// With a step that is not a constant there is no count, but the test can still compare pointers.
// SAYS: @strike: loop for.body: no trip count
// SAYS: @strike: loop for.body: the exit test moves to another variable
void strike(short *marks, int from, int n, int step) {
    for (int j = from; j < n; j += step) marks[j] = 1;
}

// Unless the pointer is not always used, and so may leave its object.
// SAYS: @strike_some: loop for.body: no trip count
// SAYS-NOT: the exit test moves
void strike_some(short *marks, int from, int n, int step, unsigned bits) {
    for (int j = from; j < n; j += step, bits >>= 1)
        if (bits & 1) marks[j] = 1;
}

// The count is needed in nearly every iteration, so computing it from the pointer would save nothing.
// CHECK-LABEL: @tally
// SAYS: @tally: loop if.end: a variable starts at %p and steps by 1
// SAYS-NEXT: @tally: loop if.end: a variable starts at %count + 2 and steps by 1
long tally(const char *p, long *seen, long count, volatile int *stop) {
    for (;; p++) {
        *seen = ++count;
        if (*stop) return 0;
        if (*p == 7) return 1;
    }
}
