#include "count.h"
#include <math.h>
#include <stdio.h>

static _Thread_local int status;

__attribute__((constructor)) static void prepare(void) { status = first_status(); }

int main(void) {
    struct tally tally = count("the subject enters again, before it has ended");
    printf("%zu %s, %.2f\n", tally.words, GREETING, pow(tally.mean_length, 3));
    return status;
}
