"""Graph mutations: plug-ins that add wishes to a dependence graph before it is scheduled.

A mutation may add edges with `try_edge` and pair nodes. It may not remove an edge.
"""

from collections.abc import Callable, Hashable
from itertools import pairwise

from stretto.transforms.scheduling.graph import DependenceGraph, Node, reachable
from stretto.transforms.scheduling.instruction import Effect, Name
from stretto.transforms.scheduling.region import Region
from stretto.transforms.scheduling.resources import unit_queues
from stretto.transforms.scheduling.timeline import fuses

Mutation = Callable[[DependenceGraph, Region], None]


def fuse_pairs(graph: DependenceGraph, region: Region) -> None:
    """Keep together the pairs that the core issues as one instruction."""
    seconds: set[Node] = set()
    for first in graph.nodes if graph.machine.fusions else ():
        readers = [node for node, edge in first.successors.items() if edge.kind == "data"]
        if len(readers) != 1 or first in seconds or readers[0] in seconds:
            continue
        second = readers[0]
        if fuses(graph.machine, first.instruction, second.instruction):
            first.fused = second
            seconds.add(second)
            # Whatever else the pair needs goes before it, and whatever needs the first goes after it.
            for before in sorted(second.predecessors.keys() - {first}, key=lambda node: node.index):
                graph.try_edge(before, first, "fusion")
            for after in sorted(first.successors.keys() - {second}, key=lambda node: node.index):
                graph.try_edge(second, after, "fusion")


def cluster_memory(graph: DependenceGraph, region: Region) -> None:
    """Keep together, in rising order, the loads or stores of neighbouring addresses in a cache line."""
    groups: dict[tuple[Effect, Hashable], list[tuple[int, int]]] = {}
    for node in graph.nodes:
        if (location := node.instruction.location) is not None:
            key = (node.instruction.effect, location.address.root)
            groups.setdefault(key, []).append((location.address.offset, node.index))
    for group in groups.values():
        for (low, first), (high, second) in pairwise(sorted(group)):
            if high - low < graph.machine.data_cache.line:
                graph.nodes[first].clustered = graph.nodes[second]


def update_in_place(graph: DependenceGraph, region: Region) -> None:
    """Make a variable's next value after the last use of its old one, so that they can share a register."""
    if not region.updates:
        return
    writer = {name: node for node in graph.nodes for name in node.instruction.writes}
    readers: dict[Name, list[Node]] = {}
    for node in graph.nodes:
        for name in (*node.instruction.reads, *node.instruction.keeps):
            readers.setdefault(name, []).append(node)
    for argument, value in region.updates:
        if (update := writer.get(value)) is not None:
            others = [reader for reader in readers.get(argument, ()) if reader is not update]
            if others and reachable([update]).isdisjoint(others):
                for reader in others:
                    graph.add_edge(reader, update, "in place")


def queue_for_units(graph: DependenceGraph, region: Region) -> None:
    """Line up the users of each unit that is not pipelined, so that path lengths count the wait for it."""
    graph.measure_paths()
    nodes = sorted(graph.nodes, key=lambda node: node.depth)
    for queue in unit_queues([node.instruction for node in nodes], graph.machine):
        for (first, cycles), (second, _) in pairwise(queue):
            graph.try_edge(nodes[first], nodes[second], "unit", cycles)


MUTATIONS: dict[str, Mutation] = {"fusion": fuse_pairs, "in-place": update_in_place, "cluster": cluster_memory}
