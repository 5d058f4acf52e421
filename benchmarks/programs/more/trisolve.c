/* Forward substitution: each sum is stored as it goes. */
#include "../speed/bench.h"

int n = 40;
double l[40 * 40], x[40], b[40];

KERNEL void solve(int n, const double *l, double *x, const double *b) {
    for (int i = 0; i < n; i++) {
        x[i] = b[i];
        for (int j = 0; j < i; j++) x[i] -= l[i * n + j] * x[j];
        x[i] /= l[i * n + i];
    }
}

void setup(void) {
    uint32_t s = 32;
    for (int i = 0; i < n * n; i++) l[i] = unit(&s);
    for (int i = 0; i < n; i++) l[i * n + i] = 9, b[i] = unit(&s);
}
void run(void) { solve(n, l, x, b), solve(n, l, b, x); }
uint64_t check(void) { return hash(x, sizeof x); }
