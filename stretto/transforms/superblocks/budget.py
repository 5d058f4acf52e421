"""How much code superblock formation may add to a function, and at what price."""

from dataclasses import dataclass

from stretto.analysis.loops import Loop
from stretto.dialects.target import target_of
from stretto.transforms.superblocks.draft import Draft, Node, total_size


@dataclass(frozen=True)
class Allowance:
    growth: int
    """Per cent of the function's size."""
    floor: int
    """Instructions that even the smallest function may gain."""
    price: int
    """Instructions that may be spent to save 1% of the time of a loop nest, or of a function outside its loops."""
    largest: int
    """Instructions in one copy."""


_BY_LEVEL = {2: Allowance(60, 48, 8, 48), 3: Allowance(150, 120, 20, 96)}


class Budget:
    def __init__(self, draft: Draft, growth: int | None = None) -> None:
        function = draft.function
        self.allowance = _BY_LEVEL[3 if target_of(function).level >= 3 else 2]
        size = total_size(draft.originals.values())
        if {"cold", "optsize"} & set(function.contract.traits):
            self.remaining = 0
        elif growth is None:
            self.remaining = self.allowance.floor + size * self.allowance.growth // 100
        else:
            self.remaining = size * growth // 100
        self._nests: dict[Loop | None, Loop | None] = {}
        self._times: dict[Loop | None, float] = {}
        self.survey(draft)

    def survey(self, draft: Draft) -> None:
        """Estimate the time of each loop nest of a new draft."""
        self._nests = {None: None}
        for loop in draft.loops.loops:
            self._nests[loop] = self._nests[loop.parent] or loop
        self._times = dict.fromkeys(self._nests.values(), 0.0)
        for node in draft.originals.values():
            self._times[self._nests[node.loop]] += node.frequency * node.size
        self._times[None] = sum(self._times.values())

    def allows(self, size: int, cycles: float, where: Node) -> bool:
        """Whether `size` instructions may be spent, and are worth the cycles that they save in each call."""
        worth = 100 * cycles * self.allowance.price >= size * self._times[self._nests[where.loop]]
        return worth and size <= min(self.remaining, self.allowance.largest)

    def buy(self, size: int, cycles: float, where: Node) -> bool:
        """Spend the instructions if that is allowed."""
        if allowed := self.allows(size, cycles, where):
            self.remaining -= size
        return allowed
