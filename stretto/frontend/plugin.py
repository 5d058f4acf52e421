"""Lets stock `xdsl-opt` read `.ll` and `.bc` files."""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend

from stretto.frontend.llvm.reader import read_llvm


@dataclass(frozen=True)
class LLVMFrontend(Frontend):
    """Reads LLVM IR text into `prim` and `cfg`."""

    name = "ll"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        return read_llvm(input.read(), input_name)


@dataclass(frozen=True)
class BitcodeFrontend(LLVMFrontend):
    """Reads LLVM bitcode into `prim` and `cfg`."""

    name = "bc"
