"""Allen-Cocke intervals, and the derived sequence of graphs.

An interval is a header plus each node all of whose predecessors are already inside, so every cycle
in it passes the header. Collapsing each interval to a node gives the next graph of the sequence.
The graph is reducible if the sequence ends in a single node.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Block

from stretto.analysis.graph import Adjacency, FlowGraph, reversed_edges


@dataclass(frozen=True)
class Partition:
    """The intervals of one graph, whose entry is node 0. They are the nodes of the next graph."""

    members: list[list[int]]
    """The nodes of each interval, the header first."""
    owner: list[int]
    """The interval of each node."""
    successors: list[list[int]]
    loops: list[bool]
    """Whether an edge from inside each interval goes back to its header."""


def partition(successors: Adjacency) -> Partition:
    """Intervals are numbered in the order of their headers, so reverse postorder is kept."""
    missing = [len(before) for before in reversed_edges(successors)]
    header_of = [-1] * len(successors)
    found: dict[int, list[int]] = {}
    headers = [0] if successors else []
    for header in headers:
        if header_of[header] >= 0:
            continue
        header_of[header] = header
        nodes = found[header] = [header]
        touched: list[int] = []
        for node in nodes:
            for target in successors[node]:
                if header_of[target] < 0:
                    touched.append(target)
                    missing[target] -= 1
                    if missing[target] == 0:
                        header_of[target] = header
                        nodes.append(target)
        for target in touched:
            if header_of[target] < 0:
                missing[target] = -1  # it has a predecessor here, so it can join no other interval
                headers.append(target)
    members = [sorted(found[header]) for header in sorted(found)]
    numbers = {nodes[0]: number for number, nodes in enumerate(members)}
    owner = [numbers[header] for header in header_of]
    targets = [[target for node in nodes for target in successors[node]] for nodes in members]
    return Partition(
        members,
        owner,
        [sorted({owner[target] for target in reached} - {number}) for number, reached in enumerate(targets)],
        [nodes[0] in reached for nodes, reached in zip(members, targets, strict=True)],
    )


def derived_sequence(successors: Adjacency) -> Iterator[Partition]:
    """The partition of a graph numbered in reverse postorder, then of its graph of intervals, to the limit."""
    current = partition(successors)
    yield current
    while len((following := partition(current.successors)).members) < len(current.members):
        yield following
        current = following


@dataclass(frozen=True)
class Interval:
    header: Block
    blocks: tuple[Block, ...]
    predecessors: tuple[int, ...]
    """Positions among the intervals of the same order."""
    successors: tuple[int, ...]
    loops: bool


class Intervals:
    """The intervals of a region's reachable blocks, of every order."""

    def __init__(self, graph: FlowGraph) -> None:
        self.graph = graph
        self.sequence = list(derived_sequence(graph.successors))

    @property
    def reducible(self) -> bool:
        return len(self.sequence[-1].members) <= 1

    @cached_property
    def orders(self) -> list[list[Interval]]:
        """The first-order intervals, then those of their graph, and so on."""
        orders: list[list[Interval]] = []
        contents = [[node] for node in range(len(self.graph.blocks))]
        for step in self.sequence:
            contents = [sorted(node for member in members for node in contents[member]) for members in step.members]
            blocks = [tuple(self.graph.blocks[node] for node in nodes) for nodes in contents]
            columns = zip(blocks, reversed_edges(step.successors), step.successors, step.loops, strict=True)
            orders.append([Interval(own[0], own, tuple(ins), tuple(outs), loops) for own, ins, outs, loops in columns])
        return orders

    def interval_of(self, block: Block) -> Interval:
        """The first-order interval that holds a block."""
        return self.orders[0][self.sequence[0].owner[self.graph.number[block]]]

    def back_edges(self) -> list[tuple[int, int]]:
        """The edges, by block number, that close a loop of some order."""
        edges = [(source, to) for source, targets in enumerate(self.graph.successors) for to in targets]
        open_edges = [(edge, *edge) for edge in edges if edge[1] <= edge[0]]
        closed: list[tuple[int, int]] = []
        for step in self.sequence:
            moved = [(edge, step.owner[source], step.owner[target]) for edge, source, target in open_edges]
            closed += [edge for edge, source, target in moved if source == target]
            open_edges = [(edge, source, target) for edge, source, target in moved if source != target]
        return closed
