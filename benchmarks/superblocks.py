"""What superblocks gain on Rocket's RTL, and how formation by the static rules compares with that by a profile.

    python benchmarks/superblocks.py                    # the six branchy programs, and the misleading one
    python benchmarks/superblocks.py benchmarks/programs/branchy/*.c

Each profile is of the very run that is timed, so it is the best that a profile can be.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from race import PEERS, in_parallel, measure, race
from toolchain import PROGRAMS, StepError, call

BRANCHY = [PROGRAMS / "speed" / f"{name}.c" for name in ("grep", "lzw", "records", "sort", "vm", "wc")]
MISLEADING = PROGRAMS / "branchy" / "misleading.c"
BUILDS = {"without": "-O3 --disable=cfg-form-superblocks", "static": "-O3"}


def with_profile(source):
    with tempfile.TemporaryDirectory() as scratch:
        profile = Path(scratch) / "run.profile"
        call("stretto run -O3 --profile-out", profile, source, PROGRAMS / "hosted_main.c")
        return measure(f"stretto cc -O3 -fprofile-use={profile}", source)


def report(sources):
    rows = race(BUILDS, sources)
    print("| Program | Best peer | Without | Static | Profile | Without / static | Static / profile |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    gains = []
    for source, profiled in zip(sources, in_parallel("Profiling", with_profile, [(s,) for s in sources]), strict=True):
        row = rows[source]
        if profiled.hash != row["static"].hash:
            raise StepError(f"{source.stem}: wrong result with a profile")
        cycles = (min(row[peer].cycles for peer in PEERS), row["without"].cycles, row["static"].cycles, profiled.cycles)
        gains.append((cycles[1] / cycles[2], cycles[2] / cycles[3]))
        cells = [*(f"{count:,}" for count in cycles), *(f"{ratio:.3f}" for ratio in gains[-1])]
        print(f"| {source.stem} | {' | '.join(cells)} |")
    if len(sources) > 1:
        means = " | ".join(f"{geometric_mean(column):.3f}" for column in zip(*gains, strict=True))
        print(f"| **Geometric mean** | | | | | {means} |")
    print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sources", nargs="*", type=Path)
    chosen = parser.parse_args().sources
    try:
        for group in [chosen] if chosen else [BRANCHY, [MISLEADING]]:
            report(group)
    except (StepError, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
