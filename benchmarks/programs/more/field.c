/* A finite-difference time step over three fields, and a tridiagonal solve. */
#include "../speed/bench.h"

int nx = 18, ny = 20;
double ex[18 * 20], ey[18 * 20], hz[18 * 20], upper[100], rhs[100];

KERNEL void step(int nx, int ny, double ex[nx][ny], double ey[nx][ny], double hz[nx][ny]) {
    for (int i = 1; i < nx; i++)
        for (int j = 0; j < ny; j++) ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
    for (int i = 0; i < nx; i++)
        for (int j = 1; j < ny; j++) ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]);
    for (int i = 0; i < nx - 1; i++)
        for (int j = 0; j < ny - 1; j++) hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
}
KERNEL void back_substitute(int n, const double *upper, double *x) {
    for (int i = n - 2; i >= 0; i--) x[i] -= upper[i] * x[i + 1];
}

void setup(void) {
    uint32_t s = 52;
    for (int i = 0; i < nx * ny; i++) hz[i] = unit(&s), upper[i % 100] = unit(&s), rhs[i % 100] = unit(&s);
}
void run(void) { step(nx, ny, (void *)ex, (void *)ey, (void *)hz), back_substitute(5 * ny, upper, rhs); }
uint64_t check(void) { return hash(hz, sizeof hz) + hash(rhs, sizeof rhs); }
