int sum(int n) {
    int total = 0;
    for (int i = 0; i < n; i++) total += i * 3 - 2;
    return total;
}
