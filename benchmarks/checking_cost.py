"""Measures the interpreter's speed, and what `--check` adds to a compile. Times are CPU times."""

import resource
import subprocess
import sys
import time
from pathlib import Path

from xdsl.dialects.builtin import IntegerAttr
from xdsl.interpreter import Interpreter, OpCounter
from xdsl.interpreters.arith import ArithFunctions
from xdsl.interpreters.cf import CfFunctions
from xdsl.interpreters.func import FuncFunctions

from stretto.frontend.load import load_module
from stretto.interpreters.run import Program
from stretto.pipeline import passes_for, run_passes

PROGRAMS = Path(__file__).parent / "programs"
SPEED = sorted((PROGRAMS / "speed").glob("*.c"))


def rate(program, name, arguments=()):
    """Ops a second, once the functions have been translated."""
    program.call(name, arguments)
    steps, start = program.steps, time.process_time()
    while time.process_time() - start < 0.1:
        program.call(name, arguments)
    return (program.steps - steps) / (time.process_time() - start)


def against_xdsl():
    module, counter = load_module(PROGRAMS / "mlir" / "diamond.mlir"), OpCounter()
    stock = Interpreter(module, listeners=(counter,))
    for functions in (ArithFunctions(), CfFunctions(), FuncFunctions()):
        stock.register_implementations(functions)
    start = time.process_time()
    stock.call_op("d", (IntegerAttr(100, 32),))
    theirs = counter.ops.total() / (time.process_time() - start)
    print(f"diamond.mlir, 100 iterations, xDSL's interpreter: {theirs:,.0f} ops/s")
    for iterations in (100, 10_000, 1_000_000):
        ours = rate(Program(module), "d", (iterations,))
        print(f"diamond.mlir, {iterations:,} iterations: {ours:,.0f} ops/s, {ours / theirs:.0f} times that")


def on_the_benchmarks():
    rates = {"as written": {}, "allocated": {}}
    for path in SPEED:
        module = load_module(path)
        for level, passes in (("as written", []), ("allocated", passes_for(2))):
            run_passes(module, passes)
            program = Program(module)
            program.call("setup")
            rates[level][path.stem] = rate(program, "run") / 1e6
    for level, measured in rates.items():
        ordered = sorted(measured, key=measured.get)
        picks = (("least", ordered[0]), ("median", ordered[len(ordered) // 2]), ("most", ordered[-1]))
        print(f"million ops/s, {level}: {', '.join(f'{word} {measured[name]:.1f} ({name})' for word, name in picks)}")


def compile_time(path, *flags):
    """Any message counts as a failure: it is a false alarm, or a function that could not be judged."""
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "stretto", "cc", "-S", "-O3", *flags, str(path), "-o", "-"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode or done.stderr:
        print(f"{path.name}: {done.stderr}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


def cost_of_checking():
    times = {path.stem: (compile_time(path), compile_time(path, "--check")) for path in SPEED}
    for name, (plain, checked) in times.items():
        print(f"{name:10}{plain:6.2f} s{checked:6.2f} s with --check{checked / plain:6.1f} times")
    plain, checked = map(sum, zip(*times.values(), strict=True))
    print(f"in all, {checked / plain:.1f} times")


if __name__ == "__main__":
    against_xdsl()
    on_the_benchmarks()
    cost_of_checking()
