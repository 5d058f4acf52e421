/* SHA-1 compression: a rolling schedule and five words of state. */
#include "../speed/bench.h"

uint32_t state[5], block[16 * 6];
#define ROL(x, n) ((x) << (n) | (x) >> (32 - (n)))

KERNEL void compress(uint32_t *h, const uint32_t *m) {
    uint32_t w[80], a = h[0], b = h[1], c = h[2], d = h[3], e = h[4];
    for (int i = 0; i < 16; i++) w[i] = m[i];
    for (int i = 16; i < 80; i++) w[i] = ROL(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
    for (int i = 0; i < 80; i++) {
        uint32_t f, k;
        if (i < 20) f = (b & c) | (~b & d), k = 0x5A827999;
        else if (i < 40) f = b ^ c ^ d, k = 0x6ED9EBA1;
        else if (i < 60) f = (b & c) | (b & d) | (c & d), k = 0x8F1BBCDC;
        else f = b ^ c ^ d, k = 0xCA62C1D6;
        uint32_t t = ROL(a, 5) + f + e + k + w[i];
        e = d, d = c, c = ROL(b, 30), b = a, a = t;
    }
    h[0] += a, h[1] += b, h[2] += c, h[3] += d, h[4] += e;
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < 96; i++) block[i] = next(&s);
}
void run(void) {
    for (int i = 0; i < 6; i++) compress(state, block + 16 * i);
}
uint64_t check(void) { return hash(state, sizeof state); }
