"""A region's control-flow graph as lists of integers, on which the graph algorithms run."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from xdsl.ir import Block, Region

NodeT = TypeVar("NodeT", bound=Hashable)
Adjacency = Sequence[Sequence[int]]


def successors_of(block: Block) -> Iterable[Block]:
    last = block.last_op
    return () if last is None else last.successors


def reverse_postorder(entry: NodeT, successors: Callable[[NodeT], Iterable[NodeT]]) -> list[NodeT]:
    """The nodes that the entry reaches. Where there is a choice, a first successor comes first."""
    seen = {entry}
    finished: list[NodeT] = []
    stack = [(entry, list(successors(entry)))]
    while stack:
        node, remaining = stack[-1]
        if not remaining:
            finished.append(node)
            stack.pop()
        elif (successor := remaining.pop()) not in seen:
            seen.add(successor)
            stack.append((successor, list(successors(successor))))
    return finished[::-1]


def reversed_edges(successors: Adjacency) -> list[list[int]]:
    predecessors: list[list[int]] = [[] for _ in successors]
    for node, targets in enumerate(successors):
        for target in targets:
            predecessors[target].append(node)
    return predecessors


class FlowGraph:
    """The reachable blocks of any region, numbered in reverse postorder; the entry is 0.

    A doubled edge appears twice. Unlike xDSL's use lists, the order survives printing and parsing.
    """

    def __init__(self, region: Region, successors: Callable[[Block], Iterable[Block]] = successors_of) -> None:
        entry = region.first_block
        self.blocks: list[Block] = [] if entry is None else reverse_postorder(entry, successors)
        self.number = {block: number for number, block in enumerate(self.blocks)}
        self.successors = [[self.number[target] for target in successors(block)] for block in self.blocks]
        self.predecessors = reversed_edges(self.successors)

    def predecessors_of(self, block: Block) -> list[Block]:
        return [self.blocks[number] for number in self.predecessors[self.number[block]]]

    @property
    def has_cycle(self) -> bool:
        return any(target <= node for node, targets in enumerate(self.successors) for target in targets)
