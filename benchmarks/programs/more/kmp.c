/* Knuth-Morris-Pratt and Horspool searches. */
#include "../speed/bench.h"

char text[2400];
int table[32], skip[256], found[2];

KERNEL int kmp(const char *t, int n, const char *p, int m) {
    table[0] = 0;
    for (int i = 1, k = 0; i < m; i++) {
        while (k > 0 && p[i] != p[k]) k = table[k - 1];
        if (p[i] == p[k]) k++;
        table[i] = k;
    }
    int count = 0;
    for (int i = 0, k = 0; i < n; i++) {
        while (k > 0 && t[i] != p[k]) k = table[k - 1];
        if (t[i] == p[k]) k++;
        if (k == m) count++, k = table[k - 1];
    }
    return count;
}
KERNEL int horspool(const unsigned char *t, int n, const unsigned char *p, int m) {
    for (int i = 0; i < 256; i++) skip[i] = m;
    for (int i = 0; i < m - 1; i++) skip[p[i]] = m - 1 - i;
    int count = 0;
    for (int i = 0; i <= n - m; i += skip[t[i + m - 1]]) {
        int j = m - 1;
        while (j >= 0 && t[i + j] == p[j]) j--;
        count += j < 0;
    }
    return count;
}

void setup(void) { prose(text, sizeof text, 3); }
void run(void) {
    found[0] = kmp(text, sizeof text, "the trace", 9);
    found[1] = horspool((unsigned char *)text, sizeof text, (const unsigned char *)"block", 5);
}
uint64_t check(void) { return hash(found, sizeof found); }
