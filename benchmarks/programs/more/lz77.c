/* LZ77 matching through a hash of three bytes. */
#include "../speed/bench.h"

unsigned char text[1400], packed[2800];
short head[256];
int size;

KERNEL int pack(const unsigned char *in, int n, unsigned char *out) {
    int used = 0;
    for (int i = 0; i < 256; i++) head[i] = -1;
    for (int i = 0; i < n - 3;) {
        unsigned h = (in[i] * 33 * 33 + in[i + 1] * 33 + in[i + 2]) & 255;
        int from = head[h], length = 0;
        head[h] = i;
        if (from >= 0 && i - from < 256)
            while (length < 18 && i + length < n && in[from + length] == in[i + length]) length++;
        if (length >= 3) out[used++] = 128 + length, out[used++] = i - from, i += length;
        else out[used++] = in[i++];
    }
    return used;
}

void setup(void) { prose((char *)text, sizeof text, 9); }
void run(void) { size = pack(text, sizeof text, packed); }
uint64_t check(void) { return hash(packed, size); }
