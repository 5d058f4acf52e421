/* A factorisation with the loops of Cholesky's, and forward substitution: triangular sums that live in memory. */
#include "../speed/bench.h"

int n = 24;
double source[24 * 24], a[24 * 24], b[24], x[24];

KERNEL void factor(int n, double a[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[j][k];
            a[i][j] = i == j ? 1 / a[i][j] : a[i][j] * a[j][j];
        }
}
KERNEL void solve(int n, double l[n][n], const double *b, double *x) {
    for (int i = 0; i < n; i++) {
        x[i] = b[i];
        for (int j = 0; j < i; j++) x[i] -= l[i][j] * x[j];
        x[i] *= l[i][i];
    }
}

void setup(void) {
    uint32_t s = 23;
    for (int i = 0; i < n * n; i++) source[i] = unit(&s);
    for (int i = 0; i < n; i++) source[i * n + i] += 30, b[i] = unit(&s);
}
void run(void) {
    for (int i = 0; i < n * n; i++) a[i] = source[i];
    factor(n, (double(*)[n])a);
    solve(n, (double(*)[n])a, b, x);
}
uint64_t check(void) { return hash(a, sizeof a) ^ hash(x, sizeof x); }
