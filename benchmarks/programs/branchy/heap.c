/* Heap sort, and insertions and look-ups in a binary search tree. */
#include "../speed/bench.h"

typedef struct Node { struct Node *left, *right; int key, hits; } Node;
int n = 150, source[150], items[150], used;
Node nodes[150], *root;

static void sift(int *a, int at, int n) {
    int v = a[at];
    for (int child; (child = 2 * at + 1) < n; at = child) {
        if (child + 1 < n && a[child + 1] > a[child]) child++;
        if (a[child] <= v) break;
        a[at] = a[child];
    }
    a[at] = v;
}
KERNEL void heap_sort(int *a, int n) {
    for (int i = n / 2; i-- > 0;) sift(a, i, n);
    while (--n > 0) {
        int top = a[0];
        a[0] = a[n], a[n] = top;
        sift(a, 0, n);
    }
}
KERNEL Node *fresh(int key) { return nodes[used] = (Node){0, 0, key, 0}, &nodes[used++]; }
KERNEL void tally(const int *keys, int n) {
    for (int i = 0; i < n; i++) {
        Node **link = &root;
        int key = keys[i] & 63;
        while (*link && (*link)->key != key) link = key < (*link)->key ? &(*link)->left : &(*link)->right;
        if (!*link) *link = fresh(key);
        (*link)->hits++;
    }
}

void setup(void) {
    uint32_t s = 42;
    for (int i = 0; i < n; i++) source[i] = next(&s) >> 8;
}
void run(void) {
    for (int i = 0; i < n; i++) items[i] = source[i] ^ 1;
    heap_sort(items, n);
    root = 0, used = 0;
    tally(source, n);
}
uint64_t check(void) { return hash(items, sizeof items) + root->hits + used; }
