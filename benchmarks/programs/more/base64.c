/* Base64 text, and a string hash and length of it. */
#include "../speed/bench.h"

int size = 900;
_Alignas(8) unsigned char data[900];
_Alignas(8) char text[1208];
uint64_t result;
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

KERNEL void encode(const unsigned char *in, int size, char *out) {
    for (int i = 0; i + 2 < size; i += 3) {
        uint32_t v = in[i] << 16 | in[i + 1] << 8 | in[i + 2];
        *out++ = digits[v >> 18], *out++ = digits[v >> 12 & 63], *out++ = digits[v >> 6 & 63], *out++ = digits[v & 63];
    }
    *out = 0;
}
KERNEL uint32_t fnv(const char *s) {
    uint32_t h = 2166136261u;
    while (*s) h = (h ^ (unsigned char)*s++) * 16777619;
    return h;
}

void setup(void) {
    uint32_t s = 39;
    for (int i = 0; i < size; i++) data[i] = next(&s);
}
void run(void) { encode(data, size, text), result = fnv(text); }
uint64_t check(void) { return result + hash(text, sizeof text); }
