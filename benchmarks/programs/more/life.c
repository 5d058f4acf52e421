/* The game of life on a grid of bytes, and a median of three. */
#include "../speed/bench.h"

enum { N = 26 };
unsigned char cells[2][N][N];
short samples[600], smooth[600];

KERNEL void generation(unsigned char now[N][N], unsigned char then[N][N]) {
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++) {
            int around = -now[i][j];
            for (int a = -1; a <= 1; a++)
                for (int b = -1; b <= 1; b++) around += now[i + a][j + b];
            then[i][j] = around == 3 || (around == 2 && now[i][j]);
        }
}
KERNEL void median(const short *x, short *y, int n) {
    for (int i = 1; i < n - 1; i++) {
        short a = x[i - 1], b = x[i], c = x[i + 1];
        y[i] = a < b ? (b < c ? b : a < c ? c : a) : (a < c ? a : b < c ? c : b);
    }
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) cells[0][i][j] = next(&s) & 1;
    for (int i = 0; i < 600; i++) samples[i] = next(&s);
}
void run(void) { generation(cells[0], cells[1]), generation(cells[1], cells[0]), median(samples, smooth, 600); }
uint64_t check(void) { return hash(cells, sizeof cells) + hash(smooth, sizeof smooth); }
