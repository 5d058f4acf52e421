"""Writes the `cfg` level as LLVM IR, so that our loop passes can serve any machine that LLVM has.

Offsets are in bytes and every alignment is stated, so the result needs no data layout.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from stretto.dialects import prim
from stretto.dialects.symbols import Linkage, Relocation, Storage, SymbolOp
from stretto.dialects.target import target_of
from stretto.errors import UnsupportedError
from stretto.targets.llvm.code import FunctionWriter
from stretto.targets.llvm.syntax import Appendix, quoted, symbol
from stretto.transforms.base import Level, require_level


def llvm_ir_of(module: ModuleOp) -> str:
    return "".join(f"{line}\n" for line in _lines(module))


def _lines(module: ModuleOp) -> Iterator[str]:
    appendix, symbols = Appendix(), [op for op in module.body.ops if isinstance(op, SymbolOp)]
    if triple := target_of(module).triple.partition(" ")[0]:
        yield f"target triple = {quoted(triple)}"
    for comdat in dict.fromkeys(op.linkage.comdat for op in symbols if op.linkage.comdat):
        yield f"${quoted(comdat)} = comdat any"
    for op in module.body.ops:
        require_level("stretto-llvm", op, (Level.CFG,))
        if isinstance(op, prim.FuncOp):
            yield from ("", *_function(op, appendix))
        elif isinstance(op, prim.GlobalOp):
            yield _variable(op)
        elif isinstance(op, prim.AliasOp):
            yield f"{symbol(op.sym_name)} = {_binding(op.linkage)}alias i8, ptr {_address(op.target)}"
        elif isinstance(op, prim.ModuleAsmOp):
            yield f"module asm {quoted(op.asm.text)}"
        else:
            raise UnsupportedError(f"cannot write LLVM IR for {op.name}")
    # Only the linker knows of what stands in a named section, such as a constructor.
    if kept := [f"ptr {symbol(op.sym_name)}" for op in symbols if op.linkage.section]:
        yield f'@llvm.compiler.used = appending global [{len(kept)} x ptr] [{", ".join(kept)}], section "llvm.metadata"'
    yield from ("", *appendix.lines())


def _binding(linkage: Linkage) -> str:
    words = ["" if linkage.kind == "external" else linkage.kind, "dso_local" * linkage.local, linkage.visibility]
    return "".join(f"{word} " for word in words if word)


def _placement(linkage: Linkage) -> list[str]:
    words = [
        f"section {quoted(linkage.section)}" if linkage.section else "",
        f"comdat(${quoted(linkage.comdat)})" if linkage.comdat else "",
        f"align {linkage.align}" if linkage.align else "",
    ]
    return [word for word in words if word]


def _function(op: prim.FuncOp, appendix: Appendix) -> Iterator[str]:
    writer = FunctionWriter(op, appendix)
    head = " ".join([f"{_binding(op.linkage)}{writer.signature()}", *_placement(op.linkage)])
    if op.is_declaration:
        yield f"declare {head}"
    else:
        yield from (f"define {head} {{", *writer.body(), "}")


def _variable(op: prim.GlobalOp) -> str:
    storage, linkage = op.storage, op.linkage
    model = "" if storage.thread_local == "generaldynamic" else f"({storage.thread_local})"
    words = [
        "external " * (not storage.defined and linkage.kind == "external"),
        _binding(linkage),
        f"thread_local{model} " * bool(storage.thread_local),
        "constant " if storage.constant else "global ",
        _initialiser(storage) if storage.defined else f"[{storage.size} x i8]",
    ]
    return ", ".join([f"{symbol(op.sym_name)} = {''.join(words)}", *_placement(linkage)])


def _initialiser(storage: Storage) -> str:
    pieces: list[tuple[str, str]] = []

    def add_bytes(start: int, stop: int) -> None:
        data = storage.data[start:stop].rstrip(b"\0")
        if data:
            pieces.append((f"[{len(data)} x i8]", f"c{quoted(data)}"))
        if zeros := stop - start - len(data):
            pieces.append((f"[{zeros} x i8]", "zeroinitializer"))

    at = 0
    for entry in sorted(storage.relocations, key=lambda entry: entry.offset):
        add_bytes(at, entry.offset)
        pieces.append(_relocated(entry))
        at = entry.offset + entry.size
    add_bytes(at, storage.size)
    if len(pieces) == 1:
        return " ".join(pieces[0])
    return f"<{{ {', '.join(kind for kind, _ in pieces)} }}> <{{ {', '.join(map(' '.join, pieces))} }}>"


def _address(entry: Relocation) -> str:
    return (
        f"getelementptr (i8, ptr {symbol(entry.symbol)}, i64 {entry.addend})" if entry.addend else symbol(entry.symbol)
    )


def _relocated(entry: Relocation) -> tuple[str, str]:
    if entry.size == 8 and not entry.minus:
        return "ptr", _address(entry)
    kind, value = f"i{8 * entry.size}", f"ptrtoint (ptr {_address(entry)} to i64)"
    if entry.minus:
        value = f"sub (i64 {value}, i64 ptrtoint (ptr {symbol(entry.minus)} to i64))"
    return kind, value if entry.size == 8 else f"trunc (i64 {value} to {kind})"


@dataclass(frozen=True)
class LLVMTarget(Target):
    """LLVM IR, from the `cfg` level."""

    name = "stretto-llvm"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(llvm_ir_of(module))
