"""Writes allocated `mach` as GNU-syntax assembly, which clang and GNU as both read.

Every address is relative to the program counter, so the result links anywhere in memory.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from stretto.dialects import mach, prim
from stretto.dialects.symbols import Function
from stretto.errors import UnsupportedError
from stretto.machines.model import extensions_of
from stretto.targets.assembly import data
from stretto.targets.assembly.code import FunctionWriter
from stretto.targets.assembly.names import Names, string_literal
from stretto.transforms.base import Level, require_level

_BASE_ARCHITECTURE = "rv64imafdc_zicsr_zifencei"


def assembly_of(
    module: ModuleOp, *, verbose: bool = False, function_sections: bool = False, data_sections: bool = False
) -> str:
    """The assembly of a module whose functions have been through `mach-lower-frame`. See `AssemblyTarget`."""
    return "".join(f"{line}\n" for line in _lines(module, AssemblyTarget(verbose, function_sections, data_sections)))


def _lines(module: ModuleOp, options: "AssemblyTarget") -> Iterator[str]:
    names = Names(module)
    flags = data.section_flags([op for op in module.body.ops if isinstance(op, prim.GlobalOp)])
    architecture = "_".join([_BASE_ARCHITECTURE, *sorted(extensions_of(module))])
    yield f"\t.attribute\tarch, {string_literal(architecture.encode())}"
    yield "\t.attribute\tstack_align, 16"
    for op in module.body.ops:
        if isinstance(op, prim.ModuleAsmOp):
            yield from ("\t.text", op.asm.text)
    for number, op in enumerate(module.body.ops):
        require_level("stretto-asm", op, (Level.FRAMED,))
        if isinstance(op, mach.FuncOp) and not op.is_declaration:
            yield from (
                "",
                *FunctionWriter(op, number, names, verbose=options.verbose).lines(
                    own_section=options.function_sections
                ),
            )
        elif isinstance(op, Function):
            yield from data.binding(op, names, defined=False)
        elif not isinstance(op, prim.GlobalOp | prim.AliasOp | prim.ModuleAsmOp):
            raise UnsupportedError(f"cannot write assembly for {op.name}")
    for op in module.body.ops:
        if isinstance(op, prim.GlobalOp):
            yield from data.variable(op, names, flags, own_section=options.data_sections)
        elif isinstance(op, prim.AliasOp):
            yield from data.alias(op, names)
    yield '\t.section\t".note.GNU-stack","",@progbits'


@dataclass(frozen=True)
class AssemblyTarget(Target):
    """RV64GC assembly."""

    name = "stretto-asm"

    verbose: bool = False
    """Say beside each instruction in which cycle the model issues it."""
    function_sections: bool = False
    """Give each function its own section, so that the linker can drop it."""
    data_sections: bool = False
    """The same for each variable."""

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(assembly_of(module, **asdict(self)))
