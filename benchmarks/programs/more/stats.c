/* Column means and covariances, and the extremes of a series. */
#include "../speed/bench.h"

enum { ROWS = 24, COLUMNS = 14 };
double data[ROWS][COLUMNS], mean[COLUMNS], cov[COLUMNS][COLUMNS], range[2];

KERNEL void covariance(int n, int m, double d[n][m], double *mean, double c[m][m]) {
    for (int j = 0; j < m; j++) {
        mean[j] = 0;
        for (int i = 0; i < n; i++) mean[j] += d[i][j];
        mean[j] /= n;
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) d[i][j] -= mean[j];
    for (int i = 0; i < m; i++)
        for (int j = i; j < m; j++) {
            c[i][j] = 0;
            for (int k = 0; k < n; k++) c[i][j] += d[k][i] * d[k][j];
            c[j][i] = c[i][j];
        }
}
KERNEL void extremes(const double *x, int n, double *out) {
    double least = x[0], most = x[0];
    for (int i = 1; i < n; i++) {
        if (x[i] < least) least = x[i];
        if (x[i] > most) most = x[i];
    }
    out[0] = least, out[1] = most;
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++) data[i][j] = unit(&s);
}
void run(void) { covariance(ROWS, COLUMNS, data, mean, cov), extremes((double *)data, ROWS * COLUMNS, range); }
uint64_t check(void) { return hash(cov, sizeof cov) + hash(range, sizeof range); }
