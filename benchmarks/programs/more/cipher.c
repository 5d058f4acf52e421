/* RC4 and XTEA: table swaps, and a long chain of 32-bit operations. */
#include "../speed/bench.h"

int size = 600;
_Alignas(8) unsigned char box[256], data[600];
uint32_t key[4] = {1, 22, 333, 4444}, words[32];

KERNEL void rc4(unsigned char *box, unsigned char *data, int size) {
    unsigned char i = 0, j = 0;
    for (int n = 0; n < size; n++) {
        i++;
        j += box[i];
        unsigned char t = box[i];
        box[i] = box[j], box[j] = t;
        data[n] ^= box[(box[i] + box[j]) & 255];
    }
}
KERNEL void xtea(uint32_t *v, int blocks, const uint32_t *key) {
    for (int b = 0; b < blocks; b++, v += 2) {
        uint32_t x = v[0], y = v[1], sum = 0;
        for (int round = 0; round < 32; round++) {
            x += ((y << 4 ^ y >> 5) + y) ^ (sum + key[sum & 3]);
            sum += 0x9E3779B9;
            y += ((x << 4 ^ x >> 5) + x) ^ (sum + key[sum >> 11 & 3]);
        }
        v[0] = x, v[1] = y;
    }
}

void setup(void) {
    for (int i = 0; i < 256; i++) box[i] = i * 37 + 11;
}
void run(void) { rc4(box, data, size), xtea(words, 16, key); }
uint64_t check(void) { return hash(data, sizeof data) + hash(words, sizeof words); }
