/* Each `test_` function takes a seed, and must give what clang's code gives. */
#include <stdarg.h>
#include <stdint.h>

#define KEEP __attribute__((noinline))
#define MIX(value) (h = h * 31 + (uint64_t)(value))

#define ATOMICS(type, at)                                                                         \
    do {                                                                                          \
        type *p = (type *)cells + at, v = (type)(seed * 0x9e3779b97f4a7c15), seen = *p;           \
        MIX(__atomic_compare_exchange_n(p, &seen, v, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));     \
        MIX(__atomic_compare_exchange_n(p, &seen, 5, 1, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED));     \
        MIX(seen), MIX(__atomic_fetch_add(p, v, __ATOMIC_RELAXED));                               \
        MIX(__atomic_fetch_sub(p, 77, __ATOMIC_ACQ_REL)), MIX(__atomic_fetch_nand(p, v, 5));      \
        MIX(__atomic_fetch_max(p, v, 5)), MIX(__atomic_fetch_xor(p, -3, __ATOMIC_RELEASE));       \
        MIX(__atomic_fetch_min(p, v, 5)), MIX(__atomic_fetch_or(p, 9, 5));                        \
        MIX(__atomic_fetch_and(p, ~v, 5)), MIX(__atomic_exchange_n(p, v, 5));                     \
        __atomic_store_n(p, v ^ 0x55, __ATOMIC_SEQ_CST), MIX(__atomic_load_n(p, __ATOMIC_ACQUIRE)); \
    } while (0)

uint64_t cells[2];

uint64_t test_atomics(uint64_t seed) {
    uint64_t h = 0;
    cells[0] = seed, cells[1] = ~seed;
    ATOMICS(int8_t, seed % 8);
    ATOMICS(uint16_t, 3);
    ATOMICS(int32_t, 1);
    ATOMICS(uint32_t, 2);
    ATOMICS(int64_t, 1);
    __atomic_thread_fence(__ATOMIC_SEQ_CST), __atomic_thread_fence(__ATOMIC_ACQ_REL);
    return MIX(cells[0]), MIX(cells[1]);
}

KEEP uint64_t variadic(double first, int count, ...) {
    va_list list, again;
    uint64_t h = first;
    va_start(list, count);
    va_copy(again, list);
    while (count--) MIX(va_arg(list, int)), MIX(va_arg(list, double)), MIX(va_arg(list, __int128) >> 60);
    MIX(va_arg(again, int));
    va_end(list), va_end(again);
    return h;
}

uint64_t test_variadic(uint64_t seed) {
    __int128 wide = (__int128)seed << 50;
    return variadic(2.5, 3, (int)seed, 1.5, wide, -2, (double)(seed & 0xffff), -wide, 3, 1e9, wide + 1);
}

KEEP uint64_t many(long a, long b, long c, long d, long e, long f, long g, long i, long j, char *k) {
    return a + b + c + d + e + f + g + i + j + (*k)++;
}

uint64_t test_stack(uint64_t seed) {
    uint64_t h = 0;
    _Alignas(128) char aligned[40] = {1};
    volatile char large[10000];
    large[9999] = seed, large[3000] = 2;
    for (int size = 1; size < 100; size += 17 + seed % 5) {
        char line[size];
        char *rounded = __builtin_alloca_with_align(size, 64 * 8);
        for (int i = 0; i < size; i++) line[i] = rounded[i] = i ^ seed;
        MIX(many(1, 2, 3, 4, 5, 6, 7, 8, seed, line)), MIX(many(1, 2, 3, 4, 5, 6, 7, 8, 9, rounded));
        MIX(line[0] + line[size - 1] + rounded[size / 2]);
        char *volatile hidden = rounded;
        MIX((uintptr_t)hidden % 64);
    }
    char *volatile hidden = aligned;
    return MIX((uintptr_t)hidden % 128 + *hidden + large[9999] + large[3000]);
}

/* Only with jumps is the stack as deep at the end as at the start. */
typedef uint64_t Step(long, uint64_t, long, long, long, long, long, long);
Step even;
Step *volatile next_step = even;
KEEP uint64_t odd(long n, uint64_t h, long a, long b, long c, long d, long e, long start) {
    __attribute__((musttail)) return next_step(n - 1, h * 3 + e, e, a, b, c, d, start);
}
KEEP uint64_t even(long n, uint64_t h, long a, long b, long c, long d, long e, long start) {
    long depth;
    __asm__ volatile("mv %0, sp" : "=r"(depth));
    if (n == 0) return h + (depth - start);
    __attribute__((musttail)) return odd(n, h ^ a, b, c, d, e + n, a, start ? start : depth);
}
uint64_t test_tail_calls(uint64_t seed) { return even(10, seed, 1, 2, 3, 4, 5, 0); }

