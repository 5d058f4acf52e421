"""What `stretto-llvm` writes passes LLVM's verifier, and means the same when it is read back."""

from pathlib import Path

import pytest
from xdsl.context import Context

from stretto.frontend.load import load_module
from stretto.interpreters.run import Program
from stretto.targets.llvm import llvm_ir_of
from stretto.whole_passes import Optimize
from tests.emulator import Board, clang_assembly
from tests.frontend.helpers import read
from tests.frontend.test_reader import ANSWERS, SAMPLE
from tests.upstream import test_upstream

TESTS = Path(__file__).parents[1]


def test_every_construct_of_the_sample_keeps_its_meaning():
    program = Program(read(llvm_ir_of(read(SAMPLE.read_bytes()))))
    assert {name: program.call(name, given)[0] for name, (given, _) in ANSWERS.items()} == {
        name: answer for name, (_, answer) in ANSWERS.items()
    }
    assert program.main() == 12


def test_facts_are_handed_on():
    text = llvm_ir_of(read(llvm_ir_of(load_module(TESTS / "filecheck" / "frontend" / "facts.ll"))))
    for fact in (
        "noalias",
        "inbounds",
        "nsw",
        "volatile",
        "!tbaa",
        "branch_weights",
        "unroll.count",
        "byval([32 x i8])",
    ):
        assert fact in text


def test_optimised_upstream_code_keeps_its_meaning():
    module = load_module(test_upstream.PROGRAMS)
    Optimize(upstream=False).apply(Context(), module)
    program = Program(read(llvm_ir_of(module)))
    for name, arguments, expected in test_upstream.ANSWERS:
        assert program.call(name, arguments)[:2] == expected[:2], name


@pytest.mark.parametrize("name", ["fir", "wc"])
def test_llvm_compiles_our_optimised_loops_to_the_same_result(name):
    source = TESTS.parent / "benchmarks" / "programs" / "speed" / f"{name}.c"
    module = load_module(source)
    Optimize(upstream=False).apply(Context(), module)
    hashes = []
    for assembly in (clang_assembly(source), clang_assembly(llvm_ir_of(module), suffix=".ll")):
        board = Board(assembly)
        hashes.append([board.call(step) for step in ("setup", "run", "check")][-1])
    assert hashes[0] == hashes[1]
