"""The analyses that a loop pass plans with."""

from xdsl.ir import Block

from stretto.analysis.evolution import Evolution
from stretto.analysis.inequalities import Facts, Guards
from stretto.analysis.nests import is_well_shaped, loops_in
from stretto.dialects import prim
from stretto.dialects.loop import LoopOp
from stretto.transforms.loops.expander import Expander


class Workspace:
    """Valid until the control flow changes, so a pass that changes it plans for all loops first."""

    def __init__(self) -> None:
        self.evolution = Evolution()
        self.expander = Expander(self.evolution)
        self.guards = Guards()
        self._facts: dict[Block, Facts] = {}

    def facts_at(self, block: Block) -> Facts:
        if block not in self._facts:
            self._facts[block] = Facts(self.evolution, list(self.guards.leading_to(block)))
        return self._facts[block]


def workable_loops(function: prim.FuncOp) -> list[LoopOp]:
    """Each after those inside it."""
    return [loop for loop in loops_in(function.body) if is_well_shaped(loop)]
