/* A seven-point stencil in three dimensions, with run-time sizes. */
#include "../speed/bench.h"

enum { N = 10 };
float u[N * N * N], v[N * N * N];

KERNEL void step(int n, const float *in, float *out, float c0, float c1) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 1; k < n - 1; k++) {
                int at = (i * n + j) * n + k;
                out[at] = c0 * in[at] + c1 * (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] + in[at + n * n]);
            }
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < N * N * N; i++) u[i] = unit(&s);
}
void run(void) { step(N, u, v, 0.4f, 0.1f), step(N, v, u, 0.4f, 0.1f); }
uint64_t check(void) { return hash(u, sizeof u); }
