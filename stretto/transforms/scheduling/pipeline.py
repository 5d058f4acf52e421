"""`mach-pipeline`: overlaps the iterations of a loop, so that one's work fills another's latencies.

Needs `mach` in SSA form. It takes loops of one block without calls, and changes one only if that
beats the list schedule at the expected trip count, fits the registers, and is worth its code.

    loop: x = load p               x = load p; p += 8; if p == end goto last
          y = x * k        =>      loop: y = x * k; x = load p; p += 8
          store y, p                     store y, p - 16
          p += 8                         if p != end goto loop
          if p != end goto loop    last: y = x * k; store y, p - 8
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

from xdsl.ir import Block

from stretto.dialects import cfg, mach
from stretto.dialects.target import target_of
from stretto.machines.model import machine_of
from stretto.remarks import remark
from stretto.transforms.base import FunctionPass, Level
from stretto.transforms.scalar.dead_code import erase_dead_code
from stretto.transforms.scheduling.mach_regions import MachRegions
from stretto.transforms.scheduling.mach_view import REGISTERS, MachView
from stretto.transforms.scheduling.modulo.body import Arc, LoopBody, Refusal
from stretto.transforms.scheduling.modulo.bounds import Bound, lower_bound
from stretto.transforms.scheduling.modulo.expand import expand
from stretto.transforms.scheduling.modulo.iterative import ModuloScheduler, heights
from stretto.transforms.scheduling.modulo.plan import Plan
from stretto.transforms.scheduling.scheduler import Scheduler

_LONGEST_BODY = 200
_MOST_COPIES = 4
_INTERVALS_TRIED = 6
_COLD = 0.5
"""Runs of a loop's body for each call of its function."""
_GUARD_CYCLES = 1
_WORTH = {2: 0.0015, 3: 0.0003}
"""By optimisation level: the share of a loop's time that each added instruction must save."""


@dataclass(frozen=True)
class Pipeline(FunctionPass[mach.FuncOp]):
    """Overlaps the iterations of loops of one block, by modulo scheduling."""

    name = "mach-pipeline"
    levels = (Level.MACH,)

    always: bool = False
    """Pipeline wherever that shortens the interval, whatever the trip count and the growth in code."""

    def run(self, function: mach.FuncOp) -> None:
        if not any(_is_loop(block) for block in function.body.blocks):
            return
        regions = MachRegions(function, machine_of(function))
        # Every loop is judged before any changes, since the analyses are of the function as it came.
        loops = [block for block in regions.graph.blocks if _is_loop(block)]
        plans = [plan for block in loops if (plan := self._judge(block, regions))]
        for plan in plans:
            # An earlier expansion may have renamed the values that this loop starts from.
            body = LoopBody(plan.body.block, MachView(function, regions.machine))
            fresh = Plan(body, plan.order, plan.stage)
            expand(fresh, _needs_guards(fresh))
        if plans:
            erase_dead_code(function.body)

    def _judge(self, block: Block, regions: MachRegions) -> Plan | None:
        name = f"loop {regions.name_of(block)}"
        try:
            candidate = _Candidate(block, regions, self.always)
            plan = candidate.best_plan()
        except Refusal as refusal:
            remark(regions.function, f"{name} is not pipelined: {refusal.reason}")
            return None
        copies = f", kernel repeated {plan.copies} times" if plan.copies > 1 else ""
        remark(
            regions.function,
            f"{name} is pipelined: interval {plan.interval:g} (was {candidate.listed_interval:g}), "
            f"{_describe(candidate.bound)}, {plan.stages} stage{'s' * (plan.stages > 1)}{copies}",
        )
        return plan


def _is_loop(block: Block) -> bool:
    last = block.last_op
    return isinstance(last, mach.ConditionalBranchOp) and list(last.successors).count(block) == 1


def _needs_guards(plan: Plan) -> bool:
    return (plan.body.known_trips() or 0) < plan.stages


def _describe(bound: Bound) -> str:
    return f"bound {bound.cycles} set by {bound.limit}"


