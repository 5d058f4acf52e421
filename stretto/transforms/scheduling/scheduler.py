"""Orders one region: tries strategies while stalls remain, prices each result, and keeps the cheapest.

The source order is a candidate too, and wins ties, so by the model scheduling never makes code worse.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from stretto.transforms.scheduling.graph import DependenceGraph, Node
from stretto.transforms.scheduling.instruction import Effect, Instruction
from stretto.transforms.scheduling.list_scheduler import build_graph, list_schedule, measure, order_of
from stretto.transforms.scheduling.mutations import Mutation, fuse_pairs, update_in_place
from stretto.transforms.scheduling.refine import refine
from stretto.transforms.scheduling.region import Region
from stretto.transforms.scheduling.strategies import STRATEGIES, Pick, Strategy

COLD = 0.05
HOT = 3.0
"""Runs of a region for each call of its function."""
_SEARCH_STEPS = 20_000
"""The instructions that local search may time for a hot region."""


@dataclass(frozen=True)
class Outcome:
    region: Region
    graph: DependenceGraph
    order: list[Node]
    cost: float
    strategy: str
    picks: Sequence[Pick] = ()

    @property
    def instructions(self) -> list[Instruction]:
        return [node.instruction for node in self.order]


@dataclass(frozen=True)
class Scheduler:
    strategy: Strategy | None = None
    """If given, its order is taken as it is."""
    mutations: Sequence[Mutation] = (fuse_pairs, update_in_place)
    local_search: bool = True
    observer: Callable[[Outcome], None] | None = field(default=None, compare=False)
    """Called for each region; those that would have been passed over are scheduled for its sake."""

    def order(self, region: Region) -> list[Instruction]:
        source = region.instructions
        if len(source) < 2:
            return source
        if self.strategy is not None:
            outcome = _run(build_graph(region, self.mutations), region, region, self.strategy)
        else:
            cost = region.cost(source)
            if self.observer is None and cost <= _goal(region) and not _may_gain_without_stalls(region):
                return source
            outcome = self._search(region, cost)
        if self.observer is not None:
            self.observer(outcome)
        return outcome.instructions

    def _search(self, region: Region, source_cost: float) -> Outcome:
        graph = build_graph(region, self.mutations)
        best = Outcome(region, graph, graph.nodes, source_cost, "source")
        goal = _goal(region)
        if best.cost <= goal and not _may_gain_without_stalls(region):
            return best
        for strategy in _portfolio(region):
            best = min(best, _run(graph, region, region, strategy), key=lambda outcome: outcome.cost)
            if best.cost <= goal:
                return best
        if region.carried is not None:
            # Now it is known which results of one iteration are late for the next.
            warm = replace(region, pending=region.warm_timeline(best.instructions).pending())
            measure(graph, warm)
            best = min(best, _run(graph, warm, region, STRATEGIES["top-down"]), key=lambda outcome: outcome.cost)
        if self.local_search and region.frequency >= HOT and best.cost > goal:
            # The wishes of the mutations have a price in `cost`, so the search may go against them.
            free = build_graph(region)
            count = len(free.nodes)
            trials = min(_SEARCH_STEPS // count, count * count)
            order = refine(region, [free.nodes[node.index] for node in best.order], trials, goal)
            if (cost := region.cost([node.instruction for node in order])) < best.cost:
                order = [graph.nodes[node.index] for node in order]
                best = replace(best, order=order, cost=cost, strategy=f"{best.strategy} and local search")
        return best


def _run(graph: DependenceGraph, assumed: Region, region: Region, strategy: Strategy) -> Outcome:
    picks = list_schedule(graph, assumed, strategy)
    order = order_of(picks)
    return Outcome(region, graph, order, region.cost([node.instruction for node in order]), strategy.name, picks)


def _goal(region: Region) -> float:
    return round(region.issue_cycles(), 6)


def _has_side_exits(region: Region) -> bool:
    return any(instruction.effect is Effect.EXIT for instruction in region.instructions[:-1])


def _may_gain_without_stalls(region: Region) -> bool:
    return bool(region.machine.fusions) or (region.frequency >= HOT and _has_side_exits(region))


def _portfolio(region: Region) -> Iterator[Strategy]:
    """The strategies that a region is worth, the likeliest to succeed first."""
    yield STRATEGIES["top-down"]
    if region.frequency < COLD or len(region.instructions) < 5:
        return
    yield STRATEGIES["bottom-up"]
    if _has_side_exits(region):
        yield STRATEGIES["speculative"]
    if region.demand is not None and region.register_cycles(region.instructions):
        yield STRATEGIES["least-pressure"]
    if region.frequency >= HOT or len(region.instructions) > 30:
        yield STRATEGIES["fill-stalls"]
    if region.frequency >= HOT:
        yield STRATEGIES["bidirectional"]
