/* Three small loops that leave an in-order core waiting. */
#define KERNEL __attribute__((noinline))

/* The arrays may overlap, so each store holds back the next loads. */
KERNEL void scale_add(int n, double a, const double *x, double *y) {
    for (int i = 0; i < n; i++) y[i] += a * x[i];
}

/* Each sum is one long chain, and may not be reordered. */
KERNEL void matrix_vector(int n, const double *a, const double *x, double *y) {
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++) sum += a[i * n + j] * x[j];
        y[i] = sum;
    }
}

/* Each element is loaded three times. */
KERNEL void smooth(int n, const double *x, double *y) {
    for (int i = 1; i < n - 1; i++) y[i] = (x[i - 1] + x[i] + x[i + 1]) * 0.25;
}

int n = 24;
double a[24 * 24], b[24 * 24], y[24];

void setup(void) {
    for (int i = 0; i < n * n; i++) a[i] = i % 7 - 2.5;
}

double run(void) {
    smooth(n * n, a, b);
    scale_add(n * n, 0.5, a, b);
    matrix_vector(n, b, a, y);
    return y[n / 2];
}
