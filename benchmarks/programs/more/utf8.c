/* Decoding UTF-8 with validation, and parsing numbers. */
#include "../speed/bench.h"

unsigned char text[1500];
unsigned points[1500];
long count, sum, errors;

KERNEL void invalid(int at) { errors += at; }
KERNEL int decode(const unsigned char *s, int n, unsigned *out) {
    int used = 0;
    for (int i = 0; i < n;) {
        unsigned c = s[i++];
        if (c >= 0x80) {
            int more = c >= 0xF0 ? 3 : c >= 0xE0 ? 2 : c >= 0xC0;
            if (!more || i + more > n) { invalid(i); continue; }
            for (c &= 0x3F >> more; more--; i++) c = c << 6 | (s[i] & 0x3F);
        }
        out[used++] = c;
    }
    return used;
}
KERNEL long numbers(const unsigned char *s) {
    long total = 0;
    while (*s) {
        if (*s < '0' || *s > '9') { s++; continue; }
        long v = 0;
        while (*s >= '0' && *s <= '9') v = v * 10 + *s++ - '0';
        total += v;
    }
    return total;
}

void setup(void) {
    prose((char *)text, sizeof text, 9);
    for (int i = 7; i < 1400; i += 23) text[i] = 0xC3, text[i + 1] = 0xA9;
}
void run(void) { count = decode(text, sizeof text, points), sum = numbers(text); }
uint64_t check(void) { return hash(points, 4 * count) + sum + errors; }
