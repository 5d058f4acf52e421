"""A loop's instructions in stages, and what running them that way would cost.

In step k of the pipeline, stage s works on iteration k - s. A list schedule is a plan with one stage.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Self

from stretto.transforms.scheduling.modulo.body import LoopBody
from stretto.transforms.scheduling.timeline import Timeline

_SAMPLED_STEPS = 2


@dataclass(frozen=True)
class Plan:
    body: LoopBody
    order: Sequence[int]
    """The instructions in the order in which a step issues them. The branch is the last."""
    stage: Sequence[int]
    """Of each instruction."""

    @classmethod
    def from_times(cls, body: LoopBody, times: Sequence[int], interval: int) -> Self:
        order = sorted(range(len(times)), key=lambda at: (times[at] % interval, at))
        return cls(body, order, [time // interval for time in times])

    @cached_property
    def stages(self) -> int:
        return max(self.stage) + 1

    def is_legal(self) -> bool:
        place = {at: place for place, at in enumerate(self.order)}
        return all(
            (self.stage[arc.source], place[arc.source]) < (self.stage[arc.target] + arc.distance, place[arc.target])
            for arc in self.body.arcs
        )

    def step(self, number: int, started: int) -> Iterator[tuple[int, int]]:
        """The instructions of one step, each with its iteration, if only so many iterations have started."""
        return ((at, number - self.stage[at]) for at in self.order if 0 <= number - self.stage[at] < started)

    def drain(self, started: int) -> Iterator[tuple[int, int]]:
        """What is left to do once so many iterations have started and no more will."""
        return (each for number in range(started, started + self.stages - 1) for each in self.step(number, started))

    @cached_property
    def lifetimes(self) -> dict[int, tuple[int, int]]:
        """From when to when each result is live, in instructions since its iteration began."""
        count = len(self.order)
        time = {at: self.stage[at] * count + place for place, at in enumerate(self.order)}
        end = dict(time)
        for arc in self.body.arcs:
            if arc.kind == "data":
                end[arc.source] = max(end[arc.source], time[arc.target] + arc.distance * count)
        # What the code after the loop reads must last until the branch has decided.
        for value in self.body.escaping:
            if made := self.body.producer(value):
                end[made[0]] = max(end[made[0]], (made[1] + 1) * count - 1)
        return {at: (time[at], end[at]) for at in range(count) if self.body.instructions[at].writes}

    @cached_property
    def copies(self) -> int:
        """How often the kernel is repeated so that each live version of a value has its own register.

        This is Lam's modulo variable expansion.
        """
        return max([1, *(ceil((end - start) / len(self.order)) for start, end in self.lifetimes.values())])

    def live_values(self) -> Counter[str]:
        """For each register class, the most results that are live at once in the kernel."""
        count = len(self.order)
        live: dict[str, list[int]] = {}
        for at, (start, end) in self.lifetimes.items():
            for name in self.body.instructions[at].writes:
                if (kind := self.body.view.register_class(name)) is not None:
                    places = live.setdefault(kind, [0] * count)
                    for time in range(start, end):
                        places[time % count] += 1
        return Counter({kind: max(places) for kind, places in live.items()})

    def size(self, guards: bool) -> int:
        """The instructions of the prologue, the kernel and the epilogues."""
        short = range(1, self.stages - 1) if guards else ()
        return (self.stages - 1 + self.copies) * len(self.order) + sum(len(list(self.drain(n))) for n in short)

    @cached_property
    def _timing(self) -> tuple[float, float]:
        """The cycles of a step of the kernel, and those that filling and draining add to a run."""
        has_late_results = any(self.body.machine.timing[each.timing].needs_idle_port for each in self.body.instructions)
        return min(self._run(pads) for pads in {False, has_late_results})

    def _run(self, pads: bool) -> tuple[float, float]:
        timeline = Timeline(self.body.machine, pads=pads)
        started = self.stages + _SAMPLED_STEPS
        ends: list[int] = []
        for number in range(started):
            for at, iteration in self.step(number, started):
                timeline.issue(self.body.instance(at, iteration))
            ends.append(timeline.cycle)
        for at, iteration in self.drain(started):
            timeline.issue(self.body.instance(at, iteration))
        interval = (ends[-1] - ends[-1 - _SAMPLED_STEPS]) / _SAMPLED_STEPS
        return interval, timeline.cycle - interval * started

    @property
    def interval(self) -> float:
        return self._timing[0]

    def cycles(self, trips: float) -> float:
        interval, overhead = self._timing
        return interval * trips + overhead
