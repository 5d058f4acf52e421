// Lowering changes the shape of each of these, and none may raise an alarm or be inconclusive.
// RUN: stretto cc -O2 --check -S %s -o %t.s 2>&1 | filecheck %s --allow-empty
// CHECK-NOT: {{.}}
#include <stdarg.h>
#include <stdatomic.h>

struct big { long a[5]; char c; };
struct pair { float x; int y; };
struct bits { unsigned a : 3, b : 9, c : 20; };
struct __attribute__((packed)) odd { char c; long l; };
void use(void *);
void use_big(struct big);
int many(int, double, long, long, long, long, long, long, long, __int128, float, ...);
int vprint(const char *, va_list);

atomic_char flag;
volatile struct big device;
volatile struct odd port;
_Thread_local long mine;

int narrow_atomic(char n) { return atomic_fetch_add(&flag, n); }
int narrow_exchange(char old) { return atomic_compare_exchange_strong(&flag, &old, 3); }
long wide_atomics(atomic_long *p, long n) { atomic_store(p, n); return __atomic_fetch_nand((long *)p, 5, 5) + atomic_load(p); }
void volatile_copy(struct big *p) { device = *p; port.l = port.l + 1; }
int main(void) { struct big b = {{1}}; volatile_copy(&b); return port.c; }
long thread_local(long n) { return mine += n; }
void by_value(struct big b) { b.c++; use_big(b); }
struct pair in_two_banks(struct pair p) { return (struct pair){p.y, p.x > 0}; }
void partly_written(int n) { struct bits b; b.b = n; use(&b); }
void stack_pointers(void) { int x = 1; struct { int *p; long n; } s = {&x, 2}; use(&s); }
int sized_at_run_time(unsigned char n) { int a[n + 1]; for (int i = 0; i <= n; i++) a[i] = i; use(a); return a[n / 2]; }
int over_aligned(void) { _Alignas(64) char a[8] = "abc"; use(a); return a[1]; }
int on_the_stack(long a, float f) { return many(1, f, 2, 3, 4, 5, 6, 7, a, (__int128)a << 70, f, 1.5, 2.0L, a); }
int forwards(const char *format, ...) { va_list ap; va_start(ap, format); int n = vprint(format, ap); va_end(ap); return n; }
long adds(int n, ...) { va_list ap; va_start(ap, n); long s = 0; while (n-- > 0) s += va_arg(ap, long); return s; }
long double quads(long double a, double b) { return a < b ? a * b : a / 3 + (long)b; }
__int128 wide(__int128 a, long b) { return b ? a / b + (a << (b & 127)) : a; }
int calls_back(int (*f)(int), int n) { return f(n) + f(n + 1); }
float contracted(float a, float b, float *c) {
#pragma clang fp contract(fast)
    float t = a * b;
    return *c = t + *c;
}
