"""Reads LLVM IR given as text."""

from stretto.checks.ssa import check_ssa
from stretto.frontend.llvm.reader import read_llvm


def read(text):
    module = read_llvm(text if isinstance(text, bytes) else text.encode(), "input.ll")
    check_ssa(module)
    return module
