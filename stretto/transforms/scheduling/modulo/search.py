"""Looks for plans: modulo schedules at rising intervals, then local search from the best of them."""

import random
from collections.abc import Iterator, Sequence
from itertools import pairwise

from stretto.transforms.scheduling.modulo.body import MOST_STAGES, Arc
from stretto.transforms.scheduling.modulo.iterative import ModuloScheduler, heights
from stretto.transforms.scheduling.modulo.plan import Plan
from stretto.transforms.scheduling.resources import unit_queues

_MOST_COPIES = 4


def plans_at(listed: Plan, interval: int) -> Iterator[Plan]:
    """Modulo schedules for one interval, those that are likely to need less code first."""
    body = listed.body
    # A step that only the branch waits for fits any hole, so it is placed last.
    steps = {variable.update for variable in body.stepped.values()}
    for arcs in _constraints(listed):
        if (height := heights(len(body.instructions), arcs, interval)) is None:
            continue
        scheduler = ModuloScheduler(body, arcs, interval)
        for priority in ([at for _, at in sorted((-length, at) for at, length in enumerate(height))], listed.order):
            if (times := scheduler.schedule(sorted(priority, key=lambda at: at in steps))) is not None:
                plan = Plan.from_times(body, times, interval)
                if plan.copies <= _MOST_COPIES:
                    yield plan


def _constraints(listed: Plan) -> Iterator[list[Arc]]:
    """The dependences, first with wishes added and then without."""
    body = listed.body
    # Instructions of one cycle issue in no particular order, so every dependence takes a cycle.
    needed = [arc._replace(latency=max(arc.latency, 1)) for arc in body.arcs]
    # Gaps between the users of a unit that is not pipelined would be too short for another.
    for queue in unit_queues([body.instructions[at] for at in listed.order], body.machine):
        for turn, ((first, cycles), (second, _)) in enumerate(pairwise([*queue, queue[0]]), 1):
            needed.append(Arc(listed.order[first], listed.order[second], cycles, turn // len(queue), "unit"))
    # A value that is read before its next version is made needs one register, and no copy of the kernel.
    short_lives = [
        Arc(arc.target, arc.source, 1, 1 - arc.distance, "anti")
        for arc in body.arcs
        if arc.kind == "data" and arc.distance <= 1 and arc.source != arc.target
    ]
    yield needed + short_lives
    yield needed


def improve(start: Plan, trials: int, goal: int) -> Plan:
    """Move one instruction at a time, also to another stage, and keep each move that is no slower.

    The timeline judges, so this also finds what the modulo scheduler's simpler table cannot see.
    """
    if not start.is_legal():  # a list schedule may move a step further than the offsets of every stage allow
        return start
    chance = random.Random(0)
    body = start.body
    touching: list[list[Arc]] = [[] for _ in body.instructions]
    for arc in body.arcs:
        if arc.source != arc.target:
            touching[arc.source].append(arc)
            touching[arc.target].append(arc)
    plan = best = start
    for _ in range(trials):
        if best.interval <= goal:
            break
        at = chance.randrange(len(plan.order) - 1)
        if (moved := _move(plan, at, touching[at], chance)) is None or moved.interval > plan.interval:
            continue
        if moved.copies <= start.copies and moved.stages <= max(start.stages, 2):
            plan = moved
            best = min(best, plan, key=lambda each: each.interval)
    return best


def _move(plan: Plan, at: int, arcs: Sequence[Arc], chance: random.Random) -> Plan | None:
    """Put an instruction somewhere else between those that it must follow and precede."""
    order = [other for other in plan.order if other != at]
    count = len(order)
    time = {other: plan.stage[other] * count + place for place, other in enumerate(order)}
    # Time t means just before the instruction of that time, so the branch stays last.
    earliest = max([0, *(time[arc.source] + 1 - arc.distance * count for arc in arcs if arc.target == at)])
    latest = min(
        [MOST_STAGES * count - 1, *(time[arc.target] + arc.distance * count for arc in arcs if arc.source == at)]
    )
    now = plan.stage[at] * count + plan.order.index(at)
    target = chance.randint(max(earliest, now - count // 2), min(latest, now + count // 2))
    if target == now:
        return None
    stage = list(plan.stage)
    stage[at], place = divmod(target, count)
    return Plan(plan.body, [*order[:place], at, *order[place:]], stage)
