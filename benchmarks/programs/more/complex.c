/* Products of arrays of complex numbers, then an adaptive filter. */
#include "../speed/bench.h"

typedef struct { float re, im; } Complex;
int n = 200, taps = 16;
Complex a[200], b[200], c[200];
float signal[216], weights[16];

KERNEL void multiply(int n, const Complex *a, const Complex *b, Complex *c) {
    for (int i = 0; i < n; i++) {
        c[i].re = a[i].re * b[i].re - a[i].im * b[i].im;
        c[i].im = a[i].re * b[i].im + a[i].im * b[i].re;
    }
}
KERNEL void adapt(int n, int taps, const float *x, float *w) {
    for (int i = 0; i < n; i++) {
        float y = 0;
        for (int k = 0; k < taps; k++) y += w[k] * x[i + k];
        float error = 0.01f * (x[i + taps] - y);
        for (int k = 0; k < taps; k++) w[k] += error * x[i + k];
    }
}

void setup(void) {
    uint32_t s = 49;
    for (int i = 0; i < n; i++) a[i] = (Complex){unit(&s), unit(&s)}, b[i] = (Complex){unit(&s), unit(&s)}, signal[i] = unit(&s);
}
void run(void) { multiply(n, a, b, c), adapt(n / 3, taps, signal, weights); }
uint64_t check(void) { return hash(c, sizeof c) + hash(weights, sizeof weights); }
