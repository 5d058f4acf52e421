/* SipHash rounds and a bitwise CRC-16. */
#include "../speed/bench.h"

uint64_t words[160], results[2];
#define ROL(x, n) ((x) << (n) | (x) >> (64 - (n)))

KERNEL uint64_t sip(const uint64_t *m, int n) {
    uint64_t a = 0x736f6d6570736575, b = 0x646f72616e646f6d, c = 0x6c7967656e657261, d = 0x7465646279746573;
    for (int i = 0; i < n; i++) {
        d ^= m[i];
        for (int r = 0; r < 2; r++) {
            a += b, b = ROL(b, 13), b ^= a, a = ROL(a, 32);
            c += d, d = ROL(d, 16), d ^= c;
            a += d, d = ROL(d, 21), d ^= a;
            c += b, b = ROL(b, 17), b ^= c, c = ROL(c, 32);
        }
        a ^= m[i];
    }
    return a ^ b ^ c ^ d;
}
KERNEL uint16_t crc16(const uint8_t *p, size_t n) {
    uint16_t crc = 0xFFFF;
    while (n--) {
        crc ^= *p++ << 8;
        for (int i = 0; i < 8; i++) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
    }
    return crc;
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < 160; i++) words[i] = next(&s) * 0x100000001ull;
}
void run(void) { results[0] = sip(words, 160), results[1] = crc16((uint8_t *)words, 250); }
uint64_t check(void) { return hash(results, sizeof results); }
