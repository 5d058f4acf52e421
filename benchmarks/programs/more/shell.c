/* Shell sort, selection of minima, and a transposition. */
#include "../speed/bench.h"

int n = 200, source[200], items[200], matrix[24 * 24];

KERNEL void shell(int *a, int n) {
    for (int gap = n / 2; gap > 0; gap /= 2)
        for (int i = gap; i < n; i++) {
            int v = a[i], j = i;
            for (; j >= gap && a[j - gap] > v; j -= gap) a[j] = a[j - gap];
            a[j] = v;
        }
}
KERNEL void bubble(int *a, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j + 1 < n - i; j++)
            if (a[j] > a[j + 1]) {
                int t = a[j];
                a[j] = a[j + 1], a[j + 1] = t;
            }
}
KERNEL void transpose(int n, int *a) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++) {
            int t = a[i * n + j];
            a[i * n + j] = a[j * n + i], a[j * n + i] = t;
        }
}

void setup(void) {
    uint32_t s = 50;
    for (int i = 0; i < n; i++) matrix[i] = source[i] = next(&s) % 5000;
}
void run(void) {
    for (int i = 0; i < n; i++) items[i] = source[i] + 1;
    bubble(items, 50), shell(items, n), transpose(n / 8 - 1, matrix);
}
uint64_t check(void) { return hash(items, sizeof items) + hash(matrix, sizeof matrix); }
