"""Superblock enlargement: branch target expansion and superblock loop unrolling."""

from xdsl.ir import Block, Operation, SSAValue

from stretto.analysis.prediction.hazards import is_indirect_jump
from stretto.dialects import cfg, prim
from stretto.ir import edit
from stretto.ir.builder import constant_of
from stretto.remarks import remark
from stretto.transforms.superblocks.budget import Budget
from stretto.transforms.superblocks.draft import Draft, Node, total_size
from stretto.transforms.superblocks.traces import Trace, likely_successor, links_between

_MOST_EXPANSIONS = 4
"""Blocks appended to one superblock."""
_FETCH_HIDDEN = 2.0
"""Cycles that an indirect jump no longer waits for its selector."""
_LEAST_ITERATIONS = 8.0
_LARGEST_UNROLLED = 12


def _dispatches(block: Block) -> bool:
    return is_indirect_jump(cfg.terminator(block))


def separate_dispatches(function: prim.FuncOp) -> None:
    """Cut each block that ends in an indirect jump in two: the fetch of the selector, then the jump.

    Only the fetch is appended to an interpreter's handlers, where the scheduler can hide its latency.
    With one jump the graph stays reducible, and the handlers' variables keep their registers; `mach-layout`
    copies the jump into each handler after allocation.
    """
    for block in [block for block in function.body.blocks if _dispatches(block) and block.has_more_than_one_use()]:
        switch = cfg.terminator(block)
        needed: set[SSAValue] = {switch.operands[0]}
        later: list[Operation] = [switch]
        for op in reversed(list(block.ops)[:-1]):
            if isinstance(op, prim.PureOp) and op.result not in needed:
                later.append(op)
            else:
                needed.update(op.operands)
        if block.first_op is not switch:
            jumping = edit.new_block(block)
            for op in reversed(later):
                op.detach()
                jumping.add_op(op)
            block.add_op(cfg.BrOp.to([cfg.Edge(jumping)], flow=cfg.Flow(label=switch.flow.label)))


def expand_targets(draft: Draft, budget: Budget, superblocks: list[Trace]) -> None:
    """Append to each superblock a copy of the block to which it would jump, which saves the jump."""
    for trace in sorted(superblocks, key=lambda trace: -trace[-1].frequency):
        for _ in range(_MOST_EXPANSIONS):
            last = trace[-1]
            target = likely_successor(last)
            if target is None or _dispatches(target.block) or any(target.block is node.block for node in trace):
                break
            links = links_between(last, target)
            if len(links) == len(target.incoming) or not draft.may_copy(target):
                break
            fetches = len(target.links) == 1 and _dispatches(target.links[0].target.block)
            saving = sum(link.frequency for link in links) * (_FETCH_HIDDEN if fetches else _jump_saved(last, target))
            if not saving or not budget.buy(target.size, saving, last):
                break
            remark(draft.function, f"appended a copy of {target.label} to {last.label}")
            trace.append(draft.split(links))


def _jump_saved(last: Node, target: Node) -> float:
    """A conditional branch reaches its target for nothing, and the hottest jump to a block becomes a fall-through."""
    enters_loop = target.heads_loop and not (target.loop and last.block in target.loop)
    if len(last.links) > 1 or enters_loop:
        return 0.0
    rivals = (link for link in target.incoming if link.source is not last and len(link.source.links) == 1)
    if not target.heads_loop and all(link.frequency < last.frequency for link in rivals):
        return 0.0
    return max((link.share for link in target.links), default=1.0)


def _constant_steps(trace: Trace) -> int:
    """How many of the head's arguments the trace only moves by a constant."""
    origin: dict[SSAValue, SSAValue] = {argument: argument for argument in trace[0].block.args}
    stepped: set[SSAValue] = set()
    for node, onward in zip(trace, [*trace[1:], trace[0]], strict=True):
        for op in node.block.ops:
            if type(op) is prim.PtrAddOp and op.operands[0] in origin and constant_of(op.operands[1]) is not None:
                origin[op.result] = origin[op.operands[0]]
                stepped.add(op.result)
        passed = links_between(node, onward)[0].passed()
        if onward is trace[0]:
            return sum(value in stepped and origin[value] is argument for argument, value in passed.items())
        origin |= {argument: origin[value] for argument, value in passed.items() if value in origin}
        stepped |= {argument for argument, value in passed.items() if value in stepped}
    return 0


def unroll_superblock_loops(draft: Draft, budget: Budget, superblocks: list[Trace], factor: int) -> None:
    """Repeat a superblock that branches back to its own head. Each copy keeps its exits, so no count is needed.

    The steps of pointers fold into the offsets of the copies, and the scheduler can overlap them.
    """
    for trace in superblocks:
        head, size = trace[0], total_size(trace)
        if likely_successor(trace[-1]) is not head or size > _LARGEST_UNROLLED or not all(map(draft.may_copy, trace)):
            continue
        again = sum(link.frequency for link in links_between(trace[-1], head))
        if again < head.frequency * (1 - 1 / _LEAST_ITERATIONS):
            continue
        saving = _constant_steps(trace) * again * (factor - 1) / factor
        if not saving or not budget.buy(size * (factor - 1), saving, head):
            continue
        remark(draft.function, f"unrolled the superblock loop at {head.label} {factor} times")
        body = list(trace)
        for copies in [draft.copy(body) for _ in range(factor - 1)]:
            for link in links_between(trace[-1], head):
                draft.redirect(link, copies[head])
            trace += copies.values()
            for link in links_between(trace[-1], copies[head]):
                draft.redirect(link, head)
