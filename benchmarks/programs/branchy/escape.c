/* Escapes text into a buffer that is flushed when full, and run-length codes it. */
#include "../speed/bench.h"

typedef struct { int used, size; uint32_t sum; char data[256]; } Buffer;
char text[1400];
unsigned char runs[2800];
Buffer buffer = {0, 256};
int coded;

KERNEL void flush(Buffer *b) { b->sum = b->sum * 33 + b->data[0] + b->data[b->used - 1], b->used = 0; }
static void put(Buffer *b, char c) {
    if (b->used == b->size) flush(b);
    b->data[b->used++] = c;
}
KERNEL void escape(Buffer *b, const char *s) {
    for (; *s; s++) {
        if (*s == '\n') put(b, '\\'), put(b, 'n');
        else if (*s == ',' || *s == '"') put(b, '\\'), put(b, *s);
        else put(b, *s);
    }
}
KERNEL int run_lengths(const char *in, int size, unsigned char *out) {
    int used = 0;
    for (int i = 0; i < size;) {
        int length = 1;
        while (i + length < size && in[i + length] == in[i] && length < 255) length++;
        if (length > 1) out[used++] = 0, out[used++] = length;
        out[used++] = in[i];
        i += length;
    }
    return used;
}

void setup(void) { prose(text, sizeof text, 43); }
void run(void) {
    escape(&buffer, text);
    coded = run_lengths(text, sizeof text, runs);
}
uint64_t check(void) { return hash(runs, coded) + buffer.sum; }
