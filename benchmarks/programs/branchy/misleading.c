/* Written to mislead the static rules: what looks like the error path is taken nearly every time. */
#include "../speed/bench.h"

typedef struct { const int *detail; int code, amount; } Event;
Event events[400];
int details[400], floor_price = 12, rate = 5, missing, refunds, digest;

KERNEL void audit(const Event *event) { digest += event->amount; }
KERNEL void settle(const Event *event, int count) {
    for (; count; count--, event++) {
        if (event->detail) {
            digest ^= *event->detail;
            continue;
        }
        missing++;
        if (event->code >= 0) {
            digest += event->code;
            continue;
        }
        refunds += event->amount * 2 + floor_price;
    }
}
/* Of the two paths with a hazard, the one with the stores is hot. */
KERNEL long tally(const Event *event, int count, int *bins) {
    long sum = 0;
    for (int i = 0; i < count; i++) {
        if (event[i].code != -1) audit(&event[i]);
        else if (!event[i].detail) missing++, refunds += floor_price;
        else bins[i & 7] = rate;
        sum += (rate ^ floor_price) + event[i].amount;
    }
    return sum;
}

void setup(void) {
    uint32_t s = 41;
    for (int i = 0; i < 400; i++) {
        details[i] = next(&s) & 255;
        events[i] = (Event){next(&s) & 63 ? 0 : &details[i], next(&s) & 63 ? -1 : 3, next(&s) & 127};
    }
}
void run(void) {
    for (int r = 0; r < 3; r++) settle(events, 400), digest += tally(events, 400, details);
}
uint64_t check(void) { return digest + 31 * missing + 961 * (uint64_t)refunds; }
