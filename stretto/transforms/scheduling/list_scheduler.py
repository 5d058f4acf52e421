"""List scheduling: place one node after another, at either end, as a strategy picks them."""

from collections.abc import Sequence

from stretto.errors import StrettoError
from stretto.transforms.scheduling.graph import DependenceGraph, Node
from stretto.transforms.scheduling.mutations import Mutation
from stretto.transforms.scheduling.region import Region
from stretto.transforms.scheduling.strategies import Pick, Strategy
from stretto.transforms.scheduling.zones import Bottom, Top, Zone

_ZONES: dict[str, type[Top | Bottom]] = {"top": Top, "bottom": Bottom}


def build_graph(region: Region, mutations: Sequence[Mutation] = ()) -> DependenceGraph:
    graph = DependenceGraph(region.instructions, region.machine)
    if region.must_follow:
        _share_registers(graph, region)
    for mutation in mutations:
        mutation(graph, region)
    measure(graph, region)
    return graph


def _share_registers(graph: DependenceGraph, region: Region) -> None:
    writer = {name: node for node in graph.nodes for name in node.instruction.writes}
    for old, new in region.must_follow:
        if (update := writer.get(new)) is not None:
            for node in graph.nodes[: update.index]:
                if old in node.instruction.reads:
                    graph.add_edge(node, update, "anti")


def measure(graph: DependenceGraph, region: Region) -> None:
    """Measure the paths through a graph, with the latencies that reach into and out of its region."""
    timeline = region.timeline()
    writer = {name: node for node in graph.nodes for name in node.instruction.writes}
    for node in graph.nodes if region.pending else ():
        node.release = timeline.operands_ready(node.instruction)
    needs = [need for way in region.exits.get(region.instructions[-1], ()) for need in way.needs.items()]
    if region.iteration is not None:
        graph.measure_paths()
        next_value = dict(region.iteration.moves)
        needs += [(next_value.get(name, name), node.depth) for node in graph.nodes for name in node.instruction.reads]
    for name, distance in needs:
        if (node := writer.get(name)) is not None:
            node.tail = max(node.tail, region.machine.latency(node.instruction.timing) - 1 - distance)
    graph.measure_paths()


def list_schedule(graph: DependenceGraph, region: Region, strategy: Strategy) -> list[Pick]:
    """The strategy's picks, in the order in which it made them."""
    zones: list[Zone] = [_ZONES[end](graph, region) for end in strategy.ends]
    picks: list[Pick] = []
    for _ in graph.nodes:
        pick = strategy.pick(zones)
        if pick.node not in pick.zone.pending and pick.node not in pick.zone.ready:
            raise StrettoError(f"the strategy '{strategy.name}' picked an instruction that may not come next")
        for zone in zones:
            if zone is pick.zone:
                zone.place(pick.node)
            else:
                zone.withdraw(pick.node)
        picks.append(pick)
    return picks


def order_of(picks: Sequence[Pick]) -> list[Node]:
    top = [node for zone, node, _ in picks if zone.direction > 0]
    return top + [node for zone, node, _ in reversed(picks) if zone.direction < 0]
