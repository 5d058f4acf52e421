"""The structural check that xDSL's verifier lacks: every use is dominated by its definition.

It also runs each op's own verifier, in linear time; `Operation.verify` is quadratic in blocks.
"""

from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove, IsTerminator
from xdsl.utils.exceptions import VerifyException

from stretto.analysis.dominance import DominatorTree
from stretto.analysis.graph import FlowGraph
from stretto.dialects.cfg import Terminator
from stretto.dialects.symbols import Function
from stretto.errors import StrettoError


class InvalidIRError(StrettoError):
    def __init__(self, op: Operation, cause: str) -> None:
        function = op
        while not isinstance(function, Function) and (parent := function.parent_op()) is not None:
            function = parent
        where = f"in function '{function.sym_name}': " if isinstance(function, Function) else ""
        at = op.location
        place = f"{at.filename.data}:{at.line.data}" if isinstance(at, FileLineColLoc) else None
        super().__init__(f"{where}{op.name}: {cause}", place)


def check_ssa(root: Operation) -> None:
    """Raise `InvalidIRError` unless everything in `root` is well formed."""
    _verify(root)
    for region in root.regions:
        _check_region(region, set(), strict=isinstance(root, Function))


def _verify(op: Operation) -> None:
    try:
        op.verify_()
    except VerifyException as error:
        raise InvalidIRError(op, str(error)) from None


def _check_region(region: Region, available: set[SSAValue], *, strict: bool) -> None:
    """Walk the dominator tree with the set of values in scope. Only nested regions recurse."""
    for block in region.blocks:
        _check_terminator(block, region, strict=strict)
    tree = DominatorTree.of(FlowGraph(region))
    open_blocks: list[tuple[Block, list[SSAValue]]] = []
    for block in tree.preorder:
        while open_blocks and open_blocks[-1][0] is not tree.parent(block):
            available.difference_update(open_blocks.pop()[1])
        defined: list[SSAValue] = list(block.args)
        available.update(defined)
        for op in block.ops:
            _check_op(op, available)
            available.update(op.results)
            defined += op.results
        open_blocks.append((block, defined))
    for _, defined in open_blocks:
        available.difference_update(defined)


def _check_terminator(block: Block, region: Region, *, strict: bool) -> None:
    last = block.last_op
    assert region.parent is not None
    if strict and (last is None or not last.has_trait(IsTerminator)):
        raise InvalidIRError(last or region.parent, "a block must end in a terminator")
    if last is not None and any(target.parent is not region for target in last.successors):
        raise InvalidIRError(last, "it branches to a block outside its region")


def _check_op(op: Operation, available: set[SSAValue]) -> None:
    for position, operand in enumerate(op.operands):
        if operand not in available:
            name = f"%{operand.name_hint}" if operand.name_hint else f"operand {position}"
            raise InvalidIRError(op, f"the definition of {name} does not dominate this use")
    _verify(op)
    for region in op.regions:
        scope = set[SSAValue]() if op.has_trait(IsolatedFromAbove, value_if_unregistered=False) else available
        _check_region(region, scope, strict=isinstance(op, Function | Terminator))
