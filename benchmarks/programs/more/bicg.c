/* Two products with one matrix in one loop, summed in memory. */
#include "../speed/bench.h"

int n = 30, m = 34;
double a[30 * 34], s[34], q[30], p[34], r[30];

KERNEL void bicg(int n, int m, const double *a, double *s, double *q, const double *p, const double *r) {
    for (int j = 0; j < m; j++) s[j] = 0;
    for (int i = 0; i < n; i++) {
        q[i] = 0;
        for (int j = 0; j < m; j++) {
            s[j] += r[i] * a[i * m + j];
            q[i] += a[i * m + j] * p[j];
        }
    }
}

void setup(void) {
    uint32_t z = 34;
    for (int i = 0; i < n * m; i++) a[i] = unit(&z);
    for (int i = 0; i < n; i++) r[i] = unit(&z);
    for (int j = 0; j < m; j++) p[j] = unit(&z);
}
void run(void) { bicg(n, m, a, s, q, p, r); }
uint64_t check(void) { return hash(s, sizeof s) ^ hash(q, sizeof q); }
