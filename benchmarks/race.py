"""Counts the cycles of Stretto's code on the Rocket core's RTL, beside those of clang's and gcc's.

    python benchmarks/race.py --flags='-O3' benchmarks/programs/speed/*.c

Counts are exact and repeatable. Ratios are geometric means, and lower is better: `clang` is against
clang -O2, `best` against the fastest peer on each program, and `size` is code bytes against clang -O2.
`worst` is the highest ratio to the fastest peer on any one program.
"""

import argparse
import functools
import shlex
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

from rich.console import Console
from rich.progress import track
from simulator import ROCKET, simulator
from toolchain import CLANG, GCC, PROGRAMS, StepError, cached, call, digest

import stretto
from stretto.cli.main import main as stretto_command

BARE = "-mcmodel=medany -fno-pie -w"
TUNED = "-O3 -funroll-loops -falign-loops=4"
PIPELINED = "-mllvm -riscv-enable-pipeliner -mllvm -enable-post-misched"
PEERS = {
    "clang-O2": f"{CLANG} {BARE} -mtune=rocket -O2",
    "clang-O3u": f"{CLANG} {BARE} -mtune=rocket {TUNED} -mllvm -unroll-runtime -mllvm -unroll-allow-partial",
    "clang-O3p": f"{CLANG} {BARE} -mtune=rocket {TUNED} {PIPELINED}",
    "gcc-O2": f"{GCC} {BARE} -mtune=rocket -O2",
    "gcc-O3u": f"{GCC} {BARE} -mtune=rocket {TUNED}",
}
REFERENCE = "clang-O2"
STRETTO = "stretto cc"
HEADER = PROGRAMS / "speed" / "bench.h"


class Result(NamedTuple):
    cycles: int
    instructions: int
    hash: int
    size: int


Row = dict[str, Result]
"""One program's results, by the name of the compiler."""


class Ratios(NamedTuple):
    clang: float
    best: float
    size: float
    worst: float


@functools.cache
def version_of(program: str) -> str:
    if program != "stretto":
        return call(program, "--version")
    package = Path(stretto.__file__).parent
    return digest(
        version_of("clang-22"), *sorted(path for kind in ("py", "toml") for path in package.rglob(f"*.{kind}"))
    )


def key_of(command: str, source: Path) -> str:
    """A hash of all that decides what this command makes of a program."""
    program, *flags = shlex.split(command)
    named = [Path(flag.partition("=")[2]) for flag in flags if flag.startswith(("-mcpu=", "-fprofile-use="))]
    return digest(command, version_of(program), source, HEADER, *filter(Path.is_file, named))


def compile_to_assembly(command: str, source: Path, output: Path) -> str:
    arguments = ["-S", f"-I{HEADER.parent}", str(source), "-o", str(output)]
    if not command.startswith(STRETTO):
        call(command, *arguments)
    elif stretto_command([*shlex.split(command)[1:], *arguments]):  # in this process, which saves the imports
        raise StepError("it does not compile")
    return output.read_text()


def simulate(assembly: str, folder: Path) -> tuple[int, ...]:
    (folder / "program.s").write_text(assembly)
    call(f"{CLANG} {BARE} -O2 -ffreestanding -c", ROCKET / "start.S", PROGRAMS / "timed_main.c", folder=folder)
    call(f"{CLANG} -c program.s", folder=folder)
    call("ld.lld-22 -s start.o timed_main.o program.o -o program -T", ROCKET / "link.ld", folder=folder)
    key = digest(simulator().name, folder / "program")
    counts = cached(key, lambda: call(shlex.quote(str(simulator())), folder / "program", "--max-cycles", "5000000"))
    sections = (line.split() for line in call("llvm-size-22 -A", folder / "program.o").splitlines())
    size = sum(int(section[1]) for section in sections if section and section[0].startswith(".text"))
    return *(int(word, 16) for word in counts.split()), size


def measure(command: str, source: Path) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            assembly = cached(key_of(command, source), lambda: compile_to_assembly(command, source, folder / "out.s"))
            around = (ROCKET / "start.S", ROCKET / "link.ld", PROGRAMS / "timed_main.c", version_of("clang-22"))
            return Result(*cached(digest(assembly, simulator().name, *around), lambda: simulate(assembly, folder)))
        except StepError as error:
            raise StepError(f"{source.stem}, by {command}: {error}") from None


def in_parallel(title: str, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
    pool = ProcessPoolExecutor()
    try:
        futures = [pool.submit(function, *job) for job in jobs]
        return [future.result() for future in track(futures, title, console=Console(stderr=True), transient=True)]
    finally:
        pool.shutdown(cancel_futures=True)


def race(ours: Mapping[str, str], sources: Sequence[Path]) -> dict[Path, Row]:
    """Runs the peers, and Stretto with each named set of flags, whose result must be that of clang -O2.

    The peers are not held to it, since gcc fuses more multiply-adds than clang does.
    """
    simulator()
    commands = PEERS | {name: f"{STRETTO} {flags}" for name, flags in ours.items()}
    results = iter(in_parallel("Racing", measure, [(each, source) for source in sources for each in commands.values()]))
    rows = {source: {name: next(results) for name in commands} for source in sources}
    for source, row in rows.items():
        for name in ours:
            if row[name].hash != row[REFERENCE].hash:
                raise StepError(f"{source.stem}, by {commands[name]}: wrong result")
    return rows


def against_best(row: Row, name: str) -> float:
    return row[name].cycles / min(row[peer].cycles for peer in PEERS)


def ratios(rows: Sequence[Row], name: str) -> Ratios:
    return Ratios(
        clang=geometric_mean(row[name].cycles / row[REFERENCE].cycles for row in rows),
        best=geometric_mean(against_best(row, name) for row in rows),
        size=geometric_mean(row[name].size / row[REFERENCE].size for row in rows),
        worst=max(against_best(row, name) for row in rows),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--flags", default="-O3", help="for `stretto cc` (default: -O3)")
    for ratio in Ratios._fields:
        parser.add_argument(f"--max-{ratio}", type=float, default=float("inf"), help=f"fail if `{ratio}` is above this")
    parser.add_argument("sources", nargs="+", type=Path)
    options = parser.parse_args()
    rows = race({"stretto": options.flags}, options.sources)

    names = [*PEERS, "stretto"]
    print(f"{'cycles':12}" + "".join(f"{name:>11}" for name in names) + f"{'/ best':>9}{'IPC':>6}")
    for source, row in rows.items():
        cells, ours = "".join(f"{row[name].cycles:11}" for name in names), row["stretto"]
        print(f"{source.stem:12}{cells}{against_best(row, 'stretto'):9.2f}{ours.instructions / ours.cycles:6.2f}")
    summary = {name: ratios(list(rows.values()), name)._asdict() for name in names}
    for name, each in summary.items():
        print(f"{name:12}" + "  ".join(f"{ratio} {value:.3f}" for ratio, value in each.items()))
    return int(any(value > getattr(options, f"max_{ratio}") for ratio, value in summary["stretto"].items()))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (StepError, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
