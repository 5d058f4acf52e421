"""Call-frame information. An unwinder reads it in address order, so it must follow the order of the blocks."""

from xdsl.ir import Block, Operation

from stretto.analysis.graph import FlowGraph
from stretto.dialects import mach
from stretto.dialects.symbols import Asm
from stretto.ir.edit import erase

Rules = dict[str, str]
"""The directive in force for the frame's address (`cfa`) and for each saved register."""

_AT_ENTRY: Rules = {"cfa": ".cfi_def_cfa sp, 0"}


def frame_is_at(register: str, offset: int) -> mach.CfiOp:
    return _directive(f".cfi_def_cfa {register}, {offset}")


def saved_at(register: str, offset: int) -> mach.CfiOp:
    return _directive(f".cfi_offset {register}, {offset}")


def restored(register: str) -> mach.CfiOp:
    return _directive(f".cfi_restore {register}")


def _directive(text: str) -> mach.CfiOp:
    return mach.CfiOp.of(asm=Asm(text), registers=mach.Registers())


def _after(rules: Rules, op: Operation) -> Rules:
    if not isinstance(op, mach.CfiOp):
        return rules
    name, register, *_ = op.asm.text.replace(",", " ").split()
    if name == ".cfi_restore":
        return {subject: text for subject, text in rules.items() if subject != register}
    return rules | {"cfa" if name == ".cfi_def_cfa" else register: op.asm.text}


def forget_block_order(function: mach.FuncOp) -> dict[Block, tuple[Rules, Rules]]:
    """Remove the directives that only restate what holds; return the rules at each block's start and end."""
    graph = FlowGraph(function.body)
    at_start = {graph.blocks[0]: _AT_ENTRY}
    found: dict[Block, tuple[Rules, Rules]] = {}
    for block, targets in zip(graph.blocks, graph.successors, strict=True):
        rules = at_start[block]
        for op in [op for op in block.ops if type(op) is mach.CfiOp]:
            if (changed := _after(rules, op)) == rules:
                erase(op)
            rules = changed
        found[block] = at_start[block], rules
        for target in targets:
            at_start.setdefault(graph.blocks[target], rules)
    return found


def follow_block_order(function: mach.FuncOp) -> None:
    """Restate the rules in each block that is reached with others than the block above it leaves."""
    rules = forget_block_order(function)
    above = _AT_ENTRY
    for block in function.body.blocks:
        wanted, leaving = rules[block]
        if wanted != above:
            ops = [restored(subject) for subject in above if subject not in wanted]
            ops += [_directive(text) for subject, text in wanted.items() if above.get(subject) != text]
            assert block.first_op is not None
            block.insert_ops_before(ops, block.first_op)
        above = leaving
