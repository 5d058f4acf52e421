"""Compiles generated loop programs with every pass checked, and shrinks each one that fails.

Odd seeds go through clang's middle end first. Even ones reach Stretto as clang's front end wrote them.
"""

import argparse
import sys
import tempfile
import traceback
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from benchmarks.loop_programs import Statement, loop_program
from stretto.checked_pipeline import CheckFailedError, PassChecker
from stretto.checks.equivalence import Verdict
from stretto.dialects.target import set_target, target_of
from stretto.errors import StrettoError
from stretto.frontend.load import load_module
from stretto.pipeline import passes_for, run_passes

CORES = ("rocket", "rocket", "sifive-u74", "spacemit-x60")
NO_MIDDLE_END = ("-Xclang", "-disable-llvm-passes")


class Result(NamedTuple):
    kind: str
    """`passes`, `inconclusive`, or a short name for the failure."""
    details: str = ""

    @property
    def is_failure(self) -> bool:
        return bool(self.details)


def module_of(source: str, seed: int) -> ModuleOp:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "generated.c")
        path.write_text(source)
        module = load_module(str(path), ("-w", *(() if seed % 2 else NO_MIDDLE_END)), 2)
    set_target(module, replace(target_of(module), level=3, cpu=CORES[seed // 2 % len(CORES)]))
    return module


def compile_checked(module: ModuleOp) -> Result:
    checker = PassChecker(module, quiet=True)
    try:
        run_passes(module, passes_for(3), [checker])
    except CheckFailedError as error:
        return Result(f"{error.pass_name} fails its check", str(error))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Result(f"{type(error).__name__} in {place.name}", "".join(traceback.format_exception(error, -6)))
    return Result("inconclusive" if checker.reports["f"].verdict is Verdict.INCONCLUSIVE else "passes")


def shrunk(program: Statement, seed: int, failure: Result) -> tuple[Statement, Result]:
    """Each round goes on from the edit that last worked."""
    position = 0
    while position < len(options := list(program.simpler())):
        try:
            result = compile_checked(module_of(options[position].source(), seed))
        except StrettoError:  # a name has lost its declaration
            result = Result("invalid")
        if result.kind == failure.kind:
            program, failure = options[position], result
        else:
            position += 1
    return program, failure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="how many failures of each kind to shrink")
    parser.add_argument("--out", type=Path, default=Path("build/fuzz"), help="where failing programs go")
    options = parser.parse_args()
    tally = Counter()
    for seed in range(options.first, options.first + options.count):
        program = loop_program(Random(seed))
        result = compile_checked(module_of(program.source(), seed))
        tally[result.kind] += 1
        if result.is_failure:
            if tally[result.kind] <= options.shrink:
                program, result = shrunk(program, seed, result)
            options.out.mkdir(parents=True, exist_ok=True)
            (path := options.out / f"{seed}.c").write_text(program.source())
            flags = " ".join([f"-mcpu={CORES[seed // 2 % len(CORES)]}", *(() if seed % 2 else NO_MIDDLE_END)])
            print(f"{result.kind}: stretto cc -S -O3 -w --check {flags} {path}\n{result.details}", flush=True)
        elif seed % 50 == 49:
            print(f"up to seed {seed}: {dict(tally)}", flush=True)
    print(", ".join(f"{kind}: {count}" for kind, count in tally.most_common()))
    return int(bool(tally.keys() - {"passes", "inconclusive"}))


if __name__ == "__main__":
    sys.exit(main())
