/* A sparse product by columns, and one in padded rows. */
#include "../speed/bench.h"

enum { N = 96, EACH = 6 };
int start[N + 1], row[N * EACH];
double value[N * EACH], x[N], y[N], z[N];

KERNEL void by_columns(int n, const int *start, const int *row, const double *v, const double *x, double *y) {
    for (int i = 0; i < n; i++) y[i] = 0;
    for (int j = 0; j < n; j++)
        for (int k = start[j]; k < start[j + 1]; k++) y[row[k]] += v[k] * x[j];
}
KERNEL void padded(int n, int each, const int *column, const double *v, const double *x, double *y) {
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int k = 0; k < each; k++) sum += v[i * each + k] * x[column[i * each + k]];
        y[i] = sum;
    }
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < N; i++) x[i] = unit(&s), start[i + 1] = start[i] + 2 + next(&s) % 5;
    for (int i = 0; i < N * EACH; i++) row[i] = next(&s) % N, value[i] = unit(&s);
}
void run(void) { by_columns(N, start, row, value, x, y), padded(N, EACH, row, value, y, z); }
uint64_t check(void) { return hash(z, sizeof z); }
