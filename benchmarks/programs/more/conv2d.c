/* A 3 by 3 convolution of an image of bytes, with weights from memory and a clamp. */
#include "../speed/bench.h"

int width = 42, height = 30;
short weights[9] = {1, 2, 1, 2, -3, 2, 1, 2, 1};
unsigned char image[42 * 30], blurred[42 * 30];

KERNEL void convolve(int width, int height, const unsigned char *in, const short *k, unsigned char *out) {
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            int sum = 0;
            for (int j = 0; j < 3; j++)
                for (int i = 0; i < 3; i++) sum += k[j * 3 + i] * in[(y + j - 1) * width + x + i - 1];
            sum >>= 3;
            out[y * width + x] = sum < 0 ? 0 : sum > 255 ? 255 : sum;
        }
}

void setup(void) {
    uint32_t s = 21;
    for (int i = 0; i < width * height; i++) image[i] = next(&s);
}
void run(void) { convolve(width, height, image, weights, blurred); }
uint64_t check(void) { return hash(blurred, sizeof blurred); }
