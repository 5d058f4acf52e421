"""Local search on a finished schedule, for hot code that still stalls.

A list scheduler never takes a choice back, and sees a loop's next iteration only dimly. This moves
one instruction at a time, with whatever must move with it, and keeps each move that is no worse.
"""

import random
from collections.abc import Sequence

from stretto.transforms.scheduling.graph import Node
from stretto.transforms.scheduling.region import Region

_REACH = 10
"""How far from a stall an instruction is usually fetched."""


def refine(region: Region, start: Sequence[Node], trials: int, goal: float) -> list[Node]:
    """An order that costs no more than `start`. The search ends early if it reaches the goal."""
    chance = random.Random(0)
    order = best = list(start)
    cost = region.cost([node.instruction for node in order])
    stalls = _stalls(region, order)
    for _ in range(trials):
        if cost <= goal or len(order) < 3:
            break
        moved = _move(order, *_propose(chance, len(order), stalls))
        if moved == order:
            continue
        instructions = [node.instruction for node in moved]
        if (cycles := region.cycles(instructions)) > cost + 1e-6:
            continue
        if (new_cost := round(cycles + region.register_cycles(instructions), 6)) <= cost:
            # A move that only ties is walked on from, but does not reach the output.
            best = moved if new_cost < cost else best
            order, cost, stalls = moved, new_cost, _stalls(region, moved)
    return best


def _stalls(region: Region, order: Sequence[Node]) -> list[int]:
    """The positions of the instructions that wait."""
    timeline = region.warm_timeline([node.instruction for node in order])
    return [at for at, node in enumerate(order) if timeline.cycle < timeline.issue(node.instruction)]


def _propose(chance: random.Random, count: int, stalls: Sequence[int]) -> tuple[int, int]:
    """A position to move from and one to move to: mostly into a stall or across it, sometimes anywhere."""
    kind = chance.random()
    if not stalls or kind < 0.2:
        source = chance.randrange(count)
        return source, (source + chance.randint(-_REACH, _REACH)) % count
    stall = chance.choice(stalls)
    if kind < 0.4:
        source = chance.randrange(count)
        return source, stall - (source < stall)
    return (stall + chance.randint(-_REACH, _REACH)) % count, (stall + chance.randint(-3, 2)) % count


def _move(order: list[Node], source: int, target: int) -> list[Node]:
    """Move a node up with those that it depends on, or down with those that depend on it."""
    moving = {order[source]: None}
    staying: list[Node] = []
    if target > source:
        for node in order[source + 1 : target + 1]:
            if moving.keys().isdisjoint(node.predecessors):
                staying.append(node)
            else:
                moving[node] = None
        return [*order[:source], *staying, *moving, *order[target + 1 :]]
    for node in reversed(order[target:source]):
        if moving.keys().isdisjoint(node.successors):
            staying.append(node)
        else:
            moving[node] = None
    return [*order[:target], *reversed(moving), *reversed(staying), *order[source + 1 :]]
