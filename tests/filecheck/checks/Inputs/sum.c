long sum(const int *a, int n) {
    long s = 0;
    for (int i = 0; i < n; i++) s += a[i];
    return s;
}
int divide(int a, int b) { return a / b; }
#ifdef ENDLESS
void endless(volatile int *port) { for (;;) *port = 1; }
#endif
