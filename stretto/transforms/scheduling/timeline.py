"""When each instruction of a sequence issues on an in-order core, as far as a compiler can foresee.

The core waits by itself, so a schedule is only an order, and this is how the scheduler prices one.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from stretto.machines.model import Machine
from stretto.transforms.scheduling.instruction import Effect, Instruction, Location, Name
from stretto.transforms.scheduling.resources import Reservations, costs_of


class Write(NamedTuple):
    """A result on its way."""

    cycle: int
    """When its instruction issued, plus any time that the result has since been held up."""
    timing: str


def fuses(machine: Machine, first: Instruction, second: Instruction) -> bool:
    """Whether the two issue as one when they are neighbours. Before allocation, whether they could."""
    if not (first.writes and first.writes[0] in second.reads and machine.fuses(first.spelling, second.spelling)):
        return False
    return not isinstance(first.writes[0], str) or first.writes[0] in second.writes


class Timeline:
    """The state of the core after some instructions. Cycle 0 is the first in which the next could issue."""

    def __init__(self, machine: Machine, pending: Iterable[tuple[Name, Write]] = ()) -> None:
        self.machine = machine
        self.costs = costs_of(machine)
        self.cycle = 0
        """The first cycle with a free issue slot."""
        self.writes = dict(pending)
        self.units = Reservations(machine)
        self._slots_used = 0
        self._previous: tuple[int, Instruction] | None = None
        """The last instruction and its cycle, if it could begin a fusion pair."""
        self._stores: list[tuple[int, Location]] = []
        """The stores that have not reached the cache, each with the last cycle in which it may not have."""
        self._wants_port: tuple[int, Instruction] | None = None
        """The cycle in which a late result will take the write port if nothing else does."""

    def operands_ready(self, instruction: Instruction) -> int:
        ready, writes, costs = 0, self.writes, self.costs
        for operand, name in enumerate(instruction.reads):
            if (write := writes.get(name)) is not None:
                cost = costs[write.timing]
                latency = (
                    self.machine.latency(write.timing, instruction.timing, operand) if cost.bypassed else cost.latency
                )
                if write.cycle + latency > ready:
                    ready = write.cycle + latency
        for name in instruction.writes:
            if (write := writes.get(name)) is not None:
                ready = max(ready, write.cycle + costs[write.timing].output_latency)
        return ready

    def earliest(self, instruction: Instruction) -> int:
        """The cycle in which an instruction would issue if it came next."""
        if self._previous is not None and (cycle := self._fused_cycle(instruction)) is not None:
            return cycle
        cycle = max(self.cycle, self.operands_ready(instruction))
        if claims := self.costs[instruction.timing].claims:
            cycle = self.units.first_free(claims, cycle)
        if self._stores and self._meets_store(instruction, cycle):
            cycle += self.machine.store_to_load.penalty
        return cycle

    def obstacle(self, instruction: Instruction) -> str:
        """What an instruction that cannot issue yet is waiting for."""
        if self.operands_ready(instruction) > self.cycle:
            return "operand"
        conflict = self.units.conflict(self.costs[instruction.timing].claims, self.cycle)
        return conflict.unit if conflict else "store"

    def _meets_store(self, instruction: Instruction, cycle: int) -> bool:
        if instruction.effect is not Effect.LOAD or (here := instruction.location) is None:
            return False
        return any(cycle <= until and here.surely_overlaps(there) for until, there in self._stores)

    def _fused_cycle(self, instruction: Instruction) -> int | None:
        """The cycle of the last instruction, if this one would issue as part of it."""
        if self._previous is None or not fuses(self.machine, self._previous[1], instruction):
            return None
        cycle, first = self._previous
        others = replace(instruction, reads=[name for name in instruction.reads if name not in first.writes], writes=())
        return cycle if self.operands_ready(others) <= cycle else None

    def wait_for(self, needs: Mapping[Name, int]) -> int:
        """The cycles that code would wait which reads each of these names so many cycles from now."""
        wait = 0
        for name, distance in needs.items():
            if (write := self.writes.get(name)) is not None:
                wait = max(wait, write.cycle + self.costs[write.timing].latency - self.cycle - distance)
        return wait

    def delays_result(self, instruction: Instruction) -> bool:
        """Whether, if it came next, it would take the write port from a result that is waiting for it."""
        return self._wants_port is not None and self._wants_port[0] == self.cycle and instruction.writes_integer

    def issue(self, instruction: Instruction) -> int:
        """Let an instruction come next, and return its cycle."""
        if not instruction.slots:
            return self.cycle
        if self._previous is not None and (cycle := self._fused_cycle(instruction)) is not None:
            self.writes.update(dict.fromkeys(instruction.writes, Write(cycle, instruction.timing)))
            self._previous = None
            return cycle
        cycle = self.earliest(instruction)
        if self.machine.fusions:
            self._previous = (cycle, instruction)
        cost = self.costs[instruction.timing]
        if self._wants_port is not None:
            self._share_port(instruction, cycle)
        if self._stores or instruction.effect is Effect.STORE:
            self._follow_stores(instruction, cycle)
        if cost.claims:
            self.units.reserve(cost.claims, cycle)
        if cost.port_after is not None:
            self._wants_port = (cycle + cost.port_after, instruction)
        # The instructions of a pseudo-instruction depend on one another, so each has a cycle of its own.
        last = cycle + instruction.slots - 1
        for name in instruction.writes:
            self.writes[name] = Write(last, instruction.timing)
        self._slots_used = self._slots_used + 1 if last == self.cycle else 1
        self.cycle = last
        if self._slots_used == self.machine.core.issue_width:
            self.cycle, self._slots_used = last + 1, 0
        return cycle

    def _share_port(self, instruction: Instruction, cycle: int) -> None:
        assert self._wants_port is not None
        wanted, late = self._wants_port
        if cycle == wanted and instruction.writes_integer:
            cost = self.costs[late.timing]
            self._wants_port = (wanted + 1, late)
            self.units.prolong(cost.claims)
            for name in late.writes:
                if (write := self.writes.get(name)) is not None and write.timing == late.timing:
                    self.writes[name] = Write(write.cycle + 1, write.timing)
        elif cycle >= wanted:
            self._wants_port = None

    def _follow_stores(self, instruction: Instruction, cycle: int) -> None:
        """A store reaches the cache a fixed time after it issues, or later if loads keep the cache busy."""
        loads = instruction.effect is Effect.LOAD and self.machine.store_to_load.held_by_loads
        self._stores = [(until + (loads and until == cycle), at) for until, at in self._stores if until >= cycle]
        if instruction.effect is Effect.STORE and instruction.location is not None:
            self._stores.append((cycle + self.machine.store_to_load.window, instruction.location))

    def rename(self, moves: Sequence[tuple[Name, Name]]) -> None:
        """Pass values to block arguments, all at once. Each move is (argument, value)."""
        passed = [(argument, self.writes.get(value)) for argument, value in moves]
        for argument, write in passed:
            if write is None:
                self.writes.pop(argument, None)
            else:
                self.writes[argument] = write

    def start_iteration(self, moves: Sequence[tuple[Name, Name]]) -> None:
        """Go round a loop. Addresses mean something else from here on."""
        self.rename(moves)
        self._stores = []

    def pending(self) -> dict[Name, Write]:
        """The results that the next instruction would wait for, with the next cycle as 0."""
        now, costs = self.cycle, self.costs
        return {
            name: Write(write.cycle - now, write.timing)
            for name, write in self.writes.items()
            if write.cycle + costs[write.timing].latency > now
        }
