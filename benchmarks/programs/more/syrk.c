/* Symmetric rank-k update of a lower triangle, in place. */
#include "../speed/bench.h"

int n = 18, m = 14;
double a[18 * 14], c[18 * 18];

KERNEL void syrk(int n, int m, double alpha, double beta, double c[n][n], double a[n][m]) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) c[i][j] *= beta;
        for (int k = 0; k < m; k++)
            for (int j = 0; j <= i; j++) c[i][j] += alpha * a[i][k] * a[j][k];
    }
}

void setup(void) {
    uint32_t s = 31;
    for (int i = 0; i < n * m; i++) a[i] = unit(&s);
}
void run(void) { syrk(n, m, 1.5, 0.5, (void *)c, (void *)a); }
uint64_t check(void) { return hash(c, sizeof c); }
