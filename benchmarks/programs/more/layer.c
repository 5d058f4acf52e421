/* A layer of a network in bytes, and one in floats with a rectifier. */
#include "../speed/bench.h"

enum { IN = 48, OUT = 32 };
signed char weights[OUT * IN], input[IN], output[OUT];
float w[OUT * IN], x[IN], y[OUT], bias[OUT];

KERNEL void quantised(const signed char *w, const signed char *x, signed char *y, int in, int out) {
    for (int o = 0; o < out; o++) {
        int sum = 0;
        for (int i = 0; i < in; i++) sum += w[o * in + i] * x[i];
        sum >>= 8;
        y[o] = sum > 127 ? 127 : sum < -128 ? -128 : sum;
    }
}
KERNEL void dense(const float *w, const float *x, const float *b, float *y, int in, int out) {
    for (int o = 0; o < out; o++) {
        float sum = b[o];
        for (int i = 0; i < in; i++) sum += w[o * in + i] * x[i];
        y[o] = sum > 0 ? sum : 0;
    }
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < OUT * IN; i++) weights[i] = next(&s), w[i] = unit(&s);
    for (int i = 0; i < IN; i++) input[i] = next(&s), x[i] = unit(&s);
}
void run(void) { quantised(weights, input, output, IN, OUT), dense(w, x, bias, y, IN, OUT); }
uint64_t check(void) { return hash(y, sizeof y) + output[3] + output[17] * 256; }
