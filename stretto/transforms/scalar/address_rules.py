"""Moves the constant part of an address outermost, where a load or store takes it for free.

%q = ptradd %p, 8                        %x = load (ptradd %p, 16)
%x = load (ptradd %q, 8)           =>    %a = ptradd %p, (shl %i, 3)
%y = load (ptradd %p, (shl (add %i, 1), 3))    %y = load (ptradd %a, 8)
"""

from xdsl.ir import SSAValue

from stretto.analysis.addresses import strip_offset
from stretto.analysis.values import symbol_named
from stretto.dialects import prim, types
from stretto.dialects.base import Op
from stretto.ir.builder import constant_of, defining_op
from stretto.transforms.scalar.rules import Rules, Site, with_constant

RULES = Rules()

_IMMEDIATES = range(-2048, 2048)
"""The offsets that a load, a store or an add holds in itself."""


def _is_only_an_address(pointer: SSAValue) -> bool:
    """Whether each user can take a further constant at no cost."""
    return all(
        use.index == 0
        and (
            type(use.operation) in (prim.LoadOp, prim.StoreOp)
            or (type(use.operation) is prim.PtrAddOp and constant_of(use.operation.operands[1]) is not None)
        )
        for use in pointer.uses
    )


@RULES.on(prim.PtrAddOp)
def _join_offsets(site: Site, op: prim.PtrAddOp) -> SSAValue | None:
    pointer, offset = op.operands
    outer = constant_of(offset)
    if outer == 0:
        return pointer
    if not (found := with_constant(pointer, prim.PtrAddOp)) or not site.is_in_this_loop(found[0]):
        return None
    inner, base, constant = found
    if outer is None:
        if constant not in _IMMEDIATES or with_constant(base, prim.PtrAddOp) or not _is_only_an_address(op.result):
            return None
        return site.make(prim.PtrAddOp, site.make(prim.PtrAddOp, base, offset), constant)
    if constant + outer in _IMMEDIATES or outer not in _IMMEDIATES:
        return site.make(prim.PtrAddOp, base, constant + outer, flags=op.flags & inner.flags)
    return None


@RULES.on(prim.PtrAddOp)
def _split_index(site: Site, op: prim.PtrAddOp) -> SSAValue | None:
    """`p + (i + c) * size`, if that costs no op: the sum dies, or `i * size` is there already."""
    pointer, index = op.operands
    steps: list[Op] = []
    scale = 1
    if (found := with_constant(index, prim.ShlOp) or with_constant(index, prim.MulOp)) and 0 <= found[2] < 64:
        steps.append(found[0])
        index, scale = found[1], 1 << found[2] if type(found[0]) is prim.ShlOp else found[2]
    extension = defining_op(index)
    if type(extension) is prim.SExtOp or type(extension) is prim.ZExtOp:
        steps.append(extension)
        index = extension.operands[0]
    if not (found := with_constant(index, prim.AddOp)):
        return None
    total, index, constant = found
    if type(extension) is prim.SExtOp and "nsw" not in total.flags:
        return None
    if type(extension) is prim.ZExtOp and ("nuw" not in total.flags or constant < 0):
        return None
    if constant * scale not in _IMMEDIATES or not all(map(site.is_in_this_loop, (total, *steps))):
        return None
    dies = all(step.result.has_one_use() for step in (total, *steps))
    if not _is_only_an_address(op.result) or not (dies or _is_available(site, pointer, index, steps)):
        return None
    for step in reversed(steps):
        index = site.make(type(step), index, *step.operands[1:], to=step.result.type)
    return site.make(prim.PtrAddOp, site.make(prim.PtrAddOp, pointer, index), constant * scale)


def _is_available(site: Site, pointer: SSAValue, index: SSAValue, steps: list[Op]) -> bool:
    if not steps:
        return site.has(prim.PtrAddOp, pointer, index) is not None
    for step in reversed(steps):
        if (stepped := site.has(type(step), index, *step.operands[1:], to=step.result.type)) is None:
            return False
        index = stepped
    return True


@RULES.on(prim.LoadOp)
def _load_from_constant(site: Site, op: prim.LoadOp) -> SSAValue | None:
    base, offset = strip_offset(op.address)
    address = defining_op(base)
    if type(address) is not prim.AddressOp or not op.access.is_plain:
        return None
    symbol = symbol_named(op, address.symbol)
    if type(symbol) is not prim.GlobalOp or symbol.linkage.kind not in ("external", "internal", "private"):
        return None
    storage, end = symbol.storage, offset + types.byte_size(op.accessed_type)
    if not (storage.constant and storage.defined and offset >= 0 and end <= storage.size):
        return None
    if any(entry.offset < end and offset < entry.offset + entry.size for entry in storage.relocations):
        return None
    return site.constant(int.from_bytes(storage.data[offset:end], "little"), op.accessed_type)
