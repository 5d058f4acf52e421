/* Alpha blending and a conversion of colours, on bytes. */
#include "../speed/bench.h"

enum { N = 500 };
unsigned char over[4 * N], under[4 * N], grey[N];

KERNEL void blend(unsigned char *to, const unsigned char *from, int n) {
    for (int i = 0; i < n; i++) {
        int a = from[4 * i + 3];
        for (int c = 0; c < 3; c++) to[4 * i + c] = (from[4 * i + c] * a + to[4 * i + c] * (255 - a) + 127) >> 8;
    }
}
KERNEL void luma(const unsigned char *p, unsigned char *y, int n) {
    for (int i = 0; i < n; i++, p += 4) y[i] = (77 * p[0] + 150 * p[1] + 29 * p[2] + 128) >> 8;
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < 4 * N; i++) over[i] = next(&s), under[i] = next(&s);
}
void run(void) { blend(under, over, N), luma(under, grey, N); }
uint64_t check(void) { return hash(grey, N); }
