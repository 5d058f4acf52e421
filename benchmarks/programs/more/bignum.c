/* Schoolbook multiplication and addition of long numbers. */
#include "../speed/bench.h"

int n = 36;
uint32_t a[36], b[36], product[72], sum[72];

KERNEL void multiply(int n, const uint32_t *a, const uint32_t *b, uint32_t *out) {
    for (int i = 0; i < n; i++) {
        uint64_t carry = 0;
        for (int j = 0; j < n; j++) {
            carry += (uint64_t)a[i] * b[j] + out[i + j];
            out[i + j] = carry;
            carry >>= 32;
        }
        out[i + n] = carry;
    }
}
KERNEL void add(size_t n, const uint32_t *a, uint32_t *to) {
    uint64_t carry = 0;
    for (size_t i = 0; i < n; i++) carry += (uint64_t)a[i] + to[i], to[i] = carry, carry >>= 32;
}

void setup(void) {
    uint32_t s = 45;
    for (int i = 0; i < n; i++) a[i] = next(&s), b[i] = next(&s);
}
void run(void) { multiply(n, a, b, product), add(2 * n, product, sum); }
uint64_t check(void) { return hash(sum, sizeof sum); }
