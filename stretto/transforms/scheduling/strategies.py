"""Strategies: which of the nodes that may come next should. They choose only among correct orders."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from stretto.transforms.scheduling.graph import Node
from stretto.transforms.scheduling.zones import Zone


class Pick(NamedTuple):
    zone: Zone
    node: Node
    reason: str


class Strategy(Protocol):
    """Implement this to schedule by rules of your own."""

    @property
    def name(self) -> str: ...

    @property
    def ends(self) -> Sequence[str]:
        """Where the schedule grows from: `top`, `bottom`, or both."""
        ...

    def pick(self, zones: Sequence[Zone]) -> Pick:
        """One of the `choices()` of one of the zones, which are in the order of `ends`."""
        ...


@dataclass(frozen=True)
class Criterion:
    """The candidates with the lowest score go on to the next criterion."""

    name: str
    scores: Callable[[Zone, list[Node]], Sequence[int]]
    """One for each candidate, or none if it has no preference."""


def _excess(zone: Zone, nodes: list[Node]) -> list[int]:
    pressure = zone.pressure
    return [pressure.excess(node.instruction) for node in nodes] if pressure and pressure.is_tight() else []


def _growth(zone: Zone, nodes: list[Node]) -> list[int]:
    return [zone.pressure.growth(node.instruction) for node in nodes] if zone.pressure else []


def _neighbours(follower: Callable[[Node], Node | None]) -> Callable[[Zone, list[Node]], list[int]]:
    def scores(zone: Zone, nodes: list[Node]) -> list[int]:
        if not zone.placed:
            return []
        last = zone.placed[-1]
        if zone.direction < 0:
            return [follower(node) is not last for node in nodes]
        return [node is not follower(last) for node in nodes] if follower(last) else []

    return scores


def _critical_unit(zone: Zone, nodes: list[Node]) -> list[int]:
    if (unit := zone.critical_unit()) is None:
        return []
    return [all(use.unit != unit for use in zone.machine.timing[node.instruction.timing].uses) for node in nodes]


FUSION = Criterion("fusion", _neighbours(lambda node: node.fused))
PRESSURE = Criterion("register pressure", _excess)
STALL = Criterion("stall", lambda zone, nodes: [zone.stall(node) for node in nodes])
WRITE_PORT = Criterion("write port", lambda zone, nodes: [zone.delays_result(node) for node in nodes])
EARLY_EXIT = Criterion("earliest exit", lambda zone, nodes: [zone.direction * node.deadline for node in nodes])
CLUSTER = Criterion("cluster", _neighbours(lambda node: node.clustered))
CRITICAL_RESOURCE = Criterion("critical resource", _critical_unit)
CRITICAL_PATH = Criterion("critical path", lambda zone, nodes: [-zone.path(node) for node in nodes])
FEWER_VALUES = Criterion("fewer live values", _growth)


@dataclass(frozen=True)
class Ranking:
    """Compares the candidates by one criterion after another, and last by source order."""

    name: str
    ends: tuple[str, ...]
    criteria: tuple[Criterion, ...]

    def pick(self, zones: Sequence[Zone]) -> Pick:
        picks = [self._pick_in(zone) for zone in zones]
        return picks[0] if len(picks) == 1 else min(picks, key=_regret)

    def _pick_in(self, zone: Zone) -> Pick:
        nodes = zone.candidates()
        if len(nodes) == 1:
            return Pick(zone, nodes[0], "only choice" if len(zone.ready) + len(zone.pending) == 1 else STALL.name)
        for criterion in self.criteria:
            if scores := criterion.scores(zone, nodes):
                best = min(scores)
                nodes = [node for node, score in zip(nodes, scores, strict=True) if score == best]
                if len(nodes) == 1:
                    return Pick(zone, nodes[0], criterion.name)
        return Pick(zone, nodes[0], "source order")


def _regret(pick: Pick) -> tuple[int, ...]:
    """Between the two ends: the pick that does less harm now, since the other may yet find a better one."""
    zone, node, _ = pick
    return sum(_excess(zone, [node])), zone.stall(node), -zone.path(node)


class RandomOrder:
    """Any legal order. It finds missing edges, which a sensible strategy might never act on."""

    name = "random"
    ends = ("top", "bottom")

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)

    def pick(self, zones: Sequence[Zone]) -> Pick:
        zone = self._random.choice(zones)
        return Pick(zone, self._random.choice(zone.choices()), "chance")


_HARM = (FUSION, PRESSURE, STALL, WRITE_PORT)
_SPEED = (CLUSTER, CRITICAL_RESOURCE, CRITICAL_PATH)

STRATEGIES: dict[str, Strategy] = {
    strategy.name: strategy
    for strategy in (
        Ranking("top-down", ("top",), (*_HARM, EARLY_EXIT, *_SPEED)),
        Ranking("bottom-up", ("bottom",), (*_HARM, EARLY_EXIT, *_SPEED)),
        Ranking("bidirectional", ("bottom", "top"), (*_HARM, EARLY_EXIT, *_SPEED)),
        # Departs from the source only to fill a stall, so it keeps few values live.
        Ranking("fill-stalls", ("top",), (*_HARM, EARLY_EXIT, CLUSTER)),
        # Starts long chains early even if an exit may make them useless.
        Ranking("speculative", ("top",), (*_HARM, *_SPEED)),
        Ranking("least-pressure", ("bottom",), (FUSION, PRESSURE, FEWER_VALUES, STALL)),
    )
}
