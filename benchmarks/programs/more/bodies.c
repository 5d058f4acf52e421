/* Forces between particles, held as an array of structures, and the nearest of a few centres. */
#include "../speed/bench.h"

typedef struct { double x, y, z, mass, fx, fy, fz; } Body;
int n = 20, points = 60, centres = 5;
Body bodies[20];
float point[60][4], centre[5][4];
int nearest[60];

KERNEL void springs(int n, Body *b) {
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) {
            double dx = b[j].x - b[i].x, dy = b[j].y - b[i].y, dz = b[j].z - b[i].z;
            double pull = (dx * dx + dy * dy + dz * dz - 1) * b[i].mass * b[j].mass;
            b[i].fx += pull * dx, b[i].fy += pull * dy, b[i].fz += pull * dz;
            b[j].fx -= pull * dx, b[j].fy -= pull * dy, b[j].fz -= pull * dz;
        }
}
KERNEL void assign(int points, int centres, float (*p)[4], float (*c)[4], int *nearest) {
    for (int i = 0; i < points; i++) {
        float best = 1e30f;
        for (int k = 0; k < centres; k++) {
            float sum = 0;
            for (int d = 0; d < 4; d++) sum += (p[i][d] - c[k][d]) * (p[i][d] - c[k][d]);
            if (sum < best) best = sum, nearest[i] = k;
        }
    }
}

void setup(void) {
    uint32_t s = 33;
    for (int i = 0; i < n; i++) bodies[i].x = unit(&s), bodies[i].y = unit(&s), bodies[i].z = unit(&s), bodies[i].mass = 1 + i;
    for (int d = 0; d < 4; d++) {
        for (int i = 0; i < points; i++) point[i][d] = unit(&s);
        for (int k = 0; k < centres; k++) centre[k][d] = unit(&s);
    }
}
void run(void) { springs(n, bodies), assign(points, centres, point, centre, nearest); }
uint64_t check(void) { return hash(bodies, sizeof bodies) ^ hash(nearest, sizeof nearest); }
