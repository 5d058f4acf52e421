/* Unusual things that clang emits for scalar C: built-ins, atomics, linkage, the ABI and inline assembly. */
#include <alloca.h>
#include <complex.h>
#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define NI __attribute__((noinline))
volatile double vd = 2.75;
volatile float vf = -1.5f;
volatile long double vl = 3.25L;
volatile int vi = -5;
volatile long vlo = 0x7fffffffffffff00;
volatile __int128 v128 = ((__int128)1 << 100) + 7;
_Atomic float af = 1;
_Atomic char ac;
_Atomic long al;
_Atomic double ad;
void *_Atomic ap;
int renamed(int) __asm__("other.name");

NI int renamed(int x) { return x + 1; }

int größe = 3;
extern int absent __attribute__((weak));
extern void absentf(void) __attribute__((weak));

static int target(int x) { return x * 2; }

int aliased(int) __attribute__((alias("target")));

__attribute__((destructor)) static void bye(void) { puts("bye"); }

__attribute__((constructor(150))) static void hi(void) { puts("hi"); }

__attribute__((section("mysec"), used)) static const int e1 = 4;
extern const int __start_mysec[];

struct big {
    long a[5];
};

struct fi {
    float f;
    int i;
};

struct dd {
    double a, b;
};

struct e {};

union u {
    float f;
    int i;
};

struct bf {
    unsigned a : 3;
    long b : 40;
    signed c : 7;
};

NI struct fi mk(struct fi a, struct e z, struct dd d, struct big b, union u u) {
    return (struct fi){a.f + d.b + u.f, a.i + b.a[4]};
}

NI void va(int n, ...) {
    va_list a, b;
    va_start(a, n);
    va_copy(b, a);
    long double l = va_arg(a, long double);
    struct big g = va_arg(a, struct big);
    struct dd d = va_arg(a, struct dd);
    __int128 x = va_arg(a, __int128);
    printf("%Lf %ld %f %ld\n", l, g.a[3], d.b, (long)(x >> 64));
    vprintf("%Lf\n", b);
    va_end(a);
    va_end(b);
}

static jmp_buf jb;

NI void jump(void) { longjmp(jb, 3); }

NI int lab(int i) {
    static const int off[] = {&&a - &&a, &&b - &&a, &&c - &&a};
    goto *(&&a + off[i]);
a:
    return 1;
b:
    return 20;
c:
    return 300;
}

NI const char *name(int i) {
    switch (i) {
    case 0: return "a";
    case 1: return "b";
    case 2: return "c";
    case 3: return "d";
    }
    return "z";
}

void clean(int *p) { printf("clean %d\n", *p); }

NI int tailer(int x) { __attribute__((musttail)) return renamed(x); }

int knr();
NI int knr(a, b)
char a;
float b;
{
    return a + b;
}

