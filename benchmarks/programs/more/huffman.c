/* Variable-length codes written to a bit buffer, and read back through a tree. */
#include "../speed/bench.h"

unsigned char text[700], packed[900], back[700];
unsigned short code[256];
unsigned char bits[256];
short tree[64][2];
int size;

KERNEL int encode(const unsigned char *in, int n, unsigned char *out) {
    unsigned buffer = 0;
    int held = 0, used = 0;
    for (int i = 0; i < n; i++) {
        buffer = buffer << bits[in[i]] | code[in[i]];
        held += bits[in[i]];
        while (held >= 8) out[used++] = buffer >> (held -= 8);
    }
    if (held) out[used++] = buffer << (8 - held);
    return used;
}
KERNEL void decode(const unsigned char *in, unsigned char *out, int n) {
    for (int i = 0, at = 0; i < n; i++) {
        int node = 0;
        do node = tree[node][in[at >> 3] >> (7 - (at & 7)) & 1], at++;
        while (node > 0);
        out[i] = -node;
    }
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < 8; i++) code[i] = (2 << i) - 2, bits[i] = i + 1, tree[i][0] = -i, tree[i][1] = i + 1;
    for (int i = 0; i < 700; i++) text[i] = (next(&s) & 7) * (next(&s) & 7) / 7;
}
void run(void) { size = encode(text, 700, packed), decode(packed, back, 700); }
uint64_t check(void) { return hash(packed, size) + hash(back, 700); }
