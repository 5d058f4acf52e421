"""The forest of natural loops, from the back edges that the derived sequence finds.

Loops that share a header are one loop. An irreducible cycle is no loop, and nor is a cycle around one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.ir import Block

from stretto.analysis.graph import FlowGraph, successors_of
from stretto.analysis.intervals import Intervals


@dataclass(eq=False)
class Loop:
    header: Block
    latches: list[Block]
    """The blocks that branch back to the header."""
    parent: "Loop | None" = None
    children: list["Loop"] = field(default_factory=list["Loop"])
    depth: int = 1
    blocks: dict[Block, None] = field(default_factory=dict[Block, None])
    """An ordered set: every block, those of inner loops too, in reverse postorder."""

    def __contains__(self, block: Block) -> bool:
        return block in self.blocks

    def exits(self) -> list[tuple[Block, Block]]:
        """The edges that leave the loop."""
        return [(block, to) for block in self.blocks for to in successors_of(block) if to not in self.blocks]


class LoopForest:
    def __init__(self, graph: FlowGraph) -> None:
        self.graph = graph
        latches: dict[int, list[int]] = {}
        for source, header in sorted(set(Intervals(graph).back_edges())) if graph.has_cycle else ():
            latches.setdefault(header, []).append(source)
        loops = {at: Loop(graph.blocks[at], [graph.blocks[end] for end in latches[at]]) for at in sorted(latches)}
        self.loops = list(loops.values())
        """Each loop before those inside it."""
        self._innermost: dict[Block, Loop] = {}
        collapsed = list(range(len(graph.blocks)))
        for header in reversed(loops):
            self._claim_body(header, latches[header], loops, collapsed)
        for loop in self.loops:
            if loop.parent is not None:
                loop.parent.children.append(loop)
                loop.depth = loop.parent.depth + 1
        for block in graph.blocks:
            for loop in self.loops_around(block):
                loop.blocks[block] = None

    def _claim_body(self, header: int, latches: list[int], loops: dict[int, Loop], collapsed: list[int]) -> None:
        """Walk back from the latches, passing over each inner loop in one step."""
        loop = self._innermost[loops[header].header] = loops[header]
        pending = list(latches)
        while pending:
            node = pending.pop()
            while collapsed[node] != node:
                collapsed[node] = node = collapsed[collapsed[node]]
            if node == header:
                continue
            collapsed[node] = header
            if node in loops:
                loops[node].parent = loop
            else:
                self._innermost[self.graph.blocks[node]] = loop
            pending += self.graph.predecessors[node]

    def innermost(self, block: Block) -> Loop | None:
        return self._innermost.get(block)

    def loops_around(self, block: Block) -> Iterator[Loop]:
        """From the innermost outwards."""
        loop = self._innermost.get(block)
        while loop is not None:
            yield loop
            loop = loop.parent

    def depth(self, block: Block) -> int:
        loop = self._innermost.get(block)
        return 0 if loop is None else loop.depth
