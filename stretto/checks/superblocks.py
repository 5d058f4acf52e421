"""The check that every superblock has one entry, and that its blocks form one path from there."""

from xdsl.ir import Block

from stretto.analysis.graph import FlowGraph
from stretto.checks.ssa import InvalidIRError
from stretto.dialects import cfg
from stretto.dialects.symbols import Function


def check_superblocks(function: Function) -> None:
    """Raise `InvalidIRError` unless each block of a superblock but its first is entered only from the one before.

    It holds after `cfg-form-superblocks`. Passes that split or merge blocks need not keep it.
    """
    graph = FlowGraph(function.body)
    latest: dict[int, Block] = {}
    for block in graph.blocks:  # reverse postorder meets the blocks of a sound superblock in their order
        last = block.last_op
        if not isinstance(last, cfg.Terminator) or (number := last.flow.superblock) is None:
            continue
        if number in latest and set(graph.predecessors_of(block)) != {latest[number]}:
            raise InvalidIRError(last, f"superblock {number} has a side entrance")
        latest[number] = block
