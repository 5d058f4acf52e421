/* An integer matrix product that sums in memory, through plain pointers. */
#include "../speed/bench.h"

int n = 15, a[225], b[225], c[225];

KERNEL void multiply(int n, const int *a, const int *b, int *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i * n + j] = 0;
            for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
        }
}

void setup(void) {
    uint32_t s = 35;
    for (int i = 0; i < n * n; i++) a[i] = next(&s) % 1000, b[i] = next(&s) % 1000;
}
void run(void) { multiply(n, a, b, c); }
uint64_t check(void) { return hash(c, sizeof c); }
