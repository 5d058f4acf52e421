"""Unrolls a counted loop whose trip count may be known only at run time.

The left-over iterations run first, as straight code chosen by the low bits of the count. The loop
then has a multiple of the factor to go, so it keeps its own exit test:

    if (n & 1) { body }  if (n & 2) { body; body }  if (n >= 4) do { body; body; body; body } while (...)

The clean-up that follows folds the steps between the copies into offsets.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.ir import Block, Operation, SSAValue

from stretto.analysis.evolution import Evolution, loop_counted_by
from stretto.analysis.nests import Latch, inductions_of, is_inside, latch_of, loop_name, straight_latch
from stretto.dialects import prim
from stretto.dialects.cfg import Edge
from stretto.dialects.loop import LoopOp
from stretto.dialects.target import target_of
from stretto.ir.builder import Builder, constant_of
from stretto.ir.edit import erase_blocks, merge_straight_blocks, nested_ops, new_block
from stretto.machines.model import machine_of
from stretto.remarks import remark
from stretto.transforms.loops.base import LoopPass
from stretto.transforms.loops.copying import (
    Iteration,
    detach_from_preheader,
    forget_inner_scopes,
    jump,
    likely,
    open_exits,
)
from stretto.transforms.loops.costs import size_of, timing_of
from stretto.transforms.loops.lowering import carry_inductions
from stretto.transforms.loops.workspace import workable_loops
from stretto.transforms.scalar.dead_code import erase_dead_code

BUDGET = {2: 48, 3: 128}
"""Instructions that the unrolled body may take, by optimisation level."""
GREATEST_FACTOR = {2: 4, 3: 8}
LEAST_GAIN = {2: 0.12, 3: 0.06}
"""The share of an iteration's time that doubling the body must save."""
PRAGMA_BUDGET = 16384
PRAGMA_DEFAULT = 4


def _level(loop: LoopOp) -> int:
    return 3 if target_of(loop).level >= 3 else 2


