/* One step of k-means: distances, a minimum, and scattered sums. */
#include "../speed/bench.h"

int n = 90, k = 6, dimensions = 5, member[90];
float points[90 * 5], centres[6 * 5], sums[6 * 5];

KERNEL void assign(int n, int k, int d, const float *points, const float *centres, int *member, float *sums) {
    for (int i = 0; i < n; i++) {
        float least = 1e30f;
        int nearest = 0;
        for (int c = 0; c < k; c++) {
            float distance = 0;
            for (int j = 0; j < d; j++) {
                float gap = points[i * d + j] - centres[c * d + j];
                distance += gap * gap;
            }
            if (distance < least) least = distance, nearest = c;
        }
        member[i] = nearest;
        for (int j = 0; j < d; j++) sums[nearest * d + j] += points[i * d + j];
    }
}

void setup(void) {
    uint32_t s = 46;
    for (int i = 0; i < n * dimensions; i++) points[i] = unit(&s), centres[i % 30] = unit(&s);
}
void run(void) { assign(n, k, dimensions, points, centres, member, sums); }
uint64_t check(void) { return hash(member, sizeof member) + hash(sums, sizeof sums); }
