"""Register pressure: how many values are live at once in a partly or wholly ordered region."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from stretto.transforms.scheduling.instruction import Instruction, Name

_LARGEST_STEP = 3
"""The operands of a fused multiply-add. With this many registers free, no choice can lead to a spill."""


class Demand:
    """The values that a region in SSA form touches, and the registers that are left for them."""

    def __init__(
        self,
        instructions: Sequence[Instruction],
        live_out: Collection[Name],
        register_class: Callable[[Name], str | None],
        registers: Mapping[str, int],
    ) -> None:
        self.inputs = {each: tuple(dict.fromkeys((*each.reads, *each.keeps))) for each in instructions}
        self.readers = Counter(name for names in self.inputs.values() for name in names)
        written = dict.fromkeys(name for each in instructions for name in each.writes)
        touched = (*self.readers, *written)
        self.kind = {name: kind for name in touched if (kind := register_class(name)) is not None}
        self.live_in = [name for name in self.kind if name not in written]
        self.live_out = [name for name in self.kind if name in live_out]
        self.readers.update(self.live_out)
        self.room = dict(registers)
        for name in live_out:
            if name not in self.kind and (kind := register_class(name)) is not None:
                self.room[kind] -= 1

    def peaks(self, order: Iterable[Instruction]) -> dict[str, int]:
        """For each class, by how much the most values that are live at once exceed the room."""
        pressure = ForwardPressure(self)
        peaks = dict(pressure.over)
        for instruction in order:
            pressure.place(instruction)
            for kind, over in pressure.over.items():
                if over > peaks[kind]:
                    peaks[kind] = over
        return peaks


class Pressure(ABC):
    """The live values at the edge of a growing schedule."""

    def __init__(self, demand: Demand, live: Iterable[Name]) -> None:
        self.demand = demand
        self.over = {kind: -room for kind, room in demand.room.items()}
        """For each class, the live values less the registers for them."""
        for name in live:
            self.over[demand.kind[name]] += 1

    @abstractmethod
    def changes(self, instruction: Instruction) -> tuple[list[Name], list[Name]]:
        """The values that would begin and cease to be live if the instruction were placed."""

    def _after(self, instruction: Instruction) -> dict[str, int]:
        over, kinds = dict(self.over), self.demand.kind
        begun, ended = self.changes(instruction)
        for name in begun:
            over[kinds[name]] += 1
        for name in ended:
            over[kinds[name]] -= 1
        return over

    def is_tight(self) -> bool:
        """Whether the next instruction could take the last register of a class."""
        return max(self.over.values()) + _LARGEST_STEP > 0

    def excess(self, instruction: Instruction) -> int:
        """How many values would lack a register after the instruction."""
        return sum(over for over in self._after(instruction).values() if over > 0)

    def growth(self, instruction: Instruction) -> int:
        begun, ended = self.changes(instruction)
        return len(begun) - len(ended)

    def place(self, instruction: Instruction) -> None:
        self.over = self._after(instruction)


class ForwardPressure(Pressure):
    def __init__(self, demand: Demand) -> None:
        super().__init__(demand, demand.live_in)
        self._readers = dict(demand.readers)

    def changes(self, instruction: Instruction) -> tuple[list[Name], list[Name]]:
        readers, kinds = self._readers, self.demand.kind
        return (
            [name for name in instruction.writes if name in readers and name in kinds],
            [name for name in self.demand.inputs[instruction] if readers[name] == 1 and name in kinds],
        )

    def place(self, instruction: Instruction) -> None:
        super().place(instruction)
        for name in self.demand.inputs[instruction]:
            self._readers[name] -= 1


class BackwardPressure(Pressure):
    def __init__(self, demand: Demand) -> None:
        super().__init__(demand, demand.live_out)
        self._live = set(demand.live_out)

    def changes(self, instruction: Instruction) -> tuple[list[Name], list[Name]]:
        live, kinds = self._live, self.demand.kind
        return (
            [name for name in self.demand.inputs[instruction] if name not in live and name in kinds],
            [name for name in instruction.writes if name in live and name in kinds],
        )

    def place(self, instruction: Instruction) -> None:
        super().place(instruction)
        self._live.update(self.demand.inputs[instruction])
