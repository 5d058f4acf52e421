"""Dominators and post-dominators, by Lengauer and Tarjan's algorithm with path compression."""

from collections.abc import Sequence
from typing import Self

from xdsl.ir import Block

from stretto.analysis.graph import Adjacency, FlowGraph, reversed_edges

NONE = -1


def _preorder(successors: Adjacency, root: int) -> tuple[list[int], list[int]]:
    """The nodes in depth-first order, and for each position that of its parent."""
    seen = [False] * len(successors)
    order: list[int] = []
    parents: list[int] = []
    stack = [(root, NONE)]
    while stack:
        node, parent = stack.pop()
        if not seen[node]:
            seen[node] = True
            stack += [(target, len(order)) for target in successors[node]]
            order.append(node)
            parents.append(parent)
    return order, parents


def immediate_dominators(successors: Adjacency, root: int = 0) -> list[int]:
    """For each node its immediate dominator; `NONE` for the root and for unreachable nodes."""
    order, parent = _preorder(successors, root)
    position = {node: at for at, node in enumerate(order)}
    predecessors = reversed_edges([[position[target] for target in successors[node]] for node in order])
    count = len(order)
    semi, best, ancestor, dominator = list(range(count)), list(range(count)), [NONE] * count, [0] * count
    buckets: list[list[int]] = [[] for _ in order]

    def least_semidominator(node: int) -> int:
        path = [node]
        while ancestor[path[-1]] != NONE and ancestor[ancestor[path[-1]]] != NONE:
            path.append(ancestor[path[-1]])
        for below in reversed(path[:-1]):
            above = ancestor[below]
            if semi[best[above]] < semi[best[below]]:
                best[below] = best[above]
            ancestor[below] = ancestor[above]
        return best[node]

    for node in range(count - 1, 0, -1):
        semi[node] = min(semi[least_semidominator(before)] for before in predecessors[node])
        buckets[semi[node]].append(node)
        ancestor[node] = parent[node]
        while buckets[parent[node]]:
            waiting = buckets[parent[node]].pop()
            least = least_semidominator(waiting)
            dominator[waiting] = least if semi[least] < semi[waiting] else parent[node]
    result = [NONE] * len(successors)
    for node in range(1, count):
        if dominator[node] != semi[node]:
            dominator[node] = dominator[dominator[node]]
        result[order[node]] = order[dominator[node]]
    return result


class DominatorTree:
    """Answers in constant time whether one block dominates, or post-dominates, another."""

    def __init__(self, blocks: Sequence[Block], parents: Sequence[int]) -> None:
        self._parent = {block: None if up == NONE else blocks[up] for block, up in zip(blocks, parents, strict=True)}
        self._children: dict[Block, list[Block]] = {block: [] for block in blocks}
        for block, parent in self._parent.items():
            if parent is not None:
                self._children[parent].append(block)
        self.preorder: list[Block] = []
        """Each block before those that it dominates."""
        pending = [block for block in reversed(blocks) if self._parent[block] is None]
        while pending:
            self.preorder.append(pending.pop())
            pending += reversed(self._children[self.preorder[-1]])
        self._first = {block: at for at, block in enumerate(self.preorder)}
        self._last: dict[Block, int] = {}
        for block in reversed(self.preorder):
            children = self._children[block]
            self._last[block] = self._last[children[-1]] if children else self._first[block]

    @classmethod
    def of(cls, graph: FlowGraph) -> Self:
        return cls(graph.blocks, immediate_dominators(graph.successors) if graph.blocks else [])

    @classmethod
    def post(cls, graph: FlowGraph) -> Self:
        """Post-dominators. A block with no path to an exit neither has nor is one."""
        end = len(graph.blocks)
        exits = [node for node, targets in enumerate(graph.successors) if not targets]
        parents = immediate_dominators([*graph.predecessors, exits], end)[:end]
        return cls(graph.blocks, [NONE if parent == end else parent for parent in parents])

    def parent(self, block: Block) -> Block | None:
        return self._parent[block]

    def children(self, block: Block) -> Sequence[Block]:
        return self._children[block]

    def dominates(self, above: Block, below: Block) -> bool:
        """A block dominates itself. Both must be reachable."""
        return self._first[above] <= self._first[below] <= self._last[above]
