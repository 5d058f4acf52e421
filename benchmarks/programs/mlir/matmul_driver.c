/* Times the product of matmul.mlir, whose static memrefs are bare pointers. */
#include "bench.h"

void matmul(double *a, double *b, double *c);

static double a[64], b[64], c[64];

void setup(void) {
    uint32_t seed = 1;
    for (int i = 0; i < 64; i++) a[i] = next(&seed) % 19, b[i] = next(&seed) % 23;
}

void run(void) { matmul(a, b, c); }

/* The elements are small integers, so fusing a multiply with an add cannot change them. */
uint64_t check(void) {
    uint64_t hash = 0;
    for (int i = 0; i < 64; i++) hash = hash * 31 + (uint64_t)c[i];
    return hash;
}
