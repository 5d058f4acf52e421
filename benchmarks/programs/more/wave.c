/* The wave equation in single precision: a five-point stencil in one dimension over rotating buffers. */
#include "../speed/bench.h"

int n = 203;
float u[3][203];

KERNEL void step(int n, float c, const float *before, const float *now, float *after) {
    for (int i = 2; i < n - 2; i++) {
        float curve = 16 * (now[i - 1] + now[i + 1]) - (now[i - 2] + now[i + 2]) - 30 * now[i];
        after[i] = 2 * now[i] - before[i] + c * curve;
    }
}

void setup(void) {
    uint32_t s = 24;
    for (int i = 2; i < n - 2; i++) u[0][i] = u[1][i] = unit(&s);
}
void run(void) {
    for (int t = 0; t < 6; t++) step(n, 0.02f, u[t % 3], u[(t + 1) % 3], u[(t + 2) % 3]);
}
uint64_t check(void) { return hash(u, sizeof u); }
