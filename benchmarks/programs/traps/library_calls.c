/* What becomes a call of the run-time library, or needs the C library's help: long double, 128-bit
   division and conversions, setjmp, thread-local variables and constructors. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#define KEEP __attribute__((noinline))
typedef __int128 i128;
typedef unsigned __int128 u128;

volatile long double numbers[] = {0.0L, -0.0L, 1.5L, -2.5L, 1e30L, 3.14159265358979323846264338L, INFINITY, NAN};
volatile long words[] = {1, -1, 7, -1234567890123, 0x7fffffffffffffff};
_Thread_local long counter = 3, zeroed[40];
static jmp_buf back;
static int order;

__attribute__((constructor(200))) static void second(void) { order = order * 10 + (int)words[2]; }
__attribute__((constructor(101))) static void first(void) { order = order * 10 + (int)words[0]; }
__attribute__((destructor)) static void last(void) { printf("%d\n", order); }

KEEP static void show(long double x) { isnan(x) ? printf("nan ") : printf("%La ", x); }
KEEP static void show_wide(u128 x) { printf("%lx:%lx ", (unsigned long)(x >> 64), (unsigned long)x); }

KEEP static long double sum(int count, ...) {
    va_list list;
    va_start(list, count);
    long double total = 0;
    while (count--) total += va_arg(list, int), total += va_arg(list, long double);
    va_end(list);
    return total;
}

KEEP static void quads(long double a, long double b) {
    show(a + b), show(a - b), show(a * b), show(a / b), show(a * b + a), show(-a), show(fabsl(a));
    show(copysignl(a, 1 - b == 1 - b ? b : 1)), show(floorl(a)), show(roundl(a)), show((float)a), show((double)b);
    printf("%d%d%d%d%d%d%d%d ", a < b, a <= b, a > b, a >= b, a == b, a != b, isunordered(a, b), islessgreater(a, b));
    if (fabsl(a) < 1e9) printf("%d %ld %u ", (int)a, (long)a, (unsigned)fabsl(a));
    if (fabsl(a) < 1e31) show_wide((i128)a), show_wide((u128)fabs(a)), show_wide((i128)(float)a);
    puts("");
}

KEEP static void wides(i128 a, i128 b) {
    show_wide(a / b), show_wide(a % b), show_wide((u128)a / b), show_wide((u128)a % b);
    show(a), show((u128)a), show((double)a), show((float)(u128)(a & (i128)-1u << 70)), show((short)b), show((unsigned)b);
    puts("");
}

KEEP static void leave(long depth) {
    zeroed[depth % 40] += counter++;
    if (depth == 0) longjmp(back, 1 + counter % 5);
    leave(depth - 1);
    puts("not reached");
}

/* What does not change after setjmp must survive longjmp, whatever has been done with its register or slot. */
KEEP static long jumps(long a, long b) {
    long x = a * b, y = a ^ b, z = a / 3;
    double w = a * 0.5;
    volatile int rounds = 0;
    if (setjmp(back) && ++rounds > 2) return x + 3 * y + 5 * z + (long)w + rounds;
    long p = words[1] * a, q = words[2] * b, r = words[3] ^ a;
    printf("%ld\n", p + q);
    printf("%ld\n", p ^ q ^ r);
    leave(50 + (p & q & r & 3));
    return 0;
}

int main(void) {
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++) quads(numbers[i], numbers[j]);
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < 5; j++) wides((i128)words[i] * words[4] + words[j], (i128)words[j] * words[i]);
    show(sum(5, 1, 2.0L, 3, 4.0L, 5, 6.0L, 7, 8.0L, 9, numbers[5]));
    long jumped = jumps(words[2], words[3]);
    printf("%ld %ld %ld\n", jumped, counter, zeroed[7]);
}
