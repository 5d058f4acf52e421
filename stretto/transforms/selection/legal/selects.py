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
from stretto.transforms.selection.legal.terms import split_block

_MISPREDICTED = 0.4
"""How often a branch on data goes the way that was not predicted."""
_SPLIT_COST = 1.5
"""Cycles lost because the scheduler cannot move instructions across the branch."""
_PIPELINE_COST = 6.0
"""More, in a loop of one block with float work: as several blocks it cannot be pipelined."""
_MOST_SUNK = 8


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
    test = defining_op(group[0].operands[0])
    sign_test = type(test) is prim.ICmpOp and test.keyword == "slt" and constant_of(test.operands[1]) == 0
    return (2 if type(test) is prim.ICmpOp and not sign_test else 1) + sum(map(_mask_instructions, group))


def _branch_cost(group: Sequence[prim.SelectOp], machine: Machine) -> float:
    branches = machine.branches
    return 1 + len(group) / 2 + (_MISPREDICTED * branches.mispredict + branches.taken / 2) * machine.issue_width


def _groups(block: Block) -> list[list[prim.SelectOp]]:
    """Selects on one condition, where the later ones could stand just after the first."""
    groups: list[list[prim.SelectOp]] = []
    latest: dict[SSAValue, list[prim.SelectOp]] = {}
    ready: dict[object, int] = {}
    for position, op in enumerate(block.ops):
        ready[op] = position
        if type(op) is prim.SelectOp:
            group = latest.get(op.operands[0])
            if group is None or any(ready.get(value.owner, -1) > ready[group[0]] for value in op.operands):
                group = latest[op.operands[0]] = []
                groups.append(group)
            group.append(op)
            ready[op] = ready[group[0]]
    return groups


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
    side = edit.new_block(head)
    for op in work[1 - direct]:
        op.detach()
        side.add_op(op)
    side.add_op(cfg.BrOp.to([edges[1 - direct]], flow=cfg.Flow(superblock=flow.superblock)))
    edges[1 - direct] = Edge(side)
    head.add_op(cfg.CondBrOp.to(edges, [condition], flow=cfg.Flow(flow.label, (0.5, 0.5), "select", flow.superblock)))
    for select, argument in zip(group, join.args, strict=True):
        argument.name_hint = select.result.name_hint
        edit.replace(select, argument)


def lower_selects(block: Block, machine: Machine) -> None:
    if not any(type(op) is prim.SelectOp for op in block.ops):
        return
    groups = _groups(block)
    savings = [_masks_cost(group) - _branch_cost(group, machine) - _SPLIT_COST for group in groups]
    pipelined = block in successors_of(block) and any(isinstance(op, prim.FloatOp) for op in block.ops)
    if pipelined and max(savings) < _PIPELINE_COST:
        return
    for group, saving in zip(groups[::-1], savings[::-1], strict=True):  # from the end, so that each op moves once
        if saving > 0 or types.is_float(group[0].result.type):
            _branch_around(group)