int main(void) {
    printf("%d %d %d %d %d\n", isnan(vd), !!isinf(vf), isfinite(vl), fpclassify(vf), !!signbit(vf));
    printf("%d %d\n", isnormal(vl), FLT_ROUNDS);
    printf("%a %a %a %ld %ld %a %a\n", rint(vd), nearbyint(vf), roundl(vl) + 0.0 > 3 ? 1. : 0., lround(vd), lrintf(vf),
           fmin(vd, vf), fmod(vd, vf));
    int e;
    double ip;
    printf("%a %a %a %a\n", frexp(vd, &e), modf(vd, &ip), ldexp(vd, vi), __builtin_powi(vd, vi));
    printf("%d %a %a %La %La\n", e, ip, sin(vd) + cos(vd), fmal(vl, vl, vl), sqrtl(vl) * vl + vl);
    double complex z = vd + vf * I;
    z = z * z / (z + 1);
    float complex y = z;
    long double complex w = y * vl;
    printf("%a %a %La\n", creal(z), cimagf(y), cimagl(w));
    long r;
    int ri;
    __int128 r128;
    unsigned char rc;
    unsigned long ru;
    printf("%d", __builtin_add_overflow(vlo, 300, &r));
    printf("%d", __builtin_mul_overflow(vi, vlo, &ri));
    printf("%d", __builtin_mul_overflow(v128, v128, &r128));
    printf("%d", __builtin_sub_overflow(vi, 3u, &rc));
    printf("%d", __builtin_mul_overflow(vlo, vi, &ru));
    printf("%d", __builtin_add_overflow((unsigned __int128)v128, v128, &r128));
    printf(" %ld %d %d %lu %lx\n", r, ri, rc, ru, (long)(r128 >> 64));
    printf("%d %d %d %d %d %x %x\n", __builtin_clrsb(vi), __builtin_parityl(vlo), __builtin_ffs(vi),
           __builtin_ctzl(vlo), __builtin_clz(vi + 6), __builtin_bitreverse16(vi), __builtin_rotateleft8(vi, 3));
    af += vf;
    ac |= 5;
    ac -= 9;
    al *= 3;
    al += vi;
    ad -= vd;
    ap = &r;
    long ex = -5;
    printf("%d ", atomic_compare_exchange_strong(&al, &ex, 9));
    printf("%f %d %ld %f %d\n", af, ac, al, ad, atomic_exchange(&ap, 0) == &r);
    atomic_thread_fence(memory_order_acquire);
    atomic_signal_fence(memory_order_seq_cst);
    __sync_synchronize();
    printf("%d %d %d %d %d %d\n", renamed(größe), &absent == 0, absentf ? 1 : 0, aliased(4), __start_mysec[0],
           tailer(3));
    struct fi f =
        mk((struct fi){vf, vi}, (struct e){}, (struct dd){1, vd}, (struct big){{1, 2, 3, 4, 5}}, (union u){vf});
    printf("%f %d\n", f.f, f.i);
    va(1, vl, (struct big){{1, 2, 3, 4, 5}}, (struct dd){1, vd}, v128);
    volatile int k = 0;
    if (setjmp(jb) == 0) {
        k = 7;
        jump();
    }
    printf("%d %d %s %d\n", k, lab(vi + 7) + lab(vi + 6), name(vi + 7), knr(3, 2.5));
    {
        int c __attribute__((cleanup(clean))) = vi;
        int n = vi + 9;
        int m[n][n];
        char *p = alloca(n * 9);
        _Alignas(128) char al[3];
        memset(m, 1, sizeof m);
        memset(p, 2, n * 9);
        printf("%d %d %d\n", m[n - 1][2], p[n], (int)((uintptr_t)al & 127));
    }
    struct bf b = {vi, vlo, vi};
    volatile struct bf b2 = b;
    printf("%u %ld %d\n", b2.a, (long)b2.b, b2.c);
    unsigned _BitInt(70) q = v128;
    _BitInt(9) s = vi;
    q = q * q + s;
    q /= 3;
    printf("%lx %d\n", (long)(q >> 20), (int)(s * s));
    long o, mem = 4;
    double fo;
    asm("add %0,%1,%2" : "=r"(o) : "r"(vlo), "rI"(5));
    asm volatile("sd %z1,%0" : "=m"(mem) : "rJ"(0L));
    asm("addi %0,%0,%1" : "+r"(o) : "i"(-3));
    asm("fadd.d %0,%1,%1" : "=f"(fo) : "f"(vd));
    register long a5 asm("a5") = 9;
    asm volatile(".Lx%=: slli a5,a5,1 # 100%% $x" : "+r"(a5));
    long old;
    asm volatile("amoadd.d %0,%2,%1" : "=r"(old), "+A"(mem) : "r"(6L) : "memory", "t1");
    printf("%lx %ld %f %ld %ld\n", o, mem, fo, a5, old);
    __builtin_prefetch(&mem);
    __builtin_assume(vi != 0);
    printf("%d %zu %d\n", __builtin_constant_p(vi), __builtin_object_size(&mem, 0),
           *(long *)__builtin_assume_aligned(&mem, 8) == 6);
    printf("%d\n", ((uintptr_t)__builtin_align_up((char *)&mem + 1, 8) - (uintptr_t)&mem) == 8);
    printf("%f %Lf %lx\n", (double)v128, (long double)v128, (long)((__int128)(vd * 1e25) >> 40));
    return 0;
}
