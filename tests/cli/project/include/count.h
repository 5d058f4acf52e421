#include <stddef.h>

struct tally {
    size_t words;
    double mean_length;
};

struct tally count(const char *text);
long first_status(void);