uint64_t test_inline_asm(uint64_t seed) {
    uint64_t h = seed, early, cell = 5;
    double root;
    register long pinned __asm__("t3") = seed + 1;
    __asm__("addi %0, %0, %1" : "+r"(h) : "i"(-7));
    __asm__("li %0, 3\n\tadd %0, %0, %1" : "=&r"(early) : "r"(h));
    __asm__("fsqrt.d %0, %1" : "=f"(root) : "f"((double)(seed & 0xffff)));
    __asm__ volatile("sd t3, %0\n\tli s1, 0\n\tli a0, 0" : "=m"(cell) : "r"(pinned) : "s1", "a0");
    __asm__("beqz %0, .Lskip%=\n\taddi %0, %0, 1\n.Lskip%=:" : "+r"(h));
    return MIX(early), MIX(root * 1000), MIX(cell);
}

_Thread_local long per_thread[3] = {1, 2, 3}, thread_zero;
extern int absent __attribute__((weak));
int original[4] = {1, 2, 3, 4}, common_one __attribute__((common));
extern int other_name[4] __attribute__((alias("original")));
__attribute__((weak)) int replaceable(void) { return 4; }
__attribute__((visibility("hidden"), section(".mine"))) int placed = 9;
int renamed __asm__("a name, with \xc3\xa9") = 6;
int *const pointers[] = {original + 2, &placed, &renamed};
const char text[] = "\"quotes\" \\ \n\t.word 1\0\xff";
int huge[5000], a0 = 7, zero = 8;
KEEP int ra(int *p) { return ++*p; }

uint64_t test_symbols(uint64_t seed) {
    uint64_t h = &absent == 0;
    per_thread[seed % 3] += ++thread_zero, other_name[2] += seed, common_one++, huge[4999] += 3, huge[600]++;
    MIX(per_thread[1]), MIX(*pointers[seed % 3]), MIX(replaceable()), MIX(common_one), MIX(huge[4999] + huge[600]);
    for (const volatile char *c = text; c < text + sizeof text; c++) MIX(*c);
    return MIX(ra(&a0)), MIX(zero++);
}

struct __attribute__((packed)) Packed { char c; short s; int i; long l; double d; float f; __int128 w; } packed[2];

uint64_t test_packed(uint64_t seed) {
    uint64_t h = 0;
    volatile struct Packed *p = packed + seed % 2;
    p->s = seed, p->i = -seed, p->l = seed * 77, p->d = seed % 999, p->f = 2.5f, p->w = (__int128)seed << 40;
    packed[1 - seed % 2] = packed[seed % 2];
    p = packed + 1 - seed % 2;
    return MIX(p->s), MIX(p->i), MIX(p->l), MIX(p->d), MIX(p->f), MIX(p->w >> 50);
}

uint64_t test_copies(uint64_t seed) {
    static union { uint64_t words[12]; unsigned char bytes[96]; } u;
    uint64_t h = 0;
    for (int i = 0; i < 96; i++) ((volatile char *)u.bytes)[i] = seed + i;
    __builtin_memmove(u.words + 1, u.words, 47), __builtin_memmove(u.bytes + 61, u.bytes + 63, 7);
    __builtin_memcpy(u.bytes + 72, u.bytes + 4, 14), __builtin_memset(u.words + 11, seed, 7);
    __builtin_memset(u.bytes + 1, 0x81, 3), __builtin_memcpy(u.bytes + 20, u.bytes + 50, seed % 16);
    for (int i = 0; i < 12; i++) MIX(((volatile uint64_t *)u.words)[i]);
    return h;
}

uint64_t test_computed_goto(uint64_t seed) {
    static void *const labels[] = {&&add, &&shift, &&flip, &&end};
    uint64_t h = 1, program = seed | 3ull << 40;
#define NEXT goto *labels[(program >>= 2) & 3]
    NEXT;
add: h += seed; NEXT;
shift: h <<= 3; NEXT;
flip: h = ~h; NEXT;
end: return h;
}
