/* An 8 by 8 integer transform by a table of cosines, then quantisation. */
#include "../speed/bench.h"

int blocks = 3;
int in[3][64], out[3][64], cosines[8][8], quantum[64];

KERNEL void transform(const int *in, int *out) {
    int rows[64];
    for (int i = 0; i < 8; i++)
        for (int u = 0; u < 8; u++) {
            int sum = 0;
            for (int x = 0; x < 8; x++) sum += in[i * 8 + x] * cosines[u][x];
            rows[u * 8 + i] = (sum + 128) >> 8;
        }
    for (int u = 0; u < 8; u++)
        for (int v = 0; v < 8; v++) {
            int sum = 0;
            for (int y = 0; y < 8; y++) sum += rows[u * 8 + y] * cosines[v][y];
            out[v * 8 + u] = ((sum + 128) >> 8) / quantum[v * 8 + u];
        }
}

void setup(void) {
    uint32_t s = 42;
    for (int i = 0; i < 64; i++) cosines[i / 8][i % 8] = next(&s) % 256 - 128, quantum[i] = i + 3;
    for (int i = 0; i < 192; i++) in[i / 64][i % 64] = next(&s) % 256;
}
void run(void) {
    for (int b = 0; b < blocks; b++) transform(in[b], out[b]);
}
uint64_t check(void) { return hash(out, sizeof out); }
