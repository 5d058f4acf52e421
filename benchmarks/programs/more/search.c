/* Binary search in an array and in a tree. */
#include "../speed/bench.h"

typedef struct Node { struct Node *left, *right; int key; } Node;
int n = 200, keys[200], wanted[160];
Node nodes[200], *root;
long found[2];

KERNEL int lower_bound(const int *a, int n, int key) {
    int low = 0, high = n - 1;
    while (low <= high) {
        int middle = (low + high) / 2;
        if (a[middle] == key) return middle;
        if (a[middle] < key) low = middle + 1;
        else high = middle - 1;
    }
    return -1;
}
KERNEL const Node *find(const Node *node, int key) {
    while (node && node->key != key) node = key < node->key ? node->left : node->right;
    return node;
}

void setup(void) {
    uint32_t s = 40;
    for (int i = 0; i < n; i++) {
        keys[i] = 3 * i;
        Node **link = &root;
        nodes[i].key = next(&s) % 600;
        while (*link) link = nodes[i].key < (*link)->key ? &(*link)->left : &(*link)->right;
        *link = &nodes[i];
    }
    for (int i = 0; i < 160; i++) wanted[i] = next(&s) % 600;
}
void run(void) {
    for (int i = 0; i < 160; i++) found[0] += lower_bound(keys, n, wanted[i]), found[1] += !!find(root, wanted[i]);
}
uint64_t check(void) { return hash(found, sizeof found); }
