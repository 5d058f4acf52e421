"""Joins modules into one, as a linker would."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from stretto.dialects.symbols import AliasOp, Function, GlobalOp, Relocation, SymbolOp
from stretto.errors import StrettoError

_LOCAL = ("internal", "private")
_NAMING_PROPERTIES = ("sym_name", "symbol", "callee", "table")


def _strength(op: SymbolOp) -> int:
    """Of two symbols with one name, the stronger stays."""
    if op.is_declaration if isinstance(op, Function) else isinstance(op, GlobalOp) and not op.storage.defined:
        return 0 if op.linkage.kind == "extern_weak" else 1
    return 2 if op.linkage.kind in ("weak", "common") or op.linkage.comdat else 3


def _rename(module: ModuleOp, names: Mapping[str, str]) -> None:
    def renamed(entry: Relocation) -> Relocation:
        return replace(entry, symbol=names.get(entry.symbol, entry.symbol), minus=names.get(entry.minus, entry.minus))

    for op in module.walk():
        for field in _NAMING_PROPERTIES:
            if field in op.properties and getattr(op, field, None) in names:
                setattr(op, field, names[getattr(op, field)])
        if isinstance(op, GlobalOp):
            op.storage = replace(op.storage, relocations=tuple(map(renamed, op.storage.relocations)))
        elif isinstance(op, AliasOp):
            op.target = renamed(op.target)


def link(modules: Sequence[ModuleOp]) -> ModuleOp:
    """The first module, with the others moved into it. A local name that clashes gets its module's number."""
    symbols = [[op for op in module.body.ops if isinstance(op, SymbolOp)] for module in modules]
    taken = {op.sym_name for ops in symbols for op in ops if op.linkage.kind not in _LOCAL}
    chosen: dict[str, SymbolOp] = {}
    for number, (module, ops) in enumerate(zip(modules, symbols, strict=True)):
        local = [op.sym_name for op in ops if op.linkage.kind in _LOCAL]
        local += [table for op in module.walk() if "table" in op.properties and (table := getattr(op, "table", ""))]
        _rename(module, {name: f"{name}#{number}" for name in local if name in taken})
        taken.update(local)
        for op in ops:
            rival = chosen.setdefault(op.sym_name, op)
            if rival is not op and _strength(rival) == _strength(op) == 3:
                raise StrettoError(f"'{op.sym_name}' is defined twice")
            if _strength(op) > _strength(rival):
                chosen[op.sym_name] = op
    for op in (op for ops in symbols for op in ops):
        op.detach()
    modules[0].body.block.add_ops(chosen.values())
    return modules[0]
