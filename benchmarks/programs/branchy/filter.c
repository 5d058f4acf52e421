/* Counted loops with a branch in the body: selection, extremes, a sieve and a guarded histogram. */
#include "../speed/bench.h"

int n = 600, samples[600], chosen[600], bins[32], outliers, results[4];
char composite[1500];

KERNEL int choose(const int *in, int n, int bound, int *out) {
    int used = 0;
    for (int i = 0; i < n; i++)
        if (in[i] > bound) out[used++] = in[i];
    return used;
}
KERNEL int largest(const int *in, int n) {
    int best = 0;
    for (int i = 1; i < n; i++)
        if (in[i] > in[best]) best = i;
    return best;
}
KERNEL int find(const int *in, int n, int key) {
    for (int i = 0; i < n; i++)
        if (in[i] == key) return i;
    return -1;
}
KERNEL void outlier(int value) { outliers += value; }
KERNEL void histogram(const int *in, int n) {
    for (int i = 0; i < n; i++) {
        if (in[i] >= 1000) outlier(in[i]);
        else bins[in[i] >> 5]++;
    }
}
KERNEL int sieve(int n) {
    int primes = 0;
    for (int i = 2; i < n; i++) {
        if (composite[i]) continue;
        primes++;
        for (int j = i * i; j < n; j += i) composite[j] = 1;
    }
    return primes;
}

void setup(void) {
    uint32_t s = 44;
    for (int i = 0; i < n; i++) samples[i] = next(&s) & 1023;
}
void run(void) {
    results[0] = choose(samples, n, 900, chosen), results[1] = largest(samples, n);
    results[2] = find(samples, n, -1), results[3] = sieve(sizeof composite);
    histogram(samples, n);
}
uint64_t check(void) { return hash(results, sizeof results) ^ hash(bins, sizeof bins) ^ outliers; }
