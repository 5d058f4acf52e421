/* Particles in a structure of pointers, which bounce and are marked. */
#include "../speed/bench.h"

enum { N = 200 };
typedef struct { float *x, *v; unsigned char *hit; int count; float dt, wall; } System;
float x[N], v[N];
unsigned char hit[N];
System box = {x, v, hit, N, 0.05f, 1};

KERNEL void advance(System *s) {
    for (int i = 0; i < s->count; i++) {
        s->v[i] -= 9.8f * s->dt * 0.01f;
        s->x[i] += s->v[i] * s->dt;
        if (s->x[i] > s->wall || s->x[i] < -s->wall) s->v[i] = -s->v[i], s->hit[i]++;
    }
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < N; i++) x[i] = unit(&s), v[i] = unit(&s);
}
void run(void) {
    for (int t = 0; t < 4; t++) advance(&box);
}
uint64_t check(void) { return hash(x, sizeof x) + hit[3] + hit[77]; }
