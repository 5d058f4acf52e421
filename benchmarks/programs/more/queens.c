/* The n-queens search, and the Mandelbrot iteration. */
#include "../speed/bench.h"

int n = 6, placed[8], solutions, escapes[12 * 12];

static int is_safe(int row, int column) {
    for (int r = 0; r < row; r++)
        if (placed[r] == column || placed[r] - r == column - row || placed[r] + r == column + row) return 0;
    return 1;
}
KERNEL int place(int row, int n) {
    if (row == n) return 1;
    int count = 0;
    for (int column = 0; column < n; column++)
        if (is_safe(row, column)) placed[row] = column, count += place(row + 1, n);
    return count;
}
KERNEL void mandelbrot(int size, int limit, int *out) {
    for (int y = 0; y < size; y++)
        for (int x = 0; x < size; x++) {
            double cr = x * 0.2 - 1.8, ci = y * 0.2 - 1.1, r = 0, i = 0;
            int count = 0;
            for (; count < limit && r * r + i * i < 4; count++) {
                double t = r * r - i * i + cr;
                i = 2 * r * i + ci, r = t;
            }
            *out++ = count;
        }
}

void setup(void) {}
void run(void) { solutions = place(0, n), mandelbrot(2 * n, 10, escapes); }
uint64_t check(void) { return solutions + hash(escapes, sizeof escapes); }
