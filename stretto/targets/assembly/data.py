"""Sections, linkage and the contents of variables."""

import re
from collections.abc import Iterator

from stretto.dialects.symbols import AliasOp, GlobalOp, Linkage, Storage, SymbolOp
from stretto.errors import UnsupportedError
from stretto.targets.assembly.names import Names, harmless, quoted, string_literal

_WORDS = {1: ".byte", 2: ".half", 4: ".word", 8: ".quad"}
_LINE_BYTES = 48
_ZERO_RUN = re.compile(rb"(\x00{16,})")
_WRITABLE = (".data", ".bss", ".sdata", ".sbss", ".init_array", ".fini_array", ".preinit_array")
_SECTION_TYPES = {
    **dict.fromkeys((".bss", ".sbss", ".tbss"), "nobits"),
    **{f".{kind}": kind for kind in ("init_array", "fini_array", "preinit_array", "note")},
}


def section(name: str, flags: str, linkage: Linkage, owner: str = "") -> str:
    """The directive that opens a symbol's section: the one that it asks for, else `name`, or `owner`'s part of that."""
    if linkage.section:
        name = linkage.section
    elif owner or linkage.comdat:
        name = f"{name}.{harmless(owner or linkage.comdat)}"
    elif name in (".text", ".data", ".bss"):
        return f"\t{name}"
    kind = _SECTION_TYPES.get("." + name.removeprefix(".").partition(".")[0], "progbits")
    if linkage.comdat:
        return f'\t.section\t{quoted(name)},"{flags}G",@{kind},{quoted(linkage.comdat)},comdat'
    return f'\t.section\t{quoted(name)},"{flags}",@{kind}'


def binding(op: SymbolOp, names: Names, *, defined: bool) -> Iterator[str]:
    """The directives that tell the linker who may see a symbol."""
    name, linkage = names.symbol(op.sym_name), op.linkage
    if linkage.kind in ("weak", "extern_weak") or (linkage.kind == "common" and not _is_common(op)):
        yield f"\t.weak\t{name}"
    elif linkage.kind == "external" and defined:
        yield f"\t.globl\t{name}"
    if linkage.visibility in ("hidden", "protected"):
        yield f"\t.{linkage.visibility}\t{name}"


def _is_common(op: SymbolOp) -> bool:
    """Whether `.comm` can define it."""
    plain = isinstance(op, GlobalOp) and not op.storage.thread_local and _is_zero(op.storage)
    return plain and op.linkage.kind == "common" and not op.linkage.section


def _is_zero(storage: Storage) -> bool:
    return not storage.relocations and not storage.data.strip(b"\0")


def _default_section(storage: Storage) -> tuple[str, str]:
    if storage.thread_local:
        return ".tbss" if _is_zero(storage) else ".tdata", "awT"
    if not storage.constant:
        return ".bss" if _is_zero(storage) else ".data", "aw"
    # The loader writes addresses in a position-independent program, and we cannot know how we are linked.
    return (".data.rel.ro", "aw") if storage.relocations else (".rodata", "a")


def section_flags(variables: list[GlobalOp]) -> dict[str, str]:
    """The flags of each section that variables name. An assembler takes only one set for a section."""
    flags: dict[str, str] = {}
    for op in variables:
        if op.linkage.section and op.storage.defined:
            needed = "aw" if op.linkage.section.startswith(_WRITABLE) else _default_section(op.storage)[1]
            flags[op.linkage.section] = max(needed, flags.get(op.linkage.section, ""), key=len)
    return flags


def variable(op: GlobalOp, names: Names, flags: dict[str, str], *, own_section: bool) -> Iterator[str]:
    name, storage = names.symbol(op.sym_name), op.storage
    yield from binding(op, names, defined=storage.defined)
    if not storage.defined:
        return
    align = op.linkage.align or 16
    yield f"\t.type\t{name},@object"
    if _is_common(op):
        yield f"\t.comm\t{name},{max(storage.size, 1)},{align}"
        return
    default, default_flags = _default_section(storage)
    yield section(default, flags.get(op.linkage.section, default_flags), op.linkage, op.sym_name * own_section)
    yield f"\t.balign\t{align}"
    yield f"{name}:"
    yield from _contents(storage, names)
    yield f"\t.size\t{name}, {storage.size}"


def _contents(storage: Storage, names: Names) -> Iterator[str]:
    at = 0
    for entry in sorted(storage.relocations, key=lambda entry: entry.offset):
        if entry.offset < at or entry.size not in _WORDS:
            raise UnsupportedError(f"cannot write an address of {entry.size} bytes at offset {entry.offset}")
        yield from _bytes(storage.data[at : entry.offset], entry.offset - at)
        minus = f"-{names.symbol(entry.minus)}" if entry.minus else ""
        yield f"\t{_WORDS[entry.size]}\t{names.symbol(entry.symbol, entry.addend)}{minus}"
        at = entry.offset + entry.size
    yield from _bytes(storage.data[at:], storage.size - at)


def _bytes(data: bytes, size: int) -> Iterator[str]:
    """`data`, then zeros up to `size`."""
    data = data.rstrip(b"\0")
    for position, run in enumerate(_ZERO_RUN.split(data)):
        if position % 2:
            yield f"\t.zero\t{len(run)}"
        else:
            for at in range(0, len(run), _LINE_BYTES):
                yield f"\t.ascii\t{string_literal(run[at : at + _LINE_BYTES])}"
    if size > len(data):
        yield f"\t.zero\t{size - len(data)}"


def alias(op: AliasOp, names: Names) -> Iterator[str]:
    yield from binding(op, names, defined=True)
    yield f"\t.set\t{names.symbol(op.sym_name)}, {names.symbol(op.target.symbol, op.target.addend)}"
