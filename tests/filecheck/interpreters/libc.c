// The expected lines are what glibc prints. At -O0 clang leaves the calls as they are written.
// RUN: stretto run -O0 %s %S/Inputs/other.c -- first 42 | filecheck %s --match-full-lines --strict-whitespace
#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int hidden = 1;
int other(void);
static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stdout, format, arguments);
    va_end(arguments);
}
__attribute__((constructor)) static void early(void) { puts("early"); }
static void late(void) { puts("late"); }

int main(int argc, char **argv) {
    char text[32], *end;
    int *numbers = calloc(2, sizeof(int)), key = 5;
    atexit(late);
    printf("%d %s %d %d %d\n", argc, argv[1], atoi(argv[2]), hidden, other());
    printf("[%5d|%-5d|%05d|%+.3d|%#x|%#o|%hhd|%lu|%*d|%c|%.2s|%%]\n", 1, 2, -3, 4, 255, 8, 200, -1L, -3, 7, 'x', "abc");
    printf("[%f|%8.2f|%e|%g|%g|%a|%G|%Lf]\n", 1.5, -2.345, 12345.678, 0.0001, 1e10, 0.75, INFINITY, 1.0L / 4);
    say("%d %d %d %d %d %d %d %.1f %ld %Lg\n", 1, 2, 3, 4, 5, 6, 7, 8.0, 9L, 10.0L);
    int length = snprintf(text, 4, "%d", 123456);
    printf("%d %s %zu\n", length, strcat(text, "abab"), strlen("four"));
    printf("%s %s %s %d %zu\n", strchr(text, 'b'), strrchr(text, 'a'), strstr(text, "3a"), strcmp(text, "2") < 0, strspn(text, "321"));
    memmove(text + 1, text, 3);
    long value = strtol(" -0x1fz", &end, 0);
    printf("%s %ld %s %g %c %d\n", text, value, end, strtod("2.5e1x", 0), toupper('q'), !!isdigit(text[0]));
    numbers = realloc(numbers, 4 * sizeof(int));
    numbers[0] = 9, numbers[2] = 5, numbers[3] = -1;
    qsort(numbers, 4, sizeof(int), order);
    printf("%d %d %d %td\n", numbers[0], numbers[1], numbers[3], (int *)bsearch(&key, numbers, 4, sizeof(int), order) - numbers);
    free(numbers);
    double x = argc;
    printf("%.6f %.6f %g %g %g %g %ld\n", sin(x), powf(x, 0.5f), log(x - 3), exp(1000 * x), fmod(-7, x), ldexp(x, 4), lround(x / 2));
    printf("%d\n", rand());
    exit(0);
}

//      CHECK:early
// CHECK-NEXT:3 first 42 1 2
// CHECK-NEXT:[    1|2    |-0003|+004|0xff|010|-56|18446744073709551615|7  |x|ab|%]
// CHECK-NEXT:[1.500000|   -2.35|1.234568e+04|0.0001|1e+10|0x1.8p-1|INF|0.250000]
// CHECK-NEXT:1 2 3 4 5 6 7 8.0 9 10
// CHECK-NEXT:6 123abab 4
// CHECK-NEXT:bab ab 3abab 1 3
// CHECK-NEXT:1123bab -31 z 25 Q 1
// CHECK-NEXT:-1 0 9 2
// CHECK-NEXT:0.141120 1.732051 -inf inf -1 48 2
// CHECK-NEXT:1804289383
// CHECK-NEXT:late
