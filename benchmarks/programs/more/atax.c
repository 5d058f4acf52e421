/* A matrix and then its transpose times a vector: row sums, then column sums. */
#include "../speed/bench.h"

int rows = 30, columns = 37;
double a[30 * 37], x[37], t[30], y[37];

KERNEL void multiply(int m, int n, const double *a, const double *x, double *t) {
    for (int i = 0; i < m; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++) sum += a[i * n + j] * x[j];
        t[i] = sum;
    }
}
KERNEL void multiply_transposed(int m, int n, const double *a, const double *t, double *y) {
    for (int j = 0; j < n; j++) y[j] = 0;
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) y[j] += a[i * n + j] * t[i];
}

void setup(void) {
    uint32_t s = 22;
    for (int i = 0; i < rows * columns; i++) a[i] = unit(&s);
    for (int j = 0; j < columns; j++) x[j] = unit(&s);
}
void run(void) {
    multiply(rows, columns, a, x, t);
    multiply_transposed(rows, columns, a, t, y);
}
uint64_t check(void) { return hash(y, sizeof y); }
