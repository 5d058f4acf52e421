"""The base of Stretto's passes, and the levels of IR that they work on."""

import sys
from abc import abstractmethod
from contextlib import nullcontext
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Generic, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from stretto.dialects import loop, mach, prim
from stretto.dialects.symbols import Function
from stretto.errors import StrettoError
from stretto.remarks import listening, speaking_as

FunctionT = TypeVar("FunctionT", bound=Function)


class Level(IntEnum):
    """How far a function has been lowered."""

    UPSTREAM = 0
    LOOP = 1
    CFG = 2
    MACH = 3
    ALLOCATED = 4
    FRAMED = 5


_LOWERED_BY = {
    Level.UPSTREAM: "convert-upstream-to-cfg",
    Level.LOOP: "loop-lower",
    Level.CFG: "mach-select",
    Level.MACH: "mach-allocate",
    Level.ALLOCATED: "mach-lower-frame",
}


def level_of(op: Operation) -> Level | None:
    """None for anything but a function with a body."""
    if not op.regions or op.regions[0].first_block is None:
        return None
    if isinstance(op, prim.FuncOp):
        return Level.LOOP if any(type(block.last_op) is loop.LoopOp for block in op.body.blocks) else Level.CFG
    if isinstance(op, mach.FuncOp):
        return Level.MACH if not op.frame.allocated else Level.ALLOCATED if op.frame.size is None else Level.FRAMED
    return Level.UPSTREAM if op.name == "func.func" else None


def require_level(user: str, op: Operation, levels: tuple[Level, ...]) -> None:
    """Refuse a function at the wrong level, naming the pass that is missing."""
    level = level_of(op)
    if level is None or level in levels:
        return
    name = getattr(op.get_attr_or_prop("sym_name"), "data", "")
    if level < max(levels):
        raise StrettoError(f"{user} cannot work on @{name} yet: run {_LOWERED_BY[level]} first")
    raise StrettoError(f"{user} must run before {_LOWERED_BY[max(levels)]}, which @{name} has been through")


@dataclass(frozen=True)
class RemarkingPass(ModulePass):
    """A pass that takes functions at some levels only, and can say what it does."""

    levels: ClassVar[tuple[Level, ...]] = (Level.CFG,)

    remarks: bool = False
    """Print decisions and refusals on standard error."""

    @abstractmethod
    def run_on_module(self, module: ModuleOp) -> None: ...

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for member in op.body.ops:
            require_level(self.name, member, self.levels)
        printing = listening(lambda remark: print(remark, file=sys.stderr)) if self.remarks else nullcontext()
        with printing, speaking_as(self.name):
            self.run_on_module(op)


@dataclass(frozen=True)
class FunctionPass(RemarkingPass, Generic[FunctionT]):
    """A pass that works on each function with a body, one at a time."""

    @abstractmethod
    def run(self, function: FunctionT) -> None: ...

    def run_on_module(self, module: ModuleOp) -> None:
        for function in list(module.body.ops):
            if function.regions and level_of(function) is not None:
                self.run(cast(FunctionT, function))
