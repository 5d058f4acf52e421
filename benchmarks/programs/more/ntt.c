/* A number-theoretic transform with bit reversal. */
#include "../speed/bench.h"

enum { N = 128, P = 12289 };
unsigned a[N], roots[N];

KERNEL void transform(unsigned *a, int n, const unsigned *roots) {
    for (int i = 1, j = 0; i < n; i++) {
        int bit = n >> 1;
        for (; j & bit; bit >>= 1) j ^= bit;
        j ^= bit;
        if (i < j) { unsigned t = a[i]; a[i] = a[j], a[j] = t; }
    }
    for (int len = 2; len <= n; len <<= 1)
        for (int i = 0; i < n; i += len)
            for (int j = 0; j < len / 2; j++) {
                unsigned u = a[i + j], v = a[i + j + len / 2] * roots[n / len * j] % P;
                a[i + j] = u + v >= P ? u + v - P : u + v;
                a[i + j + len / 2] = u >= v ? u - v : u + P - v;
            }
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < N; i++) a[i] = next(&s) % P, roots[i] = next(&s) % P;
}
void run(void) { transform(a, N, roots); }
uint64_t check(void) { return hash(a, sizeof a); }
