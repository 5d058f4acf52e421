/* Recursive wildcard matching, and a comparison of words. */
#include "../speed/bench.h"

char text[900];
long matches[2];

KERNEL int glob(const char *pattern, const char *s) {
    for (; *pattern; pattern++, s++) {
        if (*pattern == '*') {
            for (;; s++) {
                if (glob(pattern + 1, s)) return 1;
                if (!*s || *s == ' ') return 0;
            }
        }
        if (!*s || (*pattern != '?' && *pattern != *s)) return 0;
    }
    return *s == ' ' || !*s;
}
KERNEL int compare(const char *a, const char *b) {
    for (;; a++, b++) {
        int x = *a >= 'A' && *a <= 'Z' ? *a + 32 : *a, y = *b >= 'A' && *b <= 'Z' ? *b + 32 : *b;
        if (x != y || !x) return x - y;
    }
}

void setup(void) { prose(text, sizeof text, 47); }
void run(void) {
    for (const char *p = text; *p; p++)
        if (p == text || p[-1] == ' ') matches[0] += glob("*a?h", p), matches[1] += compare(p, "The Loop") > 0;
    matches[1] += compare(text, text);
}
uint64_t check(void) { return hash(matches, sizeof matches); }
