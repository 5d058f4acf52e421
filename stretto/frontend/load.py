"""Reads any kind of input file into a module."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from stretto.dialects.target import set_target, target_of
from stretto.errors import StrettoError
from stretto.frontend.clang import find_clang
from stretto.frontend.limits import MAX_FILE_BYTES
from stretto.frontend.llvm.reader import read_llvm
from stretto.frontend.mlir import read_mlir

LANGUAGES = {".c": "c", ".i": "cpp-output", ".ll": "ir", ".bc": "ir", ".mlir": "mlir"}
"""For each suffix, the language as `-x` names it."""
STANDARD_INPUT = "-"


def load_module(
    path: str | os.PathLike[str], clang_flags: Sequence[str] = (), level: int = 2, language: str | None = None
) -> ModuleOp:
    """Read C, LLVM IR, bitcode or MLIR, by its suffix. Upstream ops are left as they are.

    `clang_flags` and `level` apply to C: above level 0, clang's middle end runs first.
    """
    path = os.fspath(path)
    source = "<stdin>" if path == STANDARD_INPUT else os.fsencode(path).decode(errors="replace")
    data = read_input(path, source)
    language = language or LANGUAGES.get(Path(path).suffix)
    if language == "mlir":
        module = read_mlir(data, source)
        target = target_of(module)
        set_target(module, replace(target, source=target.source or source))
        return module
    if language == "ir":
        return read_llvm(data, source)
    if language not in LANGUAGES.values():
        raise StrettoError(f"unknown kind of input; expected one of {', '.join(LANGUAGES)}", source)
    if path != STANDARD_INPUT and not Path(path).is_file():  # a pipe, which we have emptied
        path = STANDARD_INPUT
    flags = [*clang_flags, f"-x{language}"]
    generated = find_clang().llvm_ir(path, flags, level, data if path == STANDARD_INPUT else None)
    return read_llvm(generated, source, generated=True)


def read_input(path: str, source: str) -> bytes:
    try:
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise StrettoError(f"cannot read it: {error.strerror}", source) from None
    if len(data) > MAX_FILE_BYTES:
        raise StrettoError(f"the file is larger than {MAX_FILE_BYTES >> 20} MiB", source)
    return data
