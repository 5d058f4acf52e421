"""`cfg-annotate-accesses`: writes on each access what is known of its address while it is still a pointer.

Needs: plain blocks. Guarantees: only `base`, `dereferenceable` and `align` change, so that
`facts_disjoint` can tell objects apart at the `mach` level.

    %p = ptradd @table, (and %i, 252)
    %x = load %p                        =>    %x = load %p access<align = 4, base = "@table", dereferenceable>
"""

from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from stretto.analysis.addresses import accessed_bytes
from stretto.analysis.alias import AliasAnalysis
from stretto.analysis.objects import LOCAL_KINDS, Kind, Object
from stretto.analysis.ranges import Ranges
from stretto.dialects import prim
from stretto.dialects.access import ANY_ARGUMENT, ANY_SHARED, READ_ONLY
from stretto.transforms.base import FunctionPass

_WIDEST_ACCESS = 8


class _Annotator:
    def __init__(self, function: prim.FuncOp) -> None:
        self._alias = AliasAnalysis(function)
        self._ranges = Ranges()
        self._numbers: dict[Object, int] = {}

    def annotate(self, op: prim.AccessOp) -> None:
        old, size = op.access, accessed_bytes(op)
        is_copy = type(op) in (prim.MemcpyOp, prim.MemmoveOp)
        addresses = op.operands[: 1 + is_copy]
        align = old.align
        if align < min(size or _WIDEST_ACCESS, _WIDEST_ACCESS):
            known = 1 << min(self._ranges.of(address).trailing_zeros for address in addresses)
            align = max(align, min(known, _WIDEST_ACCESS))
        is_plain_load = type(op) is prim.LoadOp and old.is_plain
        safe = is_plain_load and self._alias.is_dereferenceable(op.address, size or 0, align)
        base = READ_ONLY if is_plain_load and self._alias.is_constant(op.address) else self._base(op.address)
        op.access = replace(old, align=align, dereferenceable=safe, base="" if is_copy else base)

    def _base(self, address: SSAValue) -> str:
        objects = self._alias.objects.of(address)
        if not objects:
            return ""
        if len(objects) == 1:
            (only,) = objects
            if only.kind is Kind.GLOBAL:
                return f"@{only.origin}"
            if only.kind in LOCAL_KINDS:
                reach = "private" if self._alias.objects.is_private(only) else "local"
                return f"{reach}.{self._numbers.setdefault(only, len(self._numbers))}"
        if all(each.kind is Kind.ARGUMENT for each in objects):
            return ANY_ARGUMENT
        return "" if any(map(self._alias.objects.is_private, objects)) else ANY_SHARED


@dataclass(frozen=True)
class AnnotateAccesses(FunctionPass[prim.FuncOp]):
    """Records on each access its object, its true alignment and whether it can trap."""

    name = "cfg-annotate-accesses"

    def run(self, function: prim.FuncOp) -> None:
        annotator = _Annotator(function)
        for block in function.body.blocks:
            for op in block.ops:
                if isinstance(op, prim.AccessOp):
                    annotator.annotate(op)
