/* A convolutional decoder's add, compare and select. */
#include "../speed/bench.h"

enum { STATES = 16, STEPS = 60 };
int metric[2][STATES], cost[STEPS][4];
unsigned char from[STEPS][STATES];

KERNEL void decode(int steps) {
    for (int t = 0; t < steps; t++) {
        const int *old = metric[t & 1];
        int *fresh = metric[~t & 1];
        for (int s = 0; s < STATES; s++) {
            int a = old[s >> 1] + cost[t][s & 3], b = old[(s >> 1) + STATES / 2] + cost[t][~s & 3];
            fresh[s] = a < b ? a : b;
            from[t][s] = a >= b;
        }
    }
}

void setup(void) {
    uint32_t s = 5;
    for (int t = 0; t < STEPS; t++)
        for (int i = 0; i < 4; i++) cost[t][i] = next(&s) & 15;
}
void run(void) { decode(STEPS); }
uint64_t check(void) { return hash(metric, sizeof metric) + hash(from, sizeof from); }
