"""A function's flow graph as SVG, with its intervals, loops, superblocks and predictions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from fast_sugiyama import from_edges
from xdsl.ir import Block, Region

from stretto.analysis.graph import FlowGraph, successors_of
from stretto.analysis.intervals import Intervals
from stretto.analysis.loops import LoopForest
from stretto.dialects import cfg, loop
from stretto.report.markup import Markup, element

MOST_BLOCKS = 80
"""A larger graph is slow to lay out, and too small to read."""
_WIDTH, _HEIGHT = 124, 42
_COLUMN, _ROW, _MARGIN = 146, 80, 30
_LONGEST_NAME = 17
_HUES = 8

Point = tuple[float, float]
Pair = tuple[int, int]


def _flattened_successors(block: Block) -> Iterable[Block]:
    """As if every `loop.loop` were lowered."""
    last = block.last_op
    if type(last) is loop.LoopOp:
        return (last.header,)
    if type(last) is loop.NextOp:
        return (last.loop.header,)
    return (last.target,) if type(last) is loop.ExitOp else successors_of(block)


def _flow(block: Block) -> cfg.Flow:
    return block.last_op.flow if isinstance(block.last_op, cfg.Terminator) else cfg.Flow()


def _lay_out(graph: FlowGraph) -> tuple[dict[int, Point], dict[Pair, list[Point]]]:
    """The centre of each block, and for each pair of joined blocks the points between, from the upper one down."""
    pairs = sorted({(min(a, b), max(a, b)) for a, targets in enumerate(graph.successors) for b in targets if a != b})
    if not pairs:
        return {0: (_MARGIN + _WIDTH / 2, _HEIGHT)}, {}
    ((positions, _, height, segments),) = from_edges(pairs, vertex_spacing=_COLUMN, dummy_vertices=True, dummy_size=0.2)
    left = min(x for _, (x, _) in positions) - _MARGIN - _WIDTH / 2
    points = {int(node): (x - left, (height - y) * _ROW / _COLUMN + _HEIGHT) for node, (x, y) in positions}
    count = len(graph.blocks)
    steps = [(int(upper), int(lower)) for upper, lower in segments or ()]
    onward = {upper: lower for upper, lower in steps if upper >= count}
    bends: dict[Pair, list[Point]] = {}
    for upper, lower in steps:
        between: list[Point] = []
        while upper < count <= lower:
            between.append(points[lower])
            lower = onward[lower]
        bends[upper, lower] = between
    return {node: points[node] for node in range(count)}, bends


def _curve(points: Sequence[Point]) -> str:
    """A path that is vertical at each of the points."""
    parts = [f"M{points[0][0]:.0f} {points[0][1]:.0f}"]
    for (x, y), (next_x, next_y) in pairwise(points):
        middle = (y + next_y) / 2
        parts.append(f"C{x:.0f} {middle:.0f} {next_x:.0f} {middle:.0f} {next_x:.0f} {next_y:.0f}")
    return "".join(parts)


class _Drawing:
    def __init__(self, graph: FlowGraph, name_of: Callable[[Block], str]) -> None:
        self.graph, self.name_of = graph, name_of
        self.intervals, self.loops = Intervals(graph), LoopForest(graph)
        self.centres, self.bends = _lay_out(graph)

    def svg(self) -> Markup:
        points = [*self.centres.values(), *(point for between in self.bends.values() for point in between)]
        width, height = max(x for x, _ in points) + _WIDTH / 2 + 2 * _MARGIN, max(y for _, y in points) + _HEIGHT
        numbers = range(len(self.graph.blocks))
        parts = [*(part for node in numbers for part in self._edges(node)), *map(self._block, numbers)]
        return element("svg", parts, viewBox=f"0 0 {width:.0f} {height:.0f}", width=width, role="img")

    def _block(self, node: int) -> Markup:
        block, (x, y) = self.graph.blocks[node], self.centres[node]
        name, flow, depth = self.name_of(block), _flow(block), self.loops.depth(block)
        interval, around = self.intervals.sequence[0].owner[node], self.loops.innermost(block)
        left, top = x - _WIDTH / 2, y - _HEIGHT / 2
        size = len(block.ops)
        facts = [f"{size} op{'s' * (size > 1)}", f"interval {interval}"]
        facts += [f"loop of ^{self.name_of(around.header)}, depth {depth}"] if around else []
        facts += [] if flow.superblock is None else [f"superblock {flow.superblock}"]
        rule = flow.reason if len(self.graph.successors[node]) > 1 else ""
        heads_loop = around is not None and around.header is block
        return element(
            "g",
            element("title", f"^{name}: {', '.join(facts)}"),
            element("rect", x=left, y=top, width=_WIDTH, height=_HEIGHT, rx=5, class_=f"hue{interval % _HUES}"),
            [
                element("rect", x=left + 3 + 4 * bar, y=top + 4, width=2, height=_HEIGHT - 8)
                for bar in range(min(depth, 4))
            ],
            element("text", name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…", x=x, y=y - 4),
            element("text", f"rule: {rule}" if rule else facts[0], x=x, y=y + 13, class_="detail"),
            None
            if flow.superblock is None
            else element("text", f"S{flow.superblock}", x=left + 2, y=top - 3, class_="tag"),
            class_="block header" if heads_loop else "block",
            data_name=f"^{name}",
        )

    def _edges(self, node: int) -> Iterator[Markup]:
        targets, flow = self.graph.successors[node], _flow(self.graph.blocks[node])
        for target in dict.fromkeys(targets):
            path, (x, y) = self._route(node, target)
            is_inside = flow.superblock is not None and flow.superblock == _flow(self.graph.blocks[target]).superblock
            yield element("path", d=path, class_="edge back" if target <= node else "edge hot" if is_inside else "edge")
            if len(targets) > 1 and len(flow.probabilities) == len(targets):
                share = sum(own for to, own in zip(targets, flow.probabilities, strict=True) if to == target)
                yield element("text", f"{share:.0%}", x=x, y=y, class_="share")

    def _route(self, source: int, target: int) -> tuple[str, Point]:
        """The path of an edge, and a place for its label."""
        x, y = self.centres[source]
        if source == target:
            return f"M{x + _WIDTH / 2:.0f} {y + 12:.0f}c30 12 30 -36 0 -24", (x + _WIDTH / 2 + 38, y + 4)
        upper, lower = sorted((source, target))
        (top_x, top_y), (bottom_x, bottom_y) = self.centres[upper], self.centres[lower]
        # Where edges go both ways between two blocks, the one that goes back runs beside the other.
        aside = 30 if target < source and source in self.graph.successors[target] else 0
        between = [(x + aside / 4, y + rise * _HEIGHT / 2) for x, y in self.bends[upper, lower] for rise in (-1, 1)]

        def port(own: float, towards: float) -> float:
            return own + max(-0.3 * _WIDTH, min((towards - own) / 4, 0.3 * _WIDTH)) + aside * 0.7

        start = port(top_x, between[0][0] if between else bottom_x), top_y + _HEIGHT / 2
        end = port(bottom_x, between[-1][0] if between else top_x), bottom_y - _HEIGHT / 2
        points = [start, *between, end][:: 1 if source < target else -1]
        (x, y), (next_x, next_y) = points[:2]
        return _curve(points), ((x + next_x) / 2 + aside / 2, (y + next_y) / 2 + 3)


def draw(body: Region, name_of: Callable[[Block], str]) -> Markup:
    graph = FlowGraph(body, _flattened_successors)
    if len(graph.blocks) > MOST_BLOCKS:
        return element("p", f"{len(graph.blocks)} blocks are too many to draw here; try stretto analyze --dot.")
    return _Drawing(graph, name_of).svg()
