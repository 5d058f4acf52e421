"""The dependence graph of a run of instructions. Every order that respects its edges is correct.

The graph says what is legal, and strategies say what is good, so no strategy can cause wrong code.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stretto.machines.model import Machine
from stretto.transforms.scheduling.instruction import Effect, Instruction, Name

_MEMORY_WINDOW = 128


class Dependence(NamedTuple):
    kind: str
    """data, anti, output, memory or order; a mutation may add kinds of its own."""
    latency: int = 0


@dataclass(eq=False, slots=True)
class Node:
    instruction: Instruction
    index: int
    """Its place in the program as written."""
    predecessors: dict["Node", Dependence] = field(default_factory=dict["Node", Dependence])
    successors: dict["Node", Dependence] = field(default_factory=dict["Node", Dependence])
    depth: int = 0
    """The longest path that leads to it, in cycles."""
    height: int = 0
    """The longest path from it to the end."""
    release: int = 0
    """The first cycle in which the values that it reads from earlier code are ready."""
    tail: int = 0
    """How many cycles before the end it must issue for later code not to wait."""
    deadline: int = 0
    """The index of the first branch or barrier that must wait for it."""
    fused: "Node | None" = None
    """A node that issues with it if it comes directly after it."""
    clustered: "Node | None" = None
    """A node that should come directly after it, if that costs nothing."""


class DependenceGraph:
    """A node for each instruction. The last one stays last if it is a branch or a barrier."""

    def __init__(self, instructions: Sequence[Instruction], machine: Machine) -> None:
        self.machine = machine
        self.nodes = [Node(instruction, index) for index, instruction in enumerate(instructions)]
        self._add_register_edges()
        self._add_memory_edges()
        self._add_order_edges()

    def add_edge(self, before: Node, after: Node, kind: str, latency: int = 0) -> None:
        known = before.successors.get(after)
        if before is not after and (known is None or known.latency < latency):
            before.successors[after] = after.predecessors[before] = Dependence(kind, latency)

    def try_edge(self, before: Node, after: Node, kind: str, latency: int = 0) -> bool:
        """Add an edge that is only a wish, unless it would close a cycle."""
        if before in reachable([after]):
            return False
        self.add_edge(before, after, kind, latency)
        return True

    def _add_register_edges(self) -> None:
        writer: dict[Name, Node] = {}
        readers: dict[Name, list[Node]] = {}
        for node in self.nodes:
            instruction = node.instruction
            for operand, name in enumerate(instruction.reads):
                if source := writer.get(name):
                    latency = self.machine.latency(source.instruction.timing, instruction.timing, operand)
                    self.add_edge(source, node, "data", latency)
                readers.setdefault(name, []).append(node)
            for name in instruction.keeps:
                if source := writer.get(name):
                    self.add_edge(source, node, "data")
                readers.setdefault(name, []).append(node)
            for name in instruction.writes:
                for reader in readers.pop(name, ()):
                    self.add_edge(reader, node, "anti")
                if source := writer.get(name):
                    self.add_edge(source, node, "output", self.machine.output_latency(source.instruction.timing))
                writer[name] = node

    def _add_memory_edges(self) -> None:
        stores: list[Node] = []
        accesses: list[Node] = []
        summary = None
        for node in self.nodes:
            effect = node.instruction.effect
            if effect is not Effect.LOAD and effect is not Effect.STORE:
                continue
            if summary is not None:
                self.add_edge(summary, node, "memory")
            for earlier in stores if effect is Effect.LOAD else accesses:
                if (latency := memory_latency(earlier.instruction, node.instruction, self.machine)) is not None:
                    self.add_edge(earlier, node, "memory", latency)
            accesses.append(node)
            if effect is Effect.STORE:
                stores.append(node)
            if len(accesses) > _MEMORY_WINDOW:
                # Comparing all pairs would take quadratic time, so this node stands in for those before it.
                for earlier in accesses:
                    self.add_edge(earlier, node, "memory")
                summary, stores, accesses = node, [], []

    def _add_order_edges(self) -> None:
        """Nothing crosses a barrier; no store or branch crosses an exit, and nothing that may trap rises over one."""
        barrier = branch = None
        since_barrier: list[Node] = []
        stores: list[Node] = []
        for node in self.nodes:
            instruction, effect = node.instruction, node.instruction.effect
            if barrier is not None:
                self.add_edge(barrier, node, "order")
            if branch is not None and (instruction.may_trap or effect is Effect.STORE or effect is Effect.EXIT):
                self.add_edge(branch, node, "order")
            if effect is Effect.BARRIER or (effect is Effect.EXIT and node is self.nodes[-1]):
                for earlier in since_barrier:
                    self.add_edge(earlier, node, "order")
                barrier, branch, since_barrier, stores = node, None, [], []
                continue
            since_barrier.append(node)
            if effect is Effect.STORE:
                stores.append(node)
            elif effect is Effect.EXIT:
                for store in stores:
                    self.add_edge(store, node, "order")
                branch, stores = node, []

    def topological_order(self) -> list[Node]:
        """Program order is not always one, since a mutation may add an edge against it."""
        waiting = [len(node.predecessors) for node in self.nodes]
        order = [node for node in self.nodes if not node.predecessors]
        for node in order:
            for successor in node.successors:
                waiting[successor.index] -= 1
                if not waiting[successor.index]:
                    order.append(successor)
        assert len(order) == len(self.nodes), "a mutation has closed a cycle"
        return order

    def measure_paths(self) -> None:
        """Set each node's depth, height and deadline."""
        order = self.topological_order()
        for node in order:
            node.depth = max([node.release, *(p.depth + edge.latency for p, edge in node.predecessors.items())])
        for node in reversed(order):
            node.height = max([node.tail, *(s.height + edge.latency for s, edge in node.successors.items())])
            branches = node.instruction.effect is Effect.EXIT or node.instruction.effect is Effect.BARRIER
            node.deadline = node.index if branches else min([len(order), *(s.deadline for s in node.successors)])

    def critical_path(self) -> list[Node]:
        path = [max(self.nodes, key=lambda node: node.release + node.height)]
        while following := [s for s, e in path[-1].successors.items() if s.height + e.latency == path[-1].height]:
            path.append(min(following, key=lambda node: node.index))
        return path


def memory_latency(earlier: Instruction, later: Instruction, machine: Machine) -> int | None:
    """The cycles to leave between two accesses; None if their order does not matter."""
    if earlier.effect is not Effect.STORE and later.effect is not Effect.STORE:
        return None
    if earlier.location is None or later.location is None:
        return 0
    if later.effect is Effect.STORE:
        return 0 if later.location.may_overlap(earlier.location) else None
    if later.location.surely_overlaps(earlier.location):
        return machine.store_to_load.window + 1
    return 0 if later.location.may_read(earlier.location) else None


def reachable(starts: Iterable[Node], backwards: bool = False) -> set[Node]:
    """These nodes and all that depend on them, or all that they depend on."""
    pending = list(starts)
    seen = set(pending)
    while pending:
        node = pending.pop()
        for other in node.predecessors if backwards else node.successors:
            if other not in seen:
                seen.add(other)
                pending.append(other)
    return seen
