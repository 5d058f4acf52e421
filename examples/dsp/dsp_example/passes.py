"""Stretto's pipeline, with two of its passes replaced by our variants."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker

from dsp_example.dialect import MacInstruction, MacOp
from stretto import api

CORE = Path(__file__).with_name("core.toml")


def does_the_work(site: api.Site) -> api.Vote:
    """In our kernels, the way that leads to a multiply-accumulate is the usual one."""
    return api.Vote(site.where(lambda block: any(isinstance(op, MacOp) for op in block.ops)), 0.95)


@dataclass(frozen=True)
class Predict(api.PredictBranches):
    name = "dsp-predict-branches"

    def known_rules(self) -> list[api.Rule]:
        return [api.Rule("mac", does_the_work, decisive=True), *super().known_rules()]


def keep_macs_in_order(graph: api.DependenceGraph, region: api.SchedulingRegion) -> None:
    """A trace of the unit is easier to read if its instructions come in the order of the source."""
    for first, second in pairwise(node for node in graph.nodes if isinstance(node.instruction.op, MacInstruction)):
        graph.try_edge(first, second, "mac order")


@dataclass(frozen=True)
class Schedule(ModulePass):
    name = "dsp-schedule"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        pattern = api.SchedulePattern(api.Scheduler(mutations=[keep_macs_in_order]), api.load_machine(CORE))
        PatternRewriteWalker(pattern, apply_recursively=False).rewrite_module(op)


@dataclass(frozen=True)
class Compile(ModulePass):
    """Compiles for our core, and checks that no pass changes what the program does."""

    name = "dsp-compile"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ours = {"cfg-predict-branches": Predict(), "mach-schedule": Schedule()}
        api.compile_module(op, cpu=CORE, check=True, passes=[ours.get(each.name, each) for each in api.passes_for(2)])
