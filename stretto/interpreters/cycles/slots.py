"""What the cycle counter knows about an instruction before it runs."""

from dataclasses import dataclass
from enum import Enum, auto


class Role(Enum):
    COMPUTE = auto()
    LOAD = auto()
    STORE = auto()
    BRANCH = auto()
    JUMP = auto()
    CALL = auto()
    RETURN = auto()


@dataclass(frozen=True, eq=False)
class Slot:
    """One real instruction, at its place in the program."""

    address: int
    size: int
    spelling: str
    timing_class: str
    reads: tuple[str, ...] = ()
    writes: str | None = None
    role: Role = Role.COMPUTE
    width: int = 0
    """The bytes that a load or store touches."""
    indirect: bool = False
    """A jump or call whose target is in a register."""


class Stall(Enum):
    """Why a cycle started no instruction."""

    OPERAND = "waiting for an operand"
    OVERWRITE = "waiting to overwrite a register"
    WRITE_PORT = "a result waiting for the write port"
    UNIT = "waiting for a unit"
    REPLAY = "replay after a conflict for a unit"
    STORE_TO_LOAD = "load after a store"
    MISPREDICT = "mispredicted branch"
    FETCH = "fetch bubble"
    DATA_MISS = "data cache miss"
    INSTRUCTION_MISS = "instruction cache miss"
