/* Edge strength and a histogram of a byte image. */
#include "../speed/bench.h"

int width = 36, height = 28;
_Alignas(8) unsigned char image[36 * 28], edges[36 * 28];
int counts[256];

KERNEL void sobel(int w, int h, const unsigned char *in, unsigned char *out) {
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            const unsigned char *p = in + y * w + x;
            int gx = p[1 - w] - p[-1 - w] + 2 * (p[1] - p[-1]) + p[w + 1] - p[w - 1];
            int gy = p[w - 1] + 2 * p[w] + p[w + 1] - p[-w - 1] - 2 * p[-w] - p[1 - w];
            int g = (gx < 0 ? -gx : gx) + (gy < 0 ? -gy : gy);
            out[y * w + x] = g > 255 ? 255 : g;
        }
}
KERNEL void histogram(const unsigned char *in, int size, int *counts) {
    for (int i = 0; i < size; i++) counts[in[i]]++;
}

void setup(void) {
    uint32_t s = 37;
    for (int i = 0; i < width * height; i++) image[i] = i % width * 3 + next(&s) % 40;
}
void run(void) { sobel(width, height, image, edges), histogram(edges, width * height, counts); }
uint64_t check(void) { return hash(edges, sizeof edges) + hash(counts, sizeof counts); }
