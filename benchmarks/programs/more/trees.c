/* Insertion into a search tree, a recursive walk, and the reversal of a list. */
#include "../speed/bench.h"

typedef struct Node { struct Node *left, *right; int key, weight; } Node;
enum { N = 200 };
Node nodes[N];
long totals[2];

KERNEL Node *insert(Node *root, Node *node) {
    Node **at = &root;
    while (*at) at = node->key < (*at)->key ? &(*at)->left : &(*at)->right;
    node->left = node->right = 0;
    *at = node;
    return root;
}
KERNEL long weigh(const Node *node, int depth) {
    return node ? weigh(node->left, depth + 1) + node->weight * depth + weigh(node->right, depth + 1) : 0;
}
KERNEL Node *reverse(Node *list) {
    Node *done = 0;
    while (list) {
        Node *rest = list->right;
        list->right = done, done = list, list = rest;
    }
    return done;
}

void setup(void) {
    uint32_t s = 5;
    for (int i = 0; i < N; i++) nodes[i].key = next(&s) >> 8, nodes[i].weight = next(&s) & 63;
}
void run(void) {
    Node *root = 0;
    for (int i = 0; i < N; i++) root = insert(root, &nodes[i]);
    totals[0] = weigh(root, 1);
    for (int i = 0; i < N; i++) nodes[i].right = i + 1 < N ? &nodes[i + 1] : 0;
    totals[1] = reverse(nodes)->key;
}
uint64_t check(void) { return hash(totals, sizeof totals); }
