/* Modified Gram-Schmidt over columns. */
#include "../speed/bench.h"

enum { M = 18, N = 14 };
double source[M * N], a[M * N], r[N * N];

KERNEL void orthogonalise(int m, int n, double *a, double *r) {
    for (int k = 0; k < n; k++) {
        double norm = 0;
        for (int i = 0; i < m; i++) norm += a[i * n + k] * a[i * n + k];
        r[k * n + k] = norm;
        double inverse = 1 / norm;
        for (int j = k + 1; j < n; j++) {
            double dot = 0;
            for (int i = 0; i < m; i++) dot += a[i * n + k] * a[i * n + j];
            r[k * n + j] = dot *= inverse;
            for (int i = 0; i < m; i++) a[i * n + j] -= a[i * n + k] * dot;
        }
    }
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < M * N; i++) source[i] = unit(&s);
}
void run(void) {
    for (int i = 0; i < M * N; i++) a[i] = source[i];
    orthogonalise(M, N, a, r);
}
uint64_t check(void) { return hash(a, sizeof a) + hash(r, sizeof r); }
