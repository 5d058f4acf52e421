/* Edit distance by dynamic programming, and a histogram of bytes. */
#include "../speed/bench.h"

int length = 36;
char left[48], right[48], text[1000];
int row[49], counts[256], result;

KERNEL int edit_distance(int m, const char *a, int n, const char *b, int *row) {
    for (int j = 0; j <= n; j++) row[j] = j;
    for (int i = 1; i <= m; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= n; j++) {
            int best = diagonal + (a[i - 1] != b[j - 1]);
            if (row[j] + 1 < best) best = row[j] + 1;
            if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
            diagonal = row[j], row[j] = best;
        }
    }
    return row[n];
}
KERNEL void histogram(const unsigned char *bytes, int size, int *counts) {
    for (int i = 0; i < size; i++) counts[bytes[i]]++;
}

void setup(void) { prose(left, sizeof left, 30), prose(right, sizeof right, 31), prose(text, sizeof text, 32); }
void run(void) {
    result = edit_distance(length, left, length, right, row);
    histogram((unsigned char *)text, sizeof text, counts);
}
uint64_t check(void) { return hash(counts, sizeof counts) + result; }
