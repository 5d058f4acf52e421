"""The induction variables and trip count of each loop, in words for people and tools."""

from dataclasses import dataclass

from stretto.analysis.nests import loops_around
from stretto.analysis.trip_count import trip_count
from stretto.dialects import cfg, prim
from stretto.dialects.loop import InductionOp
from stretto.transforms.base import Level, level_of
from stretto.transforms.loops.body import Body
from stretto.transforms.loops.families import linear_values
from stretto.transforms.loops.raising import raise_loops
from stretto.transforms.loops.workspace import Workspace, workable_loops


@dataclass(frozen=True)
class InductionVariable:
    name: str
    start: str
    """A polynomial in values from outside the loop; `k0` is the outermost loop's iteration number."""
    step: str
    basic: bool


@dataclass(frozen=True)
class LoopInductions:
    header: str
    variables: tuple[InductionVariable, ...]
    trips: str | None
    """How often the body runs unless an exit other than the latch's is taken."""
    why_uncounted: str | None


def describe_inductions(function: prim.FuncOp) -> list[LoopInductions]:
    """Outer loops first. It raises the function's loops if they are plain blocks, so give it a copy."""
    if level_of(function) is Level.CFG:
        raise_loops(function)
    workspace = Workspace()
    spell = workspace.evolution.spell
    described: list[LoopInductions] = []
    for loop in sorted(workable_loops(function), key=lambda loop: len(list(loops_around(loop.block)))):
        variables = tuple(
            InductionVariable(value.name_hint or "?", spell(start), spell(step), type(value.owner) is InductionOp)
            for value, (start, step) in linear_values(Body(loop), workspace.evolution).items()
            if value is not loop.iteration
        )
        trips = why = None
        if loop.last is not None:
            trips = spell(workspace.evolution.of(loop.last) + 1)
        elif isinstance(count := trip_count(loop, workspace.evolution, workspace.facts_at(loop.block)), str):
            why = count
        described.append(LoopInductions(cfg.terminator(loop.header).flow.label, variables, trips, why))
    return described
