/* A polynomial at many points, and a dot product. */
#include "../speed/bench.h"

int points = 120, degree = 11;
double c[12], x[120], y[120], total;

KERNEL void evaluate(int points, int degree, const double *c, const double *x, double *y) {
    for (int i = 0; i < points; i++) {
        double v = c[degree];
        for (int k = degree - 1; k >= 0; k--) v = v * x[i] + c[k];
        y[i] = v;
    }
}
KERNEL double dot(int n, const double *x, const double *y) {
    double sum = 0;
    while (n-- > 0) sum += *x++ * *y++;
    return sum;
}

void setup(void) {
    uint32_t s = 36;
    for (int i = 0; i < points; i++) x[i] = unit(&s), c[i % 12] = unit(&s);
}
void run(void) { evaluate(points, degree, c, x, y), total = dot(points, x, y); }
uint64_t check(void) { return hash(y, sizeof y) + hash(&total, 8); }
