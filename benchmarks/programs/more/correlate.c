/* Fixed-point autocorrelation, and a polynomial by Horner's rule at many points. */
#include "../speed/bench.h"

int n = 160, lags = 10, degree = 7;
int16_t samples[160];
int32_t sums[10];
float coefficients[8], points[160], values[160];

KERNEL void correlate(int n, int lags, const int16_t *x, int32_t *r) {
    for (int lag = 0; lag < lags; lag++) {
        int32_t sum = 0;
        for (int i = lag; i < n; i++) sum += x[i] * x[i - lag] >> 4;
        r[lag] = sum;
    }
}
KERNEL void horner(int n, int degree, const float *c, const float *x, float *y) {
    for (int i = 0; i < n; i++) {
        float value = c[degree];
        for (int k = degree - 1; k >= 0; k--) value = value * x[i] + c[k];
        y[i] = value;
    }
}

void setup(void) {
    uint32_t s = 25;
    for (int i = 0; i < n; i++) samples[i] = (int)(next(&s) & 4095) - 2048, points[i] = unit(&s);
    for (int k = 0; k <= degree; k++) coefficients[k] = unit(&s);
}
void run(void) {
    correlate(n, lags, samples, sums);
    horner(n, degree, coefficients, points, values);
}
uint64_t check(void) { return hash(sums, sizeof sums) ^ hash(values, sizeof values); }