class _Candidate:
    """One loop, with the list schedule that pipelining has to beat."""

    def __init__(self, block: Block, regions: MachRegions, always: bool) -> None:
        self._always = always
        self._check_wanted(block, regions)
        self.body = body = LoopBody(block, regions.view)
        self.bound = lower_bound(body.instructions, body.arcs, body.machine)
        (region,) = regions.regions([block], body.instructions)
        order = Scheduler().order(region)
        self.listed = Plan(body, [body.position[each.op] for each in order], [0] * len(order))
        passed_on = sum(value in body.next_value and value is not old for old, value in body.next_value.items())
        alone = replace(region, exits={})
        self._listed_extra = max(round(alone.cost(order) - self.listed.interval), 0) + passed_on
        """The spills and copies in each iteration of the list schedule."""
        self._room = Counter(REGISTERS)
        for value in (*regions.liveness.live_in[block], *block.args):
            if (kind := regions.view.register_class(value)) is not None and body.producer(value) is None:
                self._room[kind] -= 1
        self._trips = body.known_trips() or 1 / max(regions.shares[block][1 - body.back], 1e-3)
        self._worth = _WORTH[max(target_of(body.branch).level, 2)]

    def _check_wanted(self, block: Block, regions: MachRegions) -> None:
        hints = cfg.terminator(block).flow.loop or cfg.LoopHints()
        if not hints.pipeline:
            raise Refusal("its hints forbid it")
        if hints.remainder and not self._always:
            raise Refusal("it runs only left-over iterations")
        if regions.frequency[block] < _COLD and not self._always:
            raise Refusal("it seldom runs")
        if len(block.ops) > _LONGEST_BODY:
            raise Refusal(f"it has more than {_LONGEST_BODY} instructions")

    @property
    def listed_interval(self) -> float:
        return self.listed.interval + self._listed_extra

    def best_plan(self) -> Plan:
        listed = self.listed_interval
        state = f"interval {listed:g}, {_describe(self.bound)}"
        if listed <= self.bound.cycles:
            raise Refusal(f"its list schedule is at the bound: {state}")
        if not self._always and 1 - self.bound.cycles / listed <= self._worth * len(self.body.instructions):
            raise Refusal(f"it is too near the bound to repay more code: {state}")
        best, why = None, "no modulo schedule is faster"
        intervals = range(self.bound.cycles, ceil(listed))
        for interval in intervals[:: ceil(len(intervals) / _INTERVALS_TRIED)]:
            if best is not None and best.interval <= interval:
                break
            for plan in self._plans(interval):
                if plan.live_values() - self._room:
                    why = "the registers would run out"
                elif plan.interval < listed and (best is None or self._gain(plan) > self._gain(best)):
                    best = plan
        if best is None:
            raise Refusal(f"{why}: {state}")
        if self._gain(best) <= 0:
            trips = f"{self._trips:.3g} iterations"
            raise Refusal(f"an interval of {best.interval:g} does not repay its prologue and code in {trips}: {state}")
        return best

    def _plans(self, interval: int) -> Iterator[Plan]:
        """Modulo schedules at one interval: first those in which no value outlives it."""
        body = self.body
        # Instructions of one cycle issue in no particular order, so every dependence takes a cycle.
        needed = [arc._replace(latency=max(arc.latency, 1)) for arc in body.arcs]
        short_lives = [
            Arc(arc.target, arc.source, 1, 1 - arc.distance, "anti")
            for arc in body.arcs
            if arc.kind == "data" and arc.distance <= 1 and arc.source != arc.target
        ]
        for arcs in (needed + short_lives, needed):
            if (height := heights(len(body.instructions), arcs, interval)) is None:
                continue
            scheduler = ModuloScheduler(body, arcs, interval)
            # A step that only the branch waits for fits any hole, so it is placed last.
            fillers = {variable.update for variable in body.stepped.values()}
            by_height = sorted(range(len(height)), key=lambda at: (at in fillers, -height[at]))
            found = False
            for priority in (by_height, sorted(self.listed.order, key=lambda at: at in fillers)):
                if (times := scheduler.schedule(priority)) is not None:
                    plan = Plan.from_times(body, times, interval)
                    if plan.copies <= _MOST_COPIES and (plan.stages > 1 or plan.copies > 1):
                        found = True
                        yield plan
            if found:
                return

    def _gain(self, plan: Plan) -> float:
        """The share of the loop's time that a plan saves, less the price of its code."""
        listed = self.listed.cycles(self._trips) + self._listed_extra * self._trips
        guards = _needs_guards(plan)
        growth = plan.size(guards) - len(plan.order)
        if self._always:
            return 1 / (plan.interval + growth / 1000)
        # Each exit of a repeated kernel has to bring its values into the registers that the epilogue expects.
        extra = guards * _GUARD_CYCLES * (plan.stages - 1) + (plan.copies > 1) * plan.live_values().total() / 2
        return 1 - (plan.cycles(self._trips) + extra) / listed - self._worth * growth
