"""A hot loop gets no copy, and no spill that its own pressure does not force."""

import itertools
import random
from collections import Counter

import pytest

from stretto.frontend.mlir import read_mlir
from stretto.interpreters.run import run_function
from stretto.pipeline import run_passes
from stretto.transforms.allocation.allocate import Allocate

REGISTERS = 28


def names(prefix, count):
    return [f"%{prefix}{number}" for number in range(count)]


def passing(values):
    return f"({', '.join(values)} : {', '.join(['!mach.x'] * len(values))})"


def added_to_loop(carried, invariant, passing_through, body):
    """The instructions that allocation adds on the way round a loop. It has a counter besides these values."""
    outside = [*names("s", carried), *names("k", invariant), *names("t", passing_through)]
    parameters = ", ".join(f"{name}: !mach.x" for name in ["%n", *names("c", carried)])
    results = [*names("d", carried), *names("t", passing_through)]
    lines = [
        'mach.func @f : (i64) -> i64 convention<inputs = ["a0"], outputs = ["a0"]> {',
        "^entry(%a: !mach.x):",
        *(f"{name} = mach.addi %a, {7 * number}" for number, name in enumerate(outside)),
        "%zero = mach.li 0",
        "%count = mach.li 5",
        f"mach.j ^loop{passing(['%count', *names('s', carried)])}",
        f"^loop({parameters}):",
        *body,
        "%m = mach.addi %n, -1",
        f"mach.bne %m, %zero, ^loop{passing(['%m', *names('d', carried)])}, ^exit",
        "^exit:",
        "%r0 = mach.li 1",
        *(f"%r{number + 1} = mach.sub {name}, %r{number}" for number, name in enumerate(results)),
        f"mach.ret(%r{len(results)}) : (!mach.x) -> ()",
        "}",
    ]
    module = read_mlir("\n".join(lines).encode(), "loop.mlir")
    loop = module.body.block.first_op.body.blocks[1]
    own, expected = set(loop.ops), run_function(module, "f", [11])
    run_passes(module, [Allocate()])
    assert run_function(module, "f", [11]) == expected
    blocks = {loop, loop.last_op.successors[0]}
    return Counter(op.name.removeprefix("mach.") for block in blocks for op in block.ops if op not in own)


def sums(carried, invariant):
    return [f"%d{number} = mach.add %c{number}, %k{number % invariant}" for number in range(carried)]


def test_values_that_only_pass_through_are_spilled_outside():
    assert not added_to_loop(15, REGISTERS - 16, 20, sums(15, REGISTERS - 16))


def test_only_invariants_are_reloaded_when_the_loop_itself_is_short():
    added = added_to_loop(15, REGISTERS - 14, 20, sums(15, REGISTERS - 14))
    assert set(added) == {"ld"}
    assert added["ld"] <= 3  # the two that do not fit, and the one whose register they pass through


@pytest.mark.parametrize("seed", range(12))
def test_a_kernel_that_fills_the_registers_needs_no_copy(seed):
    """Each variable passes through a chain of short values, interleaved as in a pipelined loop."""
    rng, carried = random.Random(seed), REGISTERS - 2
    chains = []
    for number in range(carried):
        stages = [f"%c{number}", *names(f"v{number}_", rng.randrange(4)), f"%d{number}"]
        chains.append([f"{new} = mach.add {old}, %k0" for old, new in itertools.pairwise(stages)])
    turns = [chain for chain in chains for _ in chain]
    rng.shuffle(turns)
    assert not added_to_loop(carried, 1, 5, [chain.pop(0) for chain in turns])
