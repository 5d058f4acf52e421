"""A run of instructions that is scheduled as one, with what it must know of the code around it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stretto.machines.model import Machine
from stretto.transforms.scheduling.instruction import Instruction, Name
from stretto.transforms.scheduling.pressure import Demand
from stretto.transforms.scheduling.timeline import Timeline, Write

SPILL_CYCLES = 2
"""A store and a load."""


class Exit(NamedTuple):
    """A way to go on after an instruction, other than to the next one of the region."""

    probability: float
    """That a run which enters the region goes this way."""
    needs: Mapping[Name, int] = {}
    """The values that the code there reads early, each with how many cycles later it does."""


@dataclass(eq=False)
class Region:
    """Part of a block, or a trace of blocks with the branches between them."""

    machine: Machine
    instructions: list[Instruction]
    pending: Mapping[Name, Write] = field(default_factory=dict[Name, Write])
    """The results still on their way when it starts."""
    exits: dict[Instruction, list[Exit]] = field(default_factory=dict[Instruction, list[Exit]])
    """By the instruction that they follow. Without any, every run passes through the whole region."""
    carried: Sequence[tuple[Name, Name]] | None = None
    """If its last branch usually returns to its start: each block argument, with its next value."""
    must_follow: Sequence[tuple[Name, Name]] = ()
    """Pairs of an old and a new value for one register: the new is not made before the old has been read."""
    demand: Demand | None = None
    """None after allocation."""
    scratch: Mapping[str, int] = field(default_factory=dict[str, int])
    """For each class, the excess pressure, which is negative, from which on a register must be saved."""
    spill_cycles: float = SPILL_CYCLES
    frequency: float = 1.0
    """How often it runs for each call of its function."""

    name: str = ""
    """What remarks call it."""

    def timeline(self) -> Timeline:
        return Timeline(self.machine, self.pending.items())

    def warm_timeline(self, order: Sequence[Instruction]) -> Timeline:
        """The state in which a typical run starts: for a loop, that after an iteration."""
        timeline = self.timeline()
        if self.carried is not None:
            for instruction in order:
                timeline.issue(instruction)
            timeline.start_iteration(self.carried)
        return timeline

    def cycles(self, order: Sequence[Instruction]) -> float:
        """The expected cycles of a run, with those that the code after it waits for its results."""
        timeline = self.warm_timeline(order)
        start, total, staying = timeline.cycle, 0.0, 1.0
        for instruction in order:
            timeline.issue(instruction)
            for probability, needs in self.exits.get(instruction, ()):
                total += probability * (timeline.cycle - start + timeline.wait_for(needs))
                staying -= probability
        return total + staying * (timeline.cycle - start)

    def issue_cycles(self) -> float:
        """What `cycles` would be if nothing ever waited and no instruction crossed a branch."""
        slots, total, staying = 0, 0.0, 1.0
        for instruction in self.instructions:
            slots += instruction.slots
            for probability, _ in self.exits.get(instruction, ()):
                total += probability * (slots // self.machine.issue_width)
                staying -= probability
        return total + staying * (slots // self.machine.issue_width)

    def register_cycles(self, order: Sequence[Instruction]) -> float:
        """What allocation will have to add to a run: spills, saves, and copies on the back edge."""
        if self.demand is None:
            return 0
        total = float(self._copies(order))
        for kind, over in self.demand.peaks(order).items():
            saved = min(over, 0) - self.scratch.get(kind, 0)
            total += self.spill_cycles * max(over, 0) + SPILL_CYCLES * max(saved, 0) / max(self.frequency, 1)
        return total

    def _copies(self, order: Sequence[Instruction]) -> int:
        """A loop's variable needs a copy if its next value is made while the old one is still needed."""
        argument_of = {value: argument for argument, value in self.carried or ()}
        replaced: set[Name] = set()
        copied: set[Name] = set()
        for instruction in order if argument_of else ():
            copied.update(replaced.intersection((*instruction.reads, *instruction.keeps)))
            replaced.update(argument_of[name] for name in instruction.writes if name in argument_of)
        return len(copied)

    def cost(self, order: Sequence[Instruction]) -> float:
        # Rounded, so that the order of a floating-point sum never passes for an improvement.
        return round(self.cycles(order) + self.register_cycles(order), 6)
