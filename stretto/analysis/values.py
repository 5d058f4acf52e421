"""Where values come from and go to, across branches and `loop` ops alike."""

import functools

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from stretto.dialects import cfg, loop, prim
from stretto.dialects.symbols import Function, Parameter, SymbolOp

COMPUTING = frozenset(op for op in prim.Prim.operations if issubclass(op, prim.PureOp | prim.DivisionOp))
"""The kinds of op whose result follows from their operands. `isinstance` is slow on xDSL's abstract classes."""


def sources_of(argument: BlockArgument) -> list[SSAValue] | None:
    """The values that are passed to a block argument, in arbitrary order; None if they are not all known."""
    block, position = argument.block, argument.index
    if block.first_use is None:
        around = block.parent_op()
        if type(around) is not loop.LoopOp or block is not around.header or position == 0:
            return None
        return [around.initial[position - 1], *(op.operands[position - 1] for op in around.next_ops())]
    sources: list[SSAValue] = []
    for op in dict.fromkeys(use.operation for use in block.uses):
        if isinstance(op, cfg.Branch):
            sources += [passed[position] for target, passed in op.edges() if target is block]
        elif type(op) is loop.LoopOp:
            sources += [leaving.operands[position] for leaving in op.exit_ops() if leaving.target is block]
        else:
            return None
    return sources


def passed_values(op: Operation) -> list[tuple[SSAValue, BlockArgument]]:
    """Each value that a terminator passes on, with the block argument that receives it."""
    if isinstance(op, cfg.Branch):
        if not any(op.edge_sizes):
            return []
        return [pair for target, passed in op.edges() for pair in zip(passed, target.args, strict=True)]
    if type(op) is loop.LoopOp:
        return list(zip(op.initial, op.carried, strict=True))
    if type(op) is loop.NextOp:
        return list(zip(op.operands, op.loop.carried, strict=True))
    if type(op) is loop.ExitOp:
        return list(zip(op.operands, op.target.args, strict=True))
    return []


def parameter_of(value: SSAValue) -> Parameter | None:
    """What its function's contract says about a value; None unless it is an argument of the function."""
    if type(value) is BlockArgument and value.block.first_use is None:
        function = value.block.parent_op()
        if isinstance(function, Function) and value.block is function.entry:
            return function.contract.parameter(value.index)
    return None


@functools.lru_cache(maxsize=1)
def _symbols_in(module: Block) -> dict[str, SymbolOp]:
    return {op.sym_name: op for op in module.ops if isinstance(op, SymbolOp)}


def symbol_named(user: Operation, name: str) -> SymbolOp | None:
    """A symbol of the module around `user`. The table is rebuilt whenever its answer is out of date."""
    function: Operation | None = user
    while function is not None and not isinstance(function, SymbolOp):
        function = function.parent_op()
    if function is None or (module := function.parent) is None:
        return None
    symbol = _symbols_in(module).get(name)
    if symbol is None or symbol.parent is not module or symbol.sym_name != name:
        _symbols_in.cache_clear()
        symbol = _symbols_in(module).get(name)
    return symbol
