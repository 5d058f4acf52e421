/* A Walsh-Hadamard transform and a lifting wavelet, in place. */
#include "../speed/bench.h"

enum { N = 256 };
int a[N];
float x[N], scratch[N];

KERNEL void hadamard(int *v, int n) {
    for (int h = 1; h < n; h *= 2)
        for (int i = 0; i < n; i += 2 * h)
            for (int j = i; j < i + h; j++) {
                int p = v[j], q = v[j + h];
                v[j] = (p + q) >> 1, v[j + h] = (p - q) >> 1;
            }
}
KERNEL void haar(float *v, float *t, int n) {
    for (; n > 1; n /= 2) {
        for (int i = 0; i < n / 2; i++) {
            t[i] = (v[2 * i] + v[2 * i + 1]) * 0.70710678f;
            t[n / 2 + i] = (v[2 * i] - v[2 * i + 1]) * 0.70710678f;
        }
        for (int i = 0; i < n; i++) v[i] = t[i];
    }
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < N; i++) a[i] = next(&s) >> 8, x[i] = unit(&s);
}
void run(void) { hadamard(a, N), haar(x, scratch, N); }
uint64_t check(void) { return hash(a, sizeof a) + hash(x, sizeof x); }
