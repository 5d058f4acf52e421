/* Heapsort of integers. */
#include "../speed/bench.h"

enum { N = 250 };
int input[N], work[N];

static void sift(int *a, int root, int n) {
    int v = a[root];
    for (int child; (child = 2 * root + 1) < n; root = child) {
        if (child + 1 < n && a[child + 1] > a[child]) child++;
        if (a[child] <= v) break;
        a[root] = a[child];
    }
    a[root] = v;
}
KERNEL void heapsort(int *a, int n) {
    for (int i = n / 2 - 1; i >= 0; i--) sift(a, i, n);
    for (int i = n - 1; i > 0; i--) {
        int t = a[0];
        a[0] = a[i], a[i] = t;
        sift(a, 0, i);
    }
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < N; i++) input[i] = next(&s) >> 4;
}
void run(void) {
    for (int i = 0; i < N; i++) work[i] = input[i];
    heapsort(work, N);
}
uint64_t check(void) { return hash(work, sizeof work); }
