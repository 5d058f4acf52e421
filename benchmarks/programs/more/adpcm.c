/* An ADPCM encoder: a recurrence through short, unpredictable branches. */
#include "../speed/bench.h"

int size = 500;
_Alignas(8) int16_t in[500];
_Alignas(8) unsigned char out[500];
int steps[89];
static const int moves[8] = {-1, -1, -1, -1, 2, 4, 6, 8};

KERNEL void encode(const int16_t *in, unsigned char *out, int size) {
    int predicted = 0, index = 0;
    for (; size > 0; size--) {
        int step = steps[index], diff = *in++ - predicted, sign = diff < 0 ? 8 : 0, code = 0, change = step >> 3;
        if (sign) diff = -diff;
        if (diff >= step) code = 4, diff -= step, change += step;
        step >>= 1;
        if (diff >= step) code |= 2, diff -= step, change += step;
        step >>= 1;
        if (diff >= step) code |= 1, change += step;
        predicted += sign ? -change : change;
        if (predicted > 32767) predicted = 32767;
        else if (predicted < -32768) predicted = -32768;
        index += moves[code];
        if (index < 0) index = 0;
        if (index > 88) index = 88;
        *out++ = code | sign;
    }
}

void setup(void) {
    uint32_t s = 38;
    for (int i = 0, step = 7; i < 89; i++, step += step / 10 + 1) steps[i] = step > 32767 ? 32767 : step;
    for (int i = 0; i < size; i++) in[i] = (i % 50 - 25) * 300 + next(&s) % 2000;
}
void run(void) { encode(in, out, size); }
uint64_t check(void) { return hash(out, sizeof out); }
