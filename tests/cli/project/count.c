#include "count.h"
#include <ctype.h>

struct tally count(const char *text) {
    size_t words = 0, letters = 0;
    for (const char *at = text; *at; at++) {
        if (isalpha((unsigned char)*at)) {
            letters++;
            words += !isalpha((unsigned char)at[1]);
        }
    }
    return (struct tally){words, words ? (double)letters / words : 0};
}
