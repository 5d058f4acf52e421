"""All that the scheduler knows of an op. A `View` tells it this for one dialect."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, Protocol, TypeGuard

from xdsl.backend.register_type import RegisterResource
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator, MemoryEffectKind, get_effects, is_speculatable

from stretto.analysis.alias import facts_disjoint
from stretto.dialects.access import Access

Name = Hashable
"""What holds a value: an SSA value before allocation, a register's name after it."""

_LONGEST_REGION = 1000


def is_value(name: Name) -> TypeGuard[SSAValue]:
    return isinstance(name, SSAValue)


class Effect(Enum):
    NONE = "none"
    LOAD = "load"
    STORE = "store"
    EXIT = "exit"
    """A branch that may leave a trace. Only what is harmless on its other path may cross it."""
    BARRIER = "barrier"
    """Nothing crosses it."""


class Address(NamedTuple):
    """`offset` bytes from a `root`, which stands for one unknown number."""

    root: Hashable
    offset: int = 0
    object: Hashable = None
    """The object that it points into, if that is known. Different objects never overlap."""

    def plus(self, step: int) -> "Address":
        return Address(self.root, self.offset + step, self.object)


class Location(NamedTuple):
    """The memory that a load or store touches."""

    address: Address
    size: int
    facts: Access = Access()
    private: bool = False
    """No pointer can reach its object, as none can reach a spill slot."""

    def surely_overlaps(self, other: "Location") -> bool:
        here, there = self.address, other.address
        return here.root == there.root and -other.size < there.offset - here.offset < self.size

    def may_overlap(self, other: "Location") -> bool:
        here, there = self.address, other.address
        if here.root == there.root:
            return -other.size < there.offset - here.offset < self.size
        if here.object != there.object and (self.private or other.private or None not in (here.object, there.object)):
            return False
        return not facts_disjoint(self.facts, other.facts)

    def may_read(self, store: "Location") -> bool:
        """Whether this load may read what an earlier store wrote."""
        return self.may_overlap(store) and not any(scope in store.facts.scopes for scope in self.facts.ahead)


@dataclass(eq=False, slots=True)
class Instruction:
    op: Operation
    timing: str
    """Its scheduling class in the machine model."""
    reads: Sequence[Name] = ()
    writes: Sequence[Name] = ()
    effect: Effect = Effect.NONE
    location: Location | None = None
    """Of a load or store; None if it may touch anything."""
    keeps: Sequence[Name] = ()
    """Of a branch: what the code after it needs, though the branch itself does not wait for it."""
    slots: int = 1
    """How many machine instructions it stands for."""
    writes_integer: bool = True
    """Whether it takes the write port of the integer registers."""
    may_trap: bool = False
    spelling: str = ""
    """Its mnemonic, by which a model names fusion pairs."""


class Iteration(NamedTuple):
    """What changes from one run of a loop's body to the next."""

    moves: Sequence[tuple[Name, Name]] = ()
    """Each block argument, with its next value."""
    strides: Mapping[Hashable, int] = {}
    """By how much the roots of addresses grow, for those that grow by a constant."""
    expects_overlap: bool = False
    """Accesses that may overlap probably do, as in the loop that runs when an overlap test has failed."""


class View(Protocol):
    """Presents the ops of a dialect to the scheduler."""

    def describe(self, ops: Sequence[Operation]) -> list[Instruction]:
        """One instruction for each op of a straight run. Addresses are comparable within one result."""
        ...


class Addresses:
    """Follows the address in each name along a straight run of instructions."""

    def __init__(self) -> None:
        self._known: dict[Name, Address] = {}
        self._roots = 0
        self._is_intact = True

    def of(self, name: Name) -> Address:
        """A name that nothing has written yet is its own root."""
        if name not in self._known:
            self._known[name] = Address(name) if self._is_intact else self._unknown()
        return self._known[name]

    def _unknown(self) -> Address:
        self._roots += 1
        return Address(self._roots)

    def assign(self, name: Name, address: Address) -> None:
        self._known[name] = address

    def forget(self, names: Sequence[Name]) -> None:
        for name in names:
            self._known[name] = self._unknown()

    def forget_all(self) -> None:
        self._known, self._is_intact = {}, False


def by_traits(op: Operation, timing: str, reads: Sequence[Name], writes: Sequence[Name]) -> Instruction:
    """An op of a dialect that no view knows. It may trap, and may touch any memory that its effects allow."""
    effects = None if op.regions or op.has_trait(IsTerminator) else get_effects(op)
    kinds = {effect.kind for effect in effects or () if not isinstance(effect.resource, RegisterResource)}
    if effects is None or kinds - {MemoryEffectKind.READ, MemoryEffectKind.WRITE}:
        effect = Effect.BARRIER
    else:
        effect = Effect.STORE if MemoryEffectKind.WRITE in kinds else Effect.LOAD if kinds else Effect.NONE
    return Instruction(op, timing, reads, writes, effect, may_trap=not is_speculatable(op))


def split_at_barriers(instructions: Sequence[Instruction]) -> list[list[Instruction]]:
    """Runs that each end in a barrier, or where they have become too long to be worth more time."""
    pieces: list[list[Instruction]] = [[]]
    for instruction in instructions:
        pieces[-1].append(instruction)
        if instruction.effect is Effect.BARRIER or len(pieces[-1]) == _LONGEST_REGION:
            pieces.append([])
    return [piece for piece in pieces if piece]


def put_in_order(blocks: Sequence[Block], order: Sequence[Instruction]) -> None:
    """Lay the ops of these blocks out anew. Each block ends with the op that it ended with."""
    ends = {block.last_op for block in blocks}
    for instruction in order:
        if instruction.op.parent is not None:
            instruction.op.detach()
    current = 0
    for instruction in order:
        blocks[current].add_op(instruction.op)
        if instruction.op in ends and current + 1 < len(blocks):
            current += 1
