/* Three hashes: rounds in the shape of SHA-256, FNV-1a, and Adler-32. */
#include "../speed/bench.h"

int size = 768;
uint32_t words[192], constants[64], state[10];

static uint32_t rotate(uint32_t x, int n) { return x >> n | x << (32 - n); }

KERNEL void compress(uint32_t *state, const uint32_t *block) {
    uint32_t w[64];
    for (int i = 0; i < 16; i++) w[i] = block[i];
    for (int i = 16; i < 64; i++) {
        uint32_t p = w[i - 15], q = w[i - 2];
        w[i] = w[i - 16] + (rotate(p, 7) ^ rotate(p, 18) ^ p >> 3) + w[i - 7] + (rotate(q, 17) ^ rotate(q, 19) ^ q >> 10);
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (int i = 0; i < 64; i++) {
        uint32_t t = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) + constants[i] + w[i];
        uint32_t u = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t, d = c, c = b, b = a, a = t + u;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}
KERNEL uint32_t fnv(const unsigned char *bytes, int size) {
    uint32_t h = 2166136261u;
    for (int i = 0; i < size; i++) h = (h ^ bytes[i]) * 16777619u;
    return h;
}
KERNEL uint32_t adler(const unsigned char *bytes, int size) {
    uint32_t a = 1, b = 0;
    while (size--) a += *bytes++, b += a;
    return b % 65521 << 16 | a % 65521;
}

void setup(void) {
    uint32_t s = 26;
    for (int i = 0; i < 192; i++) words[i] = next(&s);
    for (int i = 0; i < 64; i++) constants[i] = next(&s);
}
void run(void) {
    for (int i = 0; i < 3; i++) compress(state, words + 16 * i);
    state[8] = fnv((unsigned char *)words, size);
    state[9] = adler((unsigned char *)words, size);
}
uint64_t check(void) { return hash(state, sizeof state); }
