"""Replaces a loop with a small constant trip count by that many copies of its body.

    for (i = 0; i < 3; i++) s += a[i];   =>   s += a[0]; s += a[1]; s += a[2];

It is worth more code when the loop indexes a stack array, which can then be broken into values, or
when it is the short innermost loop of a nest.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from xdsl.ir import Operation, SSAValue

from stretto.analysis.evolution import Evolution, loop_counted_by
from stretto.analysis.nests import latch_of, loop_name, loops_around
from stretto.dialects import cfg, prim
from stretto.dialects.loop import InductionOp, LoopOp
from stretto.ir.builder import constant_of, defining_op
from stretto.ir.edit import merge_straight_blocks, nested_ops
from stretto.remarks import remark
from stretto.transforms.loops.base import LoopPass
from stretto.transforms.loops.copying import Iteration, forget_inner_scopes, jump
from stretto.transforms.loops.costs import size_of
from stretto.transforms.loops.counting import count_loops
from stretto.transforms.loops.growth import effort
from stretto.transforms.loops.lowering import carry_inductions
from stretto.transforms.loops.workspace import workable_loops

BUDGET = {2: 32, 3: 64}
"""Instructions that an unrolled loop may take, by optimisation level."""
SMALL_BUDGET = 4
NESTED_FACTOR = 2
STACK_ARRAY_FACTOR = 6
LARGEST_STACK_ARRAY = 256
PRAGMA_BUDGET = 16384


@dataclass(frozen=True)
class UnrollFully(LoopPass):
    """Unrolls loops with small constant trip counts completely."""

    name = "loop-unroll-fully"

    def transform(self, function: prim.FuncOp) -> None:
        budget = BUDGET[effort(function)]
        if "optsize" in function.contract.traits:
            budget = SMALL_BUDGET
        refused: set[LoopOp] = set()
        # Unrolling an outer loop can make an inner count constant, and the other way round shrinks a body.
        for _ in range(4):
            evolution, unrolled = Evolution(), False
            loops = [loop for loop in workable_loops(function) if loop not in refused]
            counts = [(loop, _constant_trips(loop, evolution)) for loop in loops]
            chosen = [(loop, trips, _frees_stack_array(loop, evolution)) for loop, trips in counts if trips]
            for loop, trips, frees_array in chosen:
                factor = STACK_ARRAY_FACTOR if frees_array else NESTED_FACTOR if any(loops_around(loop.block)) else 1
                if refusal := _why_not(loop, trips, budget * factor, frees_array=frees_array):
                    remark(loop, f"{loop_name(loop)}: not unrolled fully, because {refusal}")
                    refused.add(loop)
                else:
                    remark(loop, f"{loop_name(loop)}: unrolled fully, {trips} times")
                    _unroll(loop, trips)
                    unrolled = True
            if not unrolled:
                return
            count_loops(function)


def _constant_trips(loop: LoopOp, evolution: Evolution) -> int | None:
    last = evolution.of(loop.last).constant if loop.last is not None and latch_of(loop) else None
    return last + 1 if last is not None and last >= 0 else None


def _frees_stack_array(loop: LoopOp, evolution: Evolution) -> bool:
    """Whether the loop indexes a small stack array by nothing but iteration numbers."""
    for op in nested_ops(loop.body):
        if isinstance(op, prim.LoadOp | prim.StoreOp):
            values = [evolution.unknowns[variable].value for variable in evolution.of(op.address).variables]
            rest = [defining_op(value) for value in values if loop_counted_by(value) is None]
            small = len(rest) == 1 and type(rest[0]) is prim.AllocaOp and rest[0].size <= LARGEST_STACK_ARRAY
            if small and loop.iteration in values:
                return True
    return False


def _why_not(loop: LoopOp, trips: int, budget: int, *, frees_array: bool) -> str | None:
    asked = loop.hints.unroll
    if 0 < asked < trips:
        return "a pragma forbids it" if asked == 1 else "a pragma asks for fewer copies"
    ops = nested_ops(loop.body)
    if any(type(op) is prim.InlineAsmOp for op in ops) and trips > 1 and not asked:
        return "it holds inline assembly"
    if loop.inner_loops() and trips > 1 and not asked and not frees_array:
        return "it holds a loop"
    size = max(size_of(_surviving(ops, loop)) - 1, 1) * trips
    return None if trips == 1 or size <= (PRAGMA_BUDGET if asked else budget) else f"it would take {size} instructions"


def _surviving(ops: list[Operation], loop: LoopOp) -> Iterator[Operation]:
    """The ops that will not fold into a constant or an offset once the iteration number is known."""
    known: set[SSAValue] = {loop.iteration}
    for op in ops:
        settled = [value in known or constant_of(value) is not None for value in op.operands]
        if type(op) is prim.PtrAddOp:
            settled[0] = True
        elif type(op) is InductionOp:
            settled[1] = True
        if isinstance(op, prim.PureOp | InductionOp) and all(settled):
            known.update(op.results)
        else:
            yield op


def _unroll(loop: LoopOp, trips: int) -> None:
    before, landings = loop.block, list(loop.successors)
    carry_inductions(loop)
    loop.hints = cfg.LoopHints()
    forget_inner_scopes(loop)
    latch = latch_of(loop)
    assert latch is not None
    copies = [Iteration(loop) for _ in range(trips)]
    for copy in reversed(copies):
        copy.decide(latch, continues=copy is not copies[-1])
        copy.place_outside(before, landings)
    for copy, following in pairwise(copies):
        jump(copy.next, following.entry)
    jump(loop, copies[0].entry, loop.initial)
    merge_straight_blocks([before, *(block for copy in copies for block in copy.blocks)])
