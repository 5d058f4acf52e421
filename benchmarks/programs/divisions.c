/* Divisions behind their guards, for the mutation benchmark to speculate. */
long f(long *sums, const int *counts, unsigned *slots, int n, unsigned size) {
    long total = 0;
    for (int i = 0; i < n; i++) {
        if (counts[i] > 0) total += sums[i] / counts[i];
        if (size) slots[i] %= size;
    }
    return total;
}
