"""Builds a cycle-exact simulator from the Rocket core's RTL, unless it is in the cache, and prints its path."""

import fcntl
import functools
import hashlib
import os
import shlex
import sys
import tempfile
import zipfile
from pathlib import Path

from toolchain import CACHE, HERE, StepError, call, digest

ROCKET = HERE / "rocket"
VERSION = "0.0.post7146"
WHEEL = f"pythondata_cpu_rocket-{VERSION}-py3-none-any.whl"
WHEEL_SHA256 = "5954f2bde8e63e43fe4cbc64649687623b64f849d37b4b0d26b07228127bd592"
CONFIG = "freechips.rocketchip.system.LitexFullConfig"  # one RV64IMAFDC core
RTL = [f"generated-src/{CONFIG}.v", f"generated-src/{CONFIG}.behav_srams.v", "vsrc/plusarg_reader.v"]
SOURCES = [ROCKET / "top.sv", ROCKET / "harness.cpp"]

# SYNTHESIS drops the RTL's assertions and printfs.
VERILATE = """verilator --cc --exe --top-module top -o rocket-sim -DSYNTHESIS
    -O3 --x-assign fast --x-initial fast --noassert --no-timing
    --output-split 50000 --output-split-cfuncs 2000
    -Wno-fatal -Wno-lint -Wno-style -CFLAGS -std=c++17"""
MAKE = "make -C obj_dir -f Vtop.mk OPT_FAST=-O2 OPT_SLOW=-O0 OPT_GLOBAL=-O1"


def fetch_wheel(scratch: Path) -> Path:
    wheel = CACHE / WHEEL
    if not wheel.exists():
        pip = f"{shlex.quote(sys.executable)} -m pip download --no-deps --no-cache-dir --only-binary=:all:"
        call(pip, f"pythondata-cpu-rocket=={VERSION}", folder=scratch)
        (scratch / WHEEL).rename(wheel)
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != WHEEL_SHA256:
        raise StepError(f"{wheel} has the wrong checksum; delete it and try again")
    return wheel


def build(path: Path) -> None:
    print("Building the simulator, which takes a minute", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        scratch = Path(name)
        with zipfile.ZipFile(fetch_wheel(scratch)) as wheel:
            files = {Path(member).name: wheel.read(f"pythondata_cpu_rocket/verilog/{member}") for member in RTL}
        files = {source.name: source.read_bytes() for source in SOURCES} | files
        for file, contents in files.items():
            (scratch / file).write_bytes(contents)
        call(VERILATE, *files, folder=scratch, seconds=3600)
        call(MAKE, f"-j{os.cpu_count()}", folder=scratch, seconds=3600)
        (scratch / "obj_dir" / "rocket-sim").rename(path)


@functools.cache
def simulator() -> Path:
    """Its name has a hash of all that it is built from."""
    path = CACHE / f"rocket-sim-{digest(WHEEL_SHA256, VERILATE, *RTL, *SOURCES)[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            build(path)
    return path


if __name__ == "__main__":
    try:
        print(simulator())
    except StepError as error:
        sys.exit(f"error: {error}")
