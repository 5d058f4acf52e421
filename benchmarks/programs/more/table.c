/* A chained hash table of strings: insertion and lookup. */
#include "../speed/bench.h"

typedef struct Entry { struct Entry *next; const char *key; int length, count; } Entry;
char text[1800];
Entry pool[64], *buckets[16];
int used;

KERNEL void full(void) { used = 0; }
static int same(const char *a, const char *b, int n) {
    for (int i = 0; i < n; i++)
        if (a[i] != b[i]) return 0;
    return 1;
}
KERNEL void tally(const char *p) {
    while (*p) {
        while (*p && (*p < 'a' || *p > 'z')) p++;
        const char *start = p;
        unsigned h = 0;
        while (*p >= 'a' && *p <= 'z') h = h * 31 + *p++;
        int length = p - start;
        if (!length) break;
        Entry *e = buckets[h & 15];
        while (e && !(e->length == length && same(e->key, start, length))) e = e->next;
        if (!e) {
            if (used == 64) full();
            e = &pool[used++];
            *e = (Entry){buckets[h & 15], start, length, 0};
            buckets[h & 15] = e;
        }
        e->count++;
    }
}

void setup(void) { prose(text, sizeof text, 9); }
void run(void) { tally(text); }
uint64_t check(void) {
    uint64_t h = used;
    for (int i = 0; i < used; i++) h = h * 33 + pool[i].count;
    return h;
}
