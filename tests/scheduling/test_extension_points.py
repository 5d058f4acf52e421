"""Strategies, mutations, views and the rewrite pattern, used as another package would use them."""

import pytest
from xdsl.dialects import test
from xdsl.dialects.builtin import i64
from xdsl.ir import Block
from xdsl.pattern_rewriter import PatternRewriteWalker

from stretto.errors import StrettoError
from stretto.frontend.mlir import read_mlir
from stretto.machines.model import load_machine
from stretto.pipeline import run_passes
from stretto.remarks import listening
from stretto.transforms.scheduling.chart import cycle_notes
from stretto.transforms.scheduling.graph import DependenceGraph
from stretto.transforms.scheduling.instruction import Effect, Instruction
from stretto.transforms.scheduling.mach_view import MachView
from stretto.transforms.scheduling.pipeline import Pipeline
from stretto.transforms.scheduling.schedule import Schedule, SchedulePattern, schedule_block
from stretto.transforms.scheduling.scheduler import Scheduler
from stretto.transforms.scheduling.strategies import Pick


def function_of(*lines):
    head = 'mach.func @f : (!prim.ptr) -> () convention<inputs = ["a0"]> {\n^entry(%p: !mach.x):'
    module = read_mlir("\n".join([head, *lines, "mach.ret()", "}"]).encode(), "test.mlir")
    return module, module.body.block.first_op


def two_loads():
    return function_of("%a = mach.ld %p, 0", "%b = mach.addi %a, 1", "%c = mach.ld %p, 8", "%d = mach.addi %c, 1")


def scheduled(scheduler):
    module, function = two_loads()
    PatternRewriteWalker(SchedulePattern(scheduler), apply_recursively=False).rewrite_module(module)
    return "".join(result.name_hint for op in function.entry.ops for result in op.results)


class Latest:
    name, ends = "latest", ("top",)

    def pick(self, zones):
        return Pick(zones[0], zones[0].choices()[-1], "it came last")


class Impatient(Latest):
    def pick(self, zones):
        return Pick(zones[0], next(iter(zones[0].choices()[0].successors)), "it cannot wait")


def test_the_pattern_takes_a_strategy_and_a_mutation():
    def wish(graph, region):
        assert graph.try_edge(graph.nodes[1], graph.nodes[3], "mine")
        assert not graph.try_edge(graph.nodes[3], graph.nodes[0], "a cycle")

    assert scheduled(Scheduler()) == "acbd"
    assert scheduled(Scheduler(Latest())) == "cdab"
    assert scheduled(Scheduler(Latest(), [wish])) == "cabd"


def test_a_strategy_cannot_break_a_dependence():
    with pytest.raises(StrettoError, match="may not come next"):
        scheduled(Scheduler(Impatient()))


def test_a_view_presents_another_dialect():
    class Loads:
        def describe(self, ops):
            return [
                Instruction(op, "alu" if op.operands else "load", tuple(op.operands), op.results, Effect.NONE)
                for op in ops
            ]

    first, second = (test.TestOp(result_types=[i64]) for _ in range(2))
    use = test.TestOp(first.results)
    block = Block([first, use, second])
    schedule_block(block, Loads(), load_machine("rocket"))
    assert list(block.ops) == [first, second, use]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "sideways"}, "unknown strategy 'sideways'"),
        ({"mutations": ("x",)}, "unknown mutation 'x'"),
        ({"function": "g"}, "no function @g"),
        ({"block": "nowhere"}, "no block 'nowhere'"),
        ({"cpu": "z80"}, "unknown core"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(StrettoError, match=message):
        run_passes(two_loads()[0], [Schedule(**options)])


def test_notes_give_cycles_and_stalls():
    assert list(cycle_notes(two_loads()[1]).values())[:3] == ["cycle 0", "cycle 2, stall 1 (operand)", "cycle 3"]


def test_the_graph_of_a_long_run_of_aliasing_stores_grows_linearly():
    def edges(count):
        _, function = function_of(*["mach.sd %p, %p, 0"] * count)
        machine = load_machine("rocket")
        graph = DependenceGraph(MachView(function, machine).describe(list(function.entry.ops)), machine)
        return sum(len(node.successors) for node in graph.nodes)

    assert edges(800) < 2.3 * edges(400)


def test_hoisting_loads_buys_no_spills():
    """Every load is ready at once and the additions are slow, so only the registers hold the loads back."""
    lines = ["%s0 = mach.fld %p, 0"]
    for n in range(1, 60):
        lines += [f"%x{n} = mach.fld %p, {8 * n}", f"%s{n} = mach.fadd.d %s{n - 1}, %x{n}"]
    module, function = function_of(*lines, "mach.fsd %s59, %p, 0")
    run_passes(module, [Schedule(strategy="top-down")])
    live = peak = 0
    for op in function.entry.ops:
        live += {"mach.fld": 1, "mach.fadd.d": -1}.get(op.name, 0)
        peak = max(peak, live)
    assert 20 < peak <= 32


@pytest.mark.parametrize(("held", "verdict"), [(0, "is pipelined"), (31, "the registers would run out")])
def test_pipelining_retreats_when_the_registers_run_out(held, verdict):
    module, _ = function_of(
        *(f"%k{n} = mach.fld %p, {8 * n}" for n in range(held)),
        "%end = mach.addi %p, 800",
        "mach.j ^loop(%p : !mach.x)",
        "^loop(%q: !mach.x):",
        "%x = mach.fld %q, 0",
        "%y = mach.fmul.d %x, %x",
        "mach.fsd %y, %q, 0",
        "%next = mach.addi %q, 8",
        "mach.bne %next, %end, ^loop(%next : !mach.x), ^done",
        "^done:",
        *(f"mach.fsd %k{n}, %p, {8 * n}" for n in range(held)),
    )
    remarks = []
    with listening(remarks.append):
        run_passes(module, [Pipeline()])
    assert verdict in remarks[0].text
