/* A state machine that splits text into fields, and a chained hash table of its words. */
#include "../speed/bench.h"

typedef struct Entry { struct Entry *next; const char *word; int length, count; } Entry;
enum { START, WORD, NUMBER, COMMA };
char text[1200];
Entry entries[64], *buckets[16];
int used;
long totals[4];

KERNEL void classify(const char *s, long *totals) {
    int state = START;
    long value = 0;
    for (int c; (c = *s++);) {
        switch (state) {
        case START:
            if (c >= 'a') state = WORD;
            else if (c >= '0') state = NUMBER, value = c - '0';
            break;
        case WORD:
            if (c < 'a') totals[WORD]++, state = c == ',' ? COMMA : START;
            break;
        case NUMBER:
            if (c >= '0') value = value * 10 + c - '0';
            else totals[NUMBER] += value, state = START;
            break;
        case COMMA: totals[COMMA]++, state = START; break;
        }
    }
}
KERNEL void intern(const char *s) {
    while (*s) {
        int length = 0;
        unsigned h = 0;
        while (s[length] > ',') h = h * 33 + s[length++];
        Entry *e = buckets[h & 15];
        for (; e; e = e->next) {
            if (e->length != length) continue;
            int k = 0;
            while (k < length && e->word[k] == s[k]) k++;
            if (k == length) break;
        }
        if (!e) e = &entries[used++], *e = (Entry){buckets[h & 15], s, length, 0}, buckets[h & 15] = e;
        e->count++;
        s += length + 1;
    }
}

void setup(void) { prose(text, sizeof text, 45); }
void run(void) { classify(text, totals), intern(text); }
uint64_t check(void) { return hash(totals, sizeof totals) + used + entries[1].count; }
