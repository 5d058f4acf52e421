/* Bottom-up merge sort, one pass of radix sort, and binary searches. */
#include "../speed/bench.h"

int n = 200;
unsigned source[200], items[200], spare[200], found;

KERNEL void merge_pass(int n, int width, const unsigned *in, unsigned *out) {
    for (int low = 0; low < n; low += 2 * width) {
        int middle = low + width < n ? low + width : n, high = middle + width < n ? middle + width : n;
        int i = low, j = middle, k = low;
        while (i < middle && j < high) out[k++] = in[i] <= in[j] ? in[i++] : in[j++];
        while (i < middle) out[k++] = in[i++];
        while (j < high) out[k++] = in[j++];
    }
}
KERNEL void radix_pass(int n, int shift, const unsigned *in, unsigned *out) {
    int starts[17] = {0};
    for (int i = 0; i < n; i++) starts[(in[i] >> shift & 15) + 1]++;
    for (int d = 0; d < 16; d++) starts[d + 1] += starts[d];
    for (int i = 0; i < n; i++) out[starts[in[i] >> shift & 15]++] = in[i];
}
KERNEL int search(int n, const unsigned *sorted, unsigned key) {
    int low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    return low;
}

void setup(void) {
    uint32_t s = 28;
    for (int i = 0; i < n; i++) source[i] = next(&s);
}
void run(void) {
    radix_pass(n, 4, source, items);
    for (int width = 1; width < n; width *= 4) merge_pass(n, width, items, spare), merge_pass(n, 2 * width, spare, items);
    for (int i = 0; i < n; i += 4) found += search(n, items, source[i]);
}
uint64_t check(void) { return hash(items, sizeof items) + found; }
