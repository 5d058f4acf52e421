/* Shortest paths: breadth first over adjacency lists, and between all pairs of a small dense graph. */
#include "../speed/bench.h"

int nodes = 160, small = 12;
int first[161], targets[800], depth[160], queue[160], lengths[144], shortest[144];

KERNEL void breadth_first(int nodes, const int *first, const int *targets, int root, int *depth, int *queue) {
    for (int i = 0; i < nodes; i++) depth[i] = -1;
    int head = 0, tail = 0;
    depth[root] = 0, queue[tail++] = root;
    while (head < tail) {
        int node = queue[head++];
        for (int e = first[node]; e < first[node + 1]; e++)
            if (depth[targets[e]] < 0) depth[targets[e]] = depth[node] + 1, queue[tail++] = targets[e];
    }
}
KERNEL void all_pairs(int n, int d[n][n]) {
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                if (d[i][k] + d[k][j] < d[i][j]) d[i][j] = d[i][k] + d[k][j];
}

void setup(void) {
    uint32_t s = 29;
    int used = 0;
    for (int i = 0; i < nodes; i++) {
        first[i] = used;
        for (int k = 2 + next(&s) % 4; k > 0; k--) targets[used++] = next(&s) % nodes;
    }
    first[nodes] = used;
    for (int i = 0; i < small * small; i++) lengths[i] = 1 + next(&s) % 100;
}
void run(void) {
    breadth_first(nodes, first, targets, 0, depth, queue);
    for (int i = 0; i < small * small; i++) shortest[i] = lengths[i];
    all_pairs(small, (int(*)[small])shortest);
}
uint64_t check(void) { return hash(depth, sizeof depth) ^ hash(shortest, sizeof shortest); }
