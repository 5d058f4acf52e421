"""Turns a select into a short branch, unless masks are cheaper on the target core.

    %y = prim.add %x, %one                    cfg.cond_br %c, ^side, ^join(%z)
    %r = prim.select %c, %y, %z     ==>     ^side:
                                              %y = prim.add %x, %one
                                              cfg.br ^join(%y)

Selects on one condition share a branch, and what only one side needs is computed only there.
"""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, SSAValue

from stretto.analysis.graph import successors_of
from stretto.dialects import cfg, prim, types
from stretto.dialects.cfg import Edge
from stretto.ir import edit
from stretto.ir.builder import Builder, constant_of, defining_op
from stretto.machines.model import Machine
from stretto.transforms.selection.bit_tests import tested_bit
from stretto.transforms.selection.legal.conditions import group_selects
from stretto.transforms.selection.legal.terms import split_block

_MISPREDICTED = 0.4
"""How often a branch on data goes the way that was not predicted."""
_SPLIT_COST = 1.5
"""Cycles lost because the scheduler cannot move instructions across the branch."""
_PIPELINE_COST = 6.0
"""More, in a loop of one block with float work: as several blocks it cannot be pipelined."""
_MOST_SUNK = 8
_NEUTRAL_ZERO = (prim.AddOp, prim.SubOp, prim.OrOp, prim.XorOp)


def _mask_instructions(select: prim.SelectOp) -> int:
    """Those that selection needs for it, once the condition is a mask."""
    first, second = map(constant_of, select.operands[1:])
    if types.is_float(select.result.type):
        return 3 if 0 in (first, second) else 6
    if select.result.type == types.i1 and (first is not None or second is not None):
        return 0
    if first is not None and second is not None:
        return (abs(first - second) != 1) + (second != 0) - (first - second == 1)
    return 1 if 0 in (first, second) or first == -1 else 3


def _masks_cost(group: Sequence[prim.SelectOp]) -> float:
    """Beyond what a branch would need as well, such as the `and` of a bit test."""
    condition = group[0].operands[0]
    compared = type(condition.owner) is prim.ICmpOp and tested_bit(condition) is None
    return 1 + compared + sum(1.5 if _update_in(select) else _mask_instructions(select) for select in group)


def _update_in(select: prim.SelectOp) -> tuple[prim.IntegerBinaryOp, SSAValue, SSAValue] | None:
    """Where one side is the other with something added: that op, the other side, and what is added."""
    for changed, kept in (select.operands[1:], select.operands[:0:-1]):
        op = defining_op(changed)
        if not isinstance(op, _NEUTRAL_ZERO) or op.parent is not select.parent or not changed.has_one_use():
            continue
        if op.operands[0] is kept or (op.operands[1] is kept and type(op) is not prim.SubOp):
            return op, kept, op.operands[op.operands[0] is kept]
    return None


def _mask_the_change(select: prim.SelectOp) -> None:
    """`c ? x + y : x` is `x + (c ? y : 0)`."""
    if update := _update_in(select):
        (op, kept, change), builder = update, Builder.before(select)
        sides = [change, builder.constant(0, change.type)][:: 1 if select.operands[1] is op.result else -1]
        edit.replace(select, builder.op(type(op), kept, builder.select(select.operands[0], *sides), flags=op.flags))
        edit.erase(op)


def _branch_cost(group: Sequence[prim.SelectOp], machine: Machine) -> float:
    branches = machine.branches
    return 1 + len(group) / 2 + (_MISPREDICTED * branches.mispredict + branches.taken / 2) * machine.issue_width


def _only_for(values: Sequence[SSAValue], block: Block) -> list[Operation]:
    """The pure ops of a block that serve nothing but these uses, each before its user."""
    found: list[Operation] = []
    pending = list(values)
    while pending and len(found) < _MOST_SUNK:
        value = pending.pop()
        op = defining_op(value)
        movable = isinstance(op, prim.PureOp) and type(op) not in (prim.SelectOp, prim.ConstantOp, prim.AddressOp)
        if op is not None and movable and op.parent is block and value.has_one_use():
            found.append(op)
            pending += op.operands
    return found[::-1]


def _branch_around(group: Sequence[prim.SelectOp]) -> None:
    first = group[0]
    # A select on poison gives poison, but a branch on it is undefined.
    condition = Builder.before(first).op(prim.FreezeOp, first.operands[0])
    sides: list[dict[SSAValue, SSAValue]] = [{}, {}]
    for select in group:
        for side, value in zip(sides, select.operands[1:], strict=True):
            side[select.result] = side.get(value, value)
    work = [_only_for(list(side.values()), first.block) for side in sides]
    flow = cfg.terminator(first.block).flow
    cfg.terminator(first.block).update_flow(label="")
    head, join = split_block(first, [select.result.type for select in group])
    edges = [Edge(join, list(side.values())) for side in sides]
    # One side goes straight to the join. Best is one whose values can be overwritten by the other's.
    dying = [sum(value.has_one_use() or type(value.owner) is Block for value in side.values()) for side in sides]
    direct = max((0, 1), key=lambda at: (-len(work[at]), dying[at]))
    for at in (0, 1):
        if at != direct or len(work[at]) > 2 or (work[at] and len(group) > 1):
            side = edit.new_block(head)
            for op in work[at]:
                op.detach()
                side.add_op(op)
            side.add_op(cfg.BrOp.to([edges[at]], flow=cfg.Flow(superblock=flow.superblock)))
            edges[at] = Edge(side)
    head.add_op(cfg.CondBrOp.to(edges, [condition], flow=cfg.Flow(flow.label, (0.5, 0.5), "select", flow.superblock)))
    for select, argument in zip(group, join.args, strict=True):
        argument.name_hint = select.result.name_hint
        edit.replace(select, argument)


def lower_selects(block: Block, machine: Machine) -> None:
    if not any(type(op) is prim.SelectOp for op in block.ops):
        return
    groups = group_selects(block)
    savings = [_masks_cost(group) - _branch_cost(group, machine) - _SPLIT_COST for group in groups]
    pipelined = block in successors_of(block) and any(isinstance(op, prim.FloatOp) for op in block.ops)
    kept_whole = pipelined and max(savings) < _PIPELINE_COST
    for group, saving in zip(groups[::-1], savings[::-1], strict=True):  # from the end, so that each op moves once
        if not kept_whole and (saving > 0 or types.is_float(group[0].result.type)):
            _branch_around(group)
        else:
            for select in group:
                _mask_the_change(select)
