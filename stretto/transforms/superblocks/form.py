"""Forms superblocks: paths with one entry and many exits, on which the rare cases cost nothing.

    ^a: cond_br ^b (90%), ^c              ^a:  cond_br ^b, ^c     superblock 0
    ^b: br ^d                             ^b:  br ^d              superblock 0
    ^c: call; br ^d              ==>      ^d:  work               superblock 0
    ^d: work                              ^c:  call; br ^d2       superblock 1
                                          ^d2: work               superblock 1

It needs the probabilities of `cfg-predict-branches` or of a profile. The stage `loops` shapes loops
for the loop passes, and keeps a reducible graph reducible. The stage `traces` comes after those passes.
Each plans on a `Draft` of the graph, within a `Budget`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from stretto.checks.superblocks import check_superblocks
from stretto.dialects import cfg, prim
from stretto.errors import StrettoError
from stretto.transforms.base import FunctionPass
from stretto.transforms.superblocks.budget import Budget
from stretto.transforms.superblocks.commit import commit
from stretto.transforms.superblocks.draft import Draft
from stretto.transforms.superblocks.enlarge import expand_targets, separate_dispatches, unroll_superblock_loops
from stretto.transforms.superblocks.hot_loops import isolate_hot_loops, merge_split_loops
from stretto.transforms.superblocks.jump_threading import thread_jumps
from stretto.transforms.superblocks.peeling import peel_loops, unswitch_loops
from stretto.transforms.superblocks.traces import form_superblocks, number_superblocks

Step = Callable[[Draft, Budget], None]

_SHAPE_LOOPS: tuple[Step, ...] = (
    partial(thread_jumps, through_headers=False),
    merge_split_loops,
    unswitch_loops,
    isolate_hot_loops,
    peel_loops,
)


@dataclass(frozen=True)
class FormSuperblocks(FunctionPass[prim.FuncOp]):
    """Select traces, remove their side entrances by tail duplication, and enlarge them."""

    name = "cfg-form-superblocks"

    stage: Literal["loops", "traces", "both"] = "both"
    growth: int | None = None
    """The most that a function may grow, in per cent; by default the optimisation level sets it."""
    unroll: int = 2
    """How many iterations a superblock loop is unrolled to."""

    def run(self, function: prim.FuncOp) -> None:
        if self.unroll < 1 or (self.growth or 0) < 0:
            raise StrettoError(f"{self.name}: 'unroll' must be at least 1, and 'growth' at least 0")
        last_ops = [block.last_op for block in function.body.blocks]
        if len(last_ops) == 1 or not all(isinstance(op, cfg.Terminator) for op in last_ops):
            return
        if self.stage != "loops":
            separate_dispatches(function)
        draft = Draft(function)
        budget = Budget(draft, self.growth)
        steps = () if self.stage == "traces" else _SHAPE_LOOPS
        for step in steps if self.stage == "loops" else (*steps, partial(thread_jumps, through_headers=True)):
            step(draft, budget)
            if draft.changed:
                commit(draft)
                draft = Draft(function)
                budget.survey(draft)
        if self.stage != "loops":
            superblocks = form_superblocks(draft, budget)
            expand_targets(draft, budget, superblocks)
            unroll_superblock_loops(draft, budget, superblocks, self.unroll)
            number_superblocks(draft, superblocks)
            commit(draft)
            check_superblocks(function)
