"""`cfg-print-intervals`: prints the intervals, the derived sequence and the loops of each function.

It needs only blocks and successors, so it works on any dialect and at any level. It changes nothing.

    @sum: reducible
      order 1
        interval entry: {entry} -> head
        interval head: {head, body, done} loops
"""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation, Region
from xdsl.passes import ModulePass

from stretto.analysis.summary import name_blocks, summarise
from stretto.analysis.summary_formats import FORMATS
from stretto.errors import StrettoError


def flow_regions(module: ModuleOp) -> Iterator[tuple[str, Region]]:
    """The body of each function, and as `function/op.N` each other region that has several blocks."""
    counts: dict[str, int] = {}
    for op in module.walk():
        for region in op.regions:
            if isinstance(op, ModuleOp) or region.first_block is None:
                continue
            name = _symbol_name(op)
            if name is None or name in counts:
                if name is None and region.first_block is region.last_block:
                    continue
                stem = name or f"{_enclosing_name(op)}/{op.name}"
                counts[stem] = counts.get(stem, 0) + 1
                name = f"{stem}.{counts[stem]}"
            counts[name] = 0
            yield name, region


def _symbol_name(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def _enclosing_name(op: Operation) -> str:
    around = op.parent_op()
    while around is not None and _symbol_name(around) is None:
        around = around.parent_op()
    return "module" if around is None else _symbol_name(around) or ""


@dataclass(frozen=True)
class PrintIntervals(ModulePass):
    """Prints the intervals and loops of every region of blocks, on standard output."""

    name = "cfg-print-intervals"

    format: str = "text"
    """`text`, `json` or `dot`."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.format not in FORMATS:
            raise StrettoError(f"{self.name}: the format must be one of {', '.join(FORMATS)}")
        summaries = {name: summarise(region, name_blocks(list(region.blocks))) for name, region in flow_regions(op)}
        print(FORMATS[self.format](summaries), end="")
