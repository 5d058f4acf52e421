/* A lattice filter, and a direct-form filter that shifts its delay line. */
#include "../speed/bench.h"

enum { N = 150, ORDER = 8 };
float in[N], out[N], k[ORDER], g[ORDER + 1], line[ORDER];

KERNEL void lattice(const float *x, float *y, int n, const float *k, float *g, int order) {
    for (int t = 0; t < n; t++) {
        float f = x[t];
        for (int i = order - 1; i >= 0; i--) {
            f -= k[i] * g[i];
            g[i + 1] = g[i] + k[i] * f;
        }
        y[t] = g[0] = f;
    }
}
KERNEL void direct(float *y, int n, const float *c, float *line, int order) {
    for (int t = 0; t < n; t++) {
        for (int i = order - 1; i > 0; i--) line[i] = line[i - 1];
        line[0] = y[t];
        float sum = 0;
        for (int i = 0; i < order; i++) sum += c[i] * line[i];
        y[t] = sum;
    }
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < N; i++) in[i] = unit(&s);
    for (int i = 0; i < ORDER; i++) k[i] = unit(&s) * 0.5;
}
void run(void) { lattice(in, out, N, k, g, ORDER), direct(out, N, k, line, ORDER); }
uint64_t check(void) { return hash(out, sizeof out); }
