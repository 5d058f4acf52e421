"""The intervals and loops of a region as plain data, under the names of its blocks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Block, Region

from stretto.analysis.graph import FlowGraph
from stretto.analysis.intervals import Intervals
from stretto.analysis.loops import LoopForest
from stretto.dialects.cfg import Terminator


@dataclass(frozen=True)
class IntervalSummary:
    header: str
    blocks: list[str]
    predecessors: list[str]
    """The headers of those intervals."""
    successors: list[str]
    loops: bool


@dataclass
class LoopSummary:
    header: str
    parent: str | None
    depth: int
    blocks: list[str]
    latches: list[str]
    exits: list[str]
    trip_count: str | None = None
    inductions: list[str] = field(default_factory=list[str])


@dataclass(frozen=True)
class BranchSummary:
    block: str
    targets: list[str]
    probabilities: list[float]
    rule: str


@dataclass
class Summary:
    intervals: list[list[str]]
    """The first-order partition; each header comes first."""
    reducible: bool
    orders: list[list[IntervalSummary]]
    """The derived sequence, from the first order to the limit."""
    successors: dict[str, list[str]]
    unreachable: list[str]
    loops: list[LoopSummary]
    branches: list[BranchSummary] = field(default_factory=list[BranchSummary])


def name_blocks(blocks: Sequence[Block], written: Mapping[Block, str] | None = None) -> dict[Block, str]:
    """A distinct name for each block: as written, else its source label, else as xDSL prints it."""
    names = {block: written[block] for block in blocks if block in written} if written else {}
    taken, repeats = set(names.values()), Counter[str]()
    for position, block in enumerate(blocks):
        if block not in names:
            label = block.last_op.flow.label if isinstance(block.last_op, Terminator) else ""
            name = stem = label or block.name_hint or f"bb{position}"
            while name in taken:
                repeats[stem] += 1
                name = f"{stem}_{repeats[stem]}"
            names[block] = name
            taken.add(name)
    return names


def summarise(region: Region, names: Mapping[Block, str]) -> Summary:
    graph = FlowGraph(region)
    intervals = Intervals(graph)
    orders = [
        [
            IntervalSummary(
                names[interval.header],
                [names[block] for block in interval.blocks],
                [names[order[number].header] for number in interval.predecessors],
                [names[order[number].header] for number in interval.successors],
                interval.loops,
            )
            for interval in order
        ]
        for order in intervals.orders
    ]
    loops = [
        LoopSummary(
            names[loop.header],
            names[loop.parent.header] if loop.parent else None,
            loop.depth,
            [names[block] for block in loop.blocks],
            [names[block] for block in loop.latches],
            list(dict.fromkeys(names[target] for _, target in loop.exits())),
        )
        for loop in LoopForest(graph).loops
    ]
    numbered = [names[block] for block in graph.blocks]
    return Summary(
        [interval.blocks for interval in orders[0]],
        intervals.reducible,
        orders,
        {name: [numbered[to] for to in targets] for name, targets in zip(numbered, graph.successors, strict=True)},
        [names[block] for block in region.blocks if block not in graph.number],
        loops,
    )
