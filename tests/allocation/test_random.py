"""Random functions under high pressure keep their meaning through allocation, framing and layout."""

import os

import pytest

from stretto.catalog import PASSES
from stretto.checked_pipeline import PassChecker
from stretto.interpreters.run import run_function
from stretto.pipeline import run_passes
from stretto.targets.assembly import assembly_of
from tests.allocation.programs import Shape, random_module
from tests.emulator import Board

SEEDS = int(os.environ.get("STRETTO_ALLOCATION_SEEDS", "30"))
INPUTS = [(1, 2), (-77777, 123456789012)]


def back_end():
    return [PASSES[name]()() for name in ("mach-allocate", "mach-lower-frame", "mach-layout")]


def results(module):
    return [run_function(module, "f", arguments)[0] for arguments in INPUTS]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_interpreter_agrees(seed):
    module = random_module(seed)
    expected = results(module)
    run_passes(module, back_end())
    assert results(module) == expected


@pytest.mark.parametrize("seed", range(SEEDS // 8))
def test_the_checker_accepts_every_path(seed):
    module = random_module(seed, Shape(parameters=70))
    run_passes(module, back_end(), [PassChecker(module)])


@pytest.mark.parametrize("seed", range(SEEDS // 8))
def test_inline_assembly_on_the_emulator(seed):
    def module(asm):
        return random_module(seed, Shape(ops=50, parameters=30, calls=0.01, padding=5000 * (seed % 2), asm=asm))

    compiled = module("text")
    run_passes(compiled, back_end())
    assembly = assembly_of(compiled)
    assert "li s3, 0" in assembly
    board = Board(assembly)
    assert [board.call("f", *arguments) for arguments in INPUTS] == results(module("ops"))
