long sum(const int *a, int n) {
    long s = 0;
    for (int i = 0; i < n; i++) s += i == 9 ? 0 : a[i];
    return s;
}
int divide(int a, int b) { return a / b; }
