"""The base of the passes that work on `loop.loop` ops."""

from abc import abstractmethod
from dataclasses import dataclass

from stretto.dialects import prim
from stretto.transforms.base import FunctionPass, Level, level_of
from stretto.transforms.loops.lowering import lower_loops
from stretto.transforms.loops.raising import raise_loops


@dataclass(frozen=True)
class LoopPass(FunctionPass[prim.FuncOp]):
    """Given plain blocks, it raises their loops and lowers them again, so that it can be named alone."""

    levels = (Level.LOOP, Level.CFG)

    @abstractmethod
    def transform(self, function: prim.FuncOp) -> None: ...

    def run(self, function: prim.FuncOp) -> None:
        if level_of(function) is Level.LOOP:
            self.transform(function)
        elif raise_loops(function):
            self.transform(function)
            lower_loops(function)