def most_copies(loop: LoopOp, ops: Sequence[Operation]) -> int:
    """The largest factor that a body of these ops may be unrolled by, going by its size."""
    if loop.hints.unroll > 0:
        return loop.hints.unroll
    moving = (op for op in ops if not isinstance(op, prim.PtrAddOp | prim.ShlOp))
    fitting = max(BUDGET[_level(loop)] // max(size_of(moving), 1), 1)
    return min(1 << fitting.bit_length() - 1, GREATEST_FACTOR[_level(loop)])


@dataclass(frozen=True)
class Unroll(LoopPass):
    """Unrolls counted loops, by a factor from the machine model or from a pragma."""

    name = "loop-unroll"

    factor: int | None = None
    """Unroll every innermost counted loop by this, whatever it costs."""

    def transform(self, function: prim.FuncOp) -> None:
        erase_dead_code(function.body)
        evolution = Evolution()
        plans = [(loop, self._factor(loop, evolution)) for loop in workable_loops(function)]
        for loop, factor in plans:
            if isinstance(factor, str):
                remark(loop, f"{loop_name(loop)}: not unrolled, because {factor}")
            else:
                remark(loop, f"{loop_name(loop)}: unrolled by {factor}")
                _unroll(loop, factor)

    def _factor(self, loop: LoopOp, evolution: Evolution) -> int | str:
        asked = loop.hints.unroll
        if asked == 1:
            return "a pragma forbids it"
        if loop.hints.unrolled or loop.hints.remainder:
            return "it is unrolled already" if loop.hints.unrolled else "it seldom runs"
        if loop.last is None or latch_of(loop) is None:
            return "it has no trip count"
        if asked or (self.factor and not loop.inner_loops()):
            factor = max(asked if asked > 1 else self.factor or PRAGMA_DEFAULT, 2)
            return factor if factor * len(nested_ops(loop.body)) <= PRAGMA_BUDGET else "it would be too large"
        if straight_latch(loop) is None or any(type(op) is prim.CallOp for op in loop.header.ops):
            return "its body has branches or calls"
        factor = _best_factor(loop, evolution)
        return factor if factor > 1 else "that would gain too little"


def _best_factor(loop: LoopOp, evolution: Evolution) -> int:
    assert loop.last is not None
    machine, ops = machine_of(loop), list(loop.header.ops)
    timing = timing_of(loop, ops, machine)
    steps = [constant_of(op.step) for op in inductions_of(loop) if op.result.first_use is not None]
    # Variables that only address memory or end the loop are stepped once for all the copies.
    overhead = (1 + sum(step is not None for step in steps)) / machine.issue_width
    work = max(timing.issue - 1, 1) + steps.count(None) - (0 if timing.issue > size_of(ops) else _own_steps(loop))
    passed_on = sum(value in loop.carried or type(value.owner) is prim.LoadOp for value in loop.next_ops()[0].operands)
    rotation = _longest_rotation(loop)

    def cycles(factor: int) -> float:
        issue = work * factor + overhead + (passed_on if factor <= rotation else 0)
        # What one copy cannot hide of its own latencies, pipelining hides only in part.
        exposed = max(timing.critical_path - 0.6 * issue, 0) / 2
        return max(issue + exposed, timing.recurrence * factor) / factor

    last = evolution.of(loop.last)
    limit = most_copies(loop, ops)
    if any(
        loop_counted_by(evolution.unknowns[variable].value) or evolution.depth_of(variable)
        for variable in last.variables
    ):
        limit = min(limit, 4)  # a count that changes from run to run is often short
    trips = last.constant + 1 if last.constant is not None and last.constant >= 0 else None
    factor = 1
    while 2 * factor <= min(limit, (trips or 1 << 32) // 2):
        if cycles(2 * factor) > (1 - LEAST_GAIN[_level(loop)]) * cycles(factor) and factor > rotation:
            break
        factor *= 2
    if trips and factor > 2 and trips % factor:
        near = (
            each for each in (factor + 1, factor + 2, factor - 1, factor - 2, factor - 3) if each > max(rotation, 2)
        )
        factor = next((each for each in near if trips % each == 0), factor)
    return factor


def _own_steps(loop: LoopOp) -> int:
    """The increments that are already ops of the body."""
    users = ((op, use.operation) for op in inductions_of(loop) for use in op.result.uses)
    return sum(size_of([user]) for op, user in users if tuple(user.operands) == (op.result, op.step))


def _longest_rotation(loop: LoopOp) -> int:
    """For how many iterations a loaded value is handed on. That many copies or fewer need moves."""
    following = dict[SSAValue, SSAValue](zip(loop.carried, loop.next_ops()[0].operands, strict=True))
    longest = 0
    for value in loop.carried:
        length = 0
        while value in following and length <= len(following):
            value, length = following[value], length + 1
        if length > 1 or type(value.owner) is prim.LoadOp:
            longest = max(longest, length)
    return longest


def _unroll(loop: LoopOp, factor: int) -> None:
    last = loop.last
    carry_inductions(loop)
    forget_inner_scopes(loop)
    latch = latch_of(loop)
    assert last is not None and latch is not None
    joins = open_exits(loop)
    builder = Builder(detach_from_preheader(loop))
    if straight_latch(loop) is None:
        last = builder.op(prim.FreezeOp, last)  # it may be poison if the latch is never reached
    # What leaves at the latch rides along with the carried values, in case the loop itself is skipped.
    produced = [*latch.next.operands]
    produced += [
        value for value in dict.fromkeys(latch.exit.operands) if value not in produced and is_inside(value, loop)
    ]
    state: list[SSAValue] = [
        *loop.initial,
        *(builder.insert(prim.UndefOp.of((), [v.type])).result for v in produced[len(loop.initial) :]),
    ]
    left_over = _left_over(builder, last, factor)
    block = builder.block
    for bit in (1 << position for position in range((factor - 1).bit_length())):
        known = constant_of(left_over)
        if known is None or known & bit:
            test = builder.icmp("ne", builder.op(prim.AndOp, left_over, bit), 0)
            block = _run_if(test, block, state, [Iteration(loop) for _ in range(bit)], produced, latch, joins)
            builder, state = Builder(block), list[SSAValue](block.args)
    leaving = [state[produced.index(value)] if value in produced else value for value in latch.exit.operands]
    enough = builder.icmp("uge", last, factor - 1)
    builder.insert(likely(enough, Edge(loop.block), Edge(joins[latch.exit.number], leaving), 0.85))
    loop.set_operands(state[: len(loop.carried)], None)
    _repeat_body(loop, latch, factor)


def _left_over(builder: Builder, last: SSAValue, factor: int) -> SSAValue:
    """A value whose low bits are the trip count modulo the factor."""
    if (known := constant_of(last)) is not None:
        return builder.constant((known % (1 << 64) + 1) % factor)
    if factor.bit_count() == 1:
        return builder.op(prim.AddOp, last, 1)
    return builder.op(prim.URemOp, builder.op(prim.AddOp, builder.op(prim.URemOp, last, factor), 1), factor)


def _run_if(
    test: SSAValue,
    block: Block,
    state: list[SSAValue],
    copies: list[Iteration],
    produced: list[SSAValue],
    latch: Latch,
    joins: list[Block],
) -> Block:
    """End a block with a branch round some iterations. Returns the open block after them, which takes the new state."""
    after = new_block(block, [value.type for value in state])
    block.add_op(likely(test, Edge(copies[0].entry, state[: len(latch.next.operands)]), Edge(after, state), 0.5))
    for copy, following in reversed(list(zip(copies, [*copies[1:], None], strict=True))):
        copy.decide(latch, continues=True)
        copy.place_outside(block, joins)
        if following is not None:
            jump(copy.next, following.entry)
        else:
            jump(copy.next, after, [copy.values.get(value, value) for value in produced])
    return after


def _repeat_body(loop: LoopOp, latch: Latch, factor: int) -> None:
    copies = [Iteration(loop) for _ in range(factor - 1)]
    end = latch.next
    for copy in copies:
        if copy is not copies[-1]:
            copy.decide(latch, continues=True)
    for copy in copies:
        loop.body.add_block(copy.blocks)
        jump(end, copy.entry)
        end = copy.next
    jump(latch.branch, latch.branch.successors[0 if latch.branch.successors[1] is latch.exit.block else 1], ())
    erase_blocks([latch.exit.block])
    merge_straight_blocks(loop.body.blocks)
    loop.hints = replace(loop.hints, unroll=0, unrolled=factor)
