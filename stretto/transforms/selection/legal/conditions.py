"""Brings what a block does with one comparison into selects on one condition, which can then share a branch.

%n = prim.icmp uge %a, %b
%j1 = prim.add %j, zext %n      ==>     %j1 = prim.select %c, %j, %j + 1        where %c is `ult %a, %b`
"""

from xdsl.ir import Block, Operation, SSAValue

from stretto.dialects import prim
from stretto.ir import edit
from stretto.ir.builder import Builder, constant_of, defining_op

_FARTHEST = 24
"""How many ops a select may move past to join another."""


def _senses(block: Block) -> dict[SSAValue, tuple[SSAValue, bool]]:
    """For conditions of the block: the first one that makes the same test, and whether that is the opposite."""
    senses: dict[SSAValue, tuple[SSAValue, bool]] = {}
    tests: dict[tuple[str, SSAValue, SSAValue], tuple[SSAValue, bool]] = {}
    for op in block.ops:
        if type(op) is prim.ICmpOp:
            a, b = op.operands
            if (op.keyword, a, b) not in tests:
                for predicate, opposite in ((op.keyword, False), (prim.NEGATED_PREDICATE[op.keyword], True)):
                    tests[predicate, a, b] = tests[prim.SWAPPED_PREDICATE[predicate], b, a] = op.result, opposite
            senses[op.result] = tests[op.keyword, a, b]
        elif type(op) is prim.XorOp and op.operands[0] in senses and constant_of(op.operands[1]) == -1:
            first, opposite = senses[op.operands[0]]
            senses[op.result] = first, not opposite
    return senses


def _unify_conditions(block: Block) -> None:
    senses = _senses(block)
    chosen: set[SSAValue] = set()
    for op in block.ops:
        if type(op) is prim.SelectOp and op.operands[0] in senses:
            first, opposite = senses[op.operands[0]]
            op.operands = [first, *(op.operands[:0:-1] if opposite else op.operands[1:])]
            chosen.add(first)
    for op in [op for op in block.ops if type(op) is prim.AddOp]:
        for counter, step in (op.operands, op.operands[::-1]):
            if type(extension := defining_op(step)) is prim.ZExtOp and extension.operands[0] in senses:
                first, opposite = senses[extension.operands[0]]
                if first in chosen and constant_of(counter) is None:
                    builder = Builder.before(op)
                    sides = [builder.op(prim.AddOp, counter, 1, flags=op.flags), counter]
                    edit.replace(op, builder.select(first, *sides[:: -1 if opposite else 1]))
                    break


def _join(group: list[prim.SelectOp], select: prim.SelectOp) -> bool:
    """Move a select up to just after a group, and the pure ops that it needs to just before it, if they can go."""
    needed: set[object] = {value.owner for value in select.operands}
    moved: list[Operation] = []
    op = select.prev_op
    for _ in range(_FARTHEST):
        if op is None or op is group[-1]:
            break
        if op in needed:
            if not isinstance(op, prim.PureOp) or type(op) is prim.SelectOp:
                return False
            moved.append(op)
            needed.update(value.owner for value in op.operands)
        op = op.prev_op
    if op is not group[-1] or any(value.owner in group for each in moved for value in each.operands):
        return False
    for each in reversed(moved):
        edit.move_before(each, group[0])
    select.detach()
    group[-1].block.insert_op_after(select, group[-1])
    group.append(select)
    return True


def group_selects(block: Block) -> list[list[prim.SelectOp]]:
    """The block's selects in order, as runs of neighbours on one condition."""
    _unify_conditions(block)
    groups: list[list[prim.SelectOp]] = []
    latest: dict[SSAValue, list[prim.SelectOp]] = {}
    for op in [op for op in block.ops if type(op) is prim.SelectOp]:
        if (group := latest.get(op.operands[0])) is None or not _join(group, op):
            groups.append([op])
            latest[op.operands[0]] = groups[-1]
    return groups
