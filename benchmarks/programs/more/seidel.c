/* Gauss-Seidel sweeps: a stencil that reads what it has just written. */
#include "../speed/bench.h"

int n = 22;
double a[22 * 22];

KERNEL void sweep(int steps, int n, double a[n][n]) {
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) a[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j + 1] + a[i][j - 1]) * 0.25;
}

void setup(void) {
    uint32_t s = 33;
    for (int i = 0; i < n * n; i++) a[i] = unit(&s);
}
void run(void) { sweep(3, n, (void *)a); }
uint64_t check(void) { return hash(a, sizeof a); }
