/* The sieve of Eratosthenes, and a knapsack. */
#include "../speed/bench.h"

int limit = 2500, primes, best[201], weight[12], value[12];
char composite[2501];

KERNEL int sieve(char *flags, int limit) {
    int count = 0;
    for (int i = 2; i <= limit; i++)
        if (!flags[i]) {
            count++;
            for (int j = 2 * i; j <= limit; j += i) flags[j] = 1;
        }
    return count;
}
KERNEL void knapsack(int items, int room, const int *weight, const int *value, int *best) {
    for (int i = 0; i < items; i++)
        for (int w = room; w >= weight[i]; w--)
            if (best[w - weight[i]] + value[i] > best[w]) best[w] = best[w - weight[i]] + value[i];
}

void setup(void) {
    uint32_t s = 41;
    for (int i = 0; i < 12; i++) weight[i] = next(&s) % 30 + 5, value[i] = next(&s) % 90;
}
void run(void) { primes = sieve(composite, limit), knapsack(12, 200, weight, value, best); }
uint64_t check(void) { return primes + hash(best, sizeof best); }
