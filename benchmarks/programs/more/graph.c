/* Breadth-first search over adjacency lists, and union-find. */
#include "../speed/bench.h"

enum { N = 200, E = 800 };
int first[N + 1], target[E], depth[N], queue[N], parent[N], parts;

KERNEL void breadth_first(int n, const int *first, const int *target, int *depth, int *queue) {
    for (int i = 0; i < n; i++) depth[i] = n;
    int head = 0, tail = 1;
    depth[0] = queue[0] = 0;
    while (head < tail) {
        int u = queue[head++];
        for (int e = first[u]; e < first[u + 1]; e++) {
            int v = target[e];
            if (depth[v] == n) depth[v] = depth[u] + 1, queue[tail++] = v;
        }
    }
}
static int root(int v) {
    while (parent[v] != v) v = parent[v] = parent[parent[v]];
    return v;
}
KERNEL int components(int n) {
    int count = n;
    for (int i = 0; i < n; i++) parent[i] = i;
    for (int u = 0; u < n; u++)
        for (int e = first[u]; e < first[u + 1]; e += 2) {
            int a = root(u), b = root(target[e]);
            if (a != b) parent[a] = b, count--;
        }
    return count;
}

void setup(void) {
    uint32_t s = 44;
    for (int i = 1; i <= N; i++) first[i] = first[i - 1] + next(&s) % 4 + 1 + (i & 1);
    for (int e = 0; e < E; e++) target[e] = next(&s) % N;
}
void run(void) { breadth_first(N, first, target, depth, queue), parts = components(N); }
uint64_t check(void) { return parts + hash(depth, sizeof depth); }
