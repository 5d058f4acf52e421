/* Decodes a prefix code from a bit reader that lives in a structure, and validates UTF-8. */
#include "../speed/bench.h"

typedef struct { const uint8_t *at, *end; uint32_t bits; int count, overruns; } Reader;
uint8_t input[300], encoded[1200];
uint16_t symbols[2400];
int16_t tree[8][2] = {{-1, 1}, {2, 3}, {-2, -3}, {4, -4}, {5, -5}, {-6, 6}, {-7, 7}, {-8, -9}};
long results[2];

KERNEL void overrun(Reader *r) { r->overruns++, r->bits = 0; }
static int bit(Reader *r) {
    if (!r->count) {
        if (r->at == r->end) overrun(r);
        else r->bits = *r->at++;
        r->count = 8;
    }
    int b = r->bits & 1;
    r->bits >>= 1, r->count--;
    return b;
}
KERNEL int decode(Reader *r, uint16_t *out) {
    int used = 0;
    while (!r->overruns) {
        int node = 0;
        do node = tree[node][bit(r)];
        while (node > 0);
        out[used++] = -node;
    }
    return used;
}
KERNEL long code_points(const uint8_t *s, int size) {
    long sum = 0;
    for (int i = 0; i < size;) {
        uint32_t c = s[i++];
        if (c >= 0x80) {
            int more = c >= 0xf0 ? 3 : c >= 0xe0 ? 2 : 1;
            if (c < 0xc2 || i + more > size) return -1;
            for (c &= 0x3f >> more; more--; c = c << 6 | (s[i++] & 0x3f))
                if ((s[i] & 0xc0) != 0x80) return -1;
        }
        sum += c;
    }
    return sum;
}

void setup(void) {
    uint32_t s = 46;
    for (int i = 0; i < 300; i++) input[i] = next(&s);
    for (int i = 0; i < 1198;) {
        if (next(&s) & 15) encoded[i++] = 'a' + (s >> 8 & 15);
        else encoded[i++] = 0xc3, encoded[i++] = 0x80 | (s >> 8 & 63);
    }
}
void run(void) {
    results[0] = decode(&(Reader){input, input + sizeof input}, symbols);
    results[1] = code_points(encoded, sizeof encoded);
}
uint64_t check(void) { return hash(results, sizeof results) ^ hash(symbols, 2 * results[0]); }
