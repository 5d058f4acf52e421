"""Compiles kernels.c with and without Stretto's optimisations, checks every pass, and counts cycles."""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.table import Table

from stretto.checked_pipeline import PassChecker
from stretto.dialects.target import set_target, target_of
from stretto.frontend.load import load_module
from stretto.interpreters.cycles.counter import CycleCounter
from stretto.interpreters.cycles.report import Report
from stretto.pipeline import passes_for, run_passes

SOURCE = Path(__file__).with_name("kernels.c")
KERNELS = ("scale_add", "matrix_vector", "smooth")


def measure(level: int) -> tuple[object, Report]:
    """The result of `run`, and where its time goes. Both builds start from the same IR, clang's at -O2."""
    module = load_module(str(SOURCE))
    set_target(module, replace(target_of(module), level=level))
    run_passes(module, passes_for(level), [PassChecker(module)])

    counter = CycleCounter(module)
    counter.program.call("setup")
    counter.program.call("run")  # warms the caches and the branch predictor
    counter.restart()
    (result,) = counter.program.call("run")
    return result, counter.report()


def cycles_by_function(report: Report) -> Counter[str]:
    """On a core of single issue, each cycle starts one instruction or is a stall."""
    cycles: Counter[str] = Counter()
    for slot, count in report.executed.items():
        cycles[report.places[slot].function] += count
    for (slot, _), count in report.stalls.items():
        cycles[report.places[slot].function] += count
    return cycles


def main() -> int:
    console = Console(highlight=False, soft_wrap=True)
    with console.status(f"Compiling {SOURCE.name} twice, and checking every pass"):
        (expected, before), (result, after) = measure(0), measure(3)
    if result != expected:
        console.print(f"The two builds disagree: {expected} and {result}")
        return 1

    table = Table("", title=f"Cycles, estimated on the model of {after.core}")
    for heading in ("unoptimised", "-O3", "speed-up"):
        table.add_column(heading, justify="right")
    slow, fast = cycles_by_function(before), cycles_by_function(after)
    for name, old, new in [*((name, slow[name], fast[name]) for name in KERNELS), ("all", before.cycles, after.cycles)]:
        table.add_row(name, f"{old:,}", f"{new:,}", f"{old / new:.2f}x")
    table.add_row("of which stalls", f"{before.stalls.total():,}", f"{after.stalls.total():,}")
    console.print(table)
    console.print(f"The check found no pass that changes behaviour, and both builds return {result}.")
    console.print("To see what each pass did: stretto explain -O3 examples/kernels.c -o kernels.html")
    return 0


if __name__ == "__main__":
    sys.exit(main())
