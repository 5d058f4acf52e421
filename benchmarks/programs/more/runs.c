/* Run-length coding of bytes, there and back. */
#include "../speed/bench.h"

int size = 1400, packed_size;
_Alignas(8) unsigned char data[1400], packed[2800], back[1400];

KERNEL int pack(const unsigned char *in, int size, unsigned char *out) {
    int used = 0;
    for (int i = 0; i < size;) {
        int length = 1;
        while (i + length < size && length < 255 && in[i + length] == in[i]) length++;
        out[used++] = length;
        out[used++] = in[i];
        i += length;
    }
    return used;
}
KERNEL void unpack(const unsigned char *in, int size, unsigned char *out) {
    unsigned char last = 0;
    for (int i = 0; i < size; i += 2)
        for (int k = 0; k < in[i]; k++) *out++ = last += in[i + 1];
}

void setup(void) {
    uint32_t s = 43;
    for (int i = 1; i < size; i++) data[i] = next(&s) % 5 ? data[i - 1] : next(&s);
}
void run(void) { packed_size = pack(data, size, packed), unpack(packed, packed_size, back); }
uint64_t check(void) { return packed_size + hash(back, sizeof back); }
