"""What `mach-schedule` can tell of its work: each pick's reason, the critical path, and the graph as DOT."""

from collections.abc import Iterator
from itertools import pairwise

from stretto.transforms.scheduling.graph import Node
from stretto.transforms.scheduling.scheduler import Outcome

_EDGE_STYLES = {"data": "solid", "order": "dotted"}


def _label(node: Node) -> str:
    return f"#{node.index} {node.instruction.op.name}"


def summary(outcome: Outcome) -> str:
    region = outcome.region
    before, after = region.cycles(region.instructions), region.cycles(outcome.instructions)
    return f"block {region.name}: {before:.4g} -> {after:.4g} cycles by {outcome.strategy}"


def picks(outcome: Outcome) -> Iterator[str]:
    for zone, node, reason in outcome.picks:
        yield f"block {outcome.region.name}: {zone.name} takes {_label(node)}: {reason}"


def critical_path(outcome: Outcome) -> str:
    path = outcome.graph.critical_path()
    length = path[0].release + path[0].height
    return f"block {outcome.region.name}: critical path of {length} cycles: {' -> '.join(map(_label, path))}"


def as_dot(outcome: Outcome, function: str) -> str:
    """The dependence graph, with the critical path in red."""
    path = outcome.graph.critical_path()
    critical = set(pairwise(path))
    title = f"{function}: {outcome.region.name}".replace("\\", "\\\\").replace('"', '\\"')
    lines = [f'digraph "{title}" {{', "  node [shape=box]"]
    for node in outcome.graph.nodes:
        lines.append(f'  n{node.index} [label="{_label(node)}\\ndepth {node.depth}, height {node.height}"]')
    for node in outcome.graph.nodes:
        for after, (kind, latency) in sorted(node.successors.items(), key=lambda item: item[0].index):
            colour = "red" if (node, after) in critical else "black"
            style = _EDGE_STYLES.get(kind, "dashed")
            lines.append(f'  n{node.index} -> n{after.index} [label="{kind} {latency}", style={style}, color={colour}]')
    return "\n".join([*lines, "}", ""])
