"""Counts the cycles of matmul.mlir on the Rocket core's RTL, by xDSL's own back end and by Stretto's."""

import sys
import tempfile
from pathlib import Path

from race import BARE, HEADER, Result, simulate
from toolchain import CLANG, PROGRAMS, call

STOCK = (
    "convert-func-to-riscv-func,convert-scf-to-riscv-scf,convert-memref-to-riscv,convert-arith-to-riscv,"
    "reconcile-unrealized-casts,canonicalize,{before}riscv-allocate-registers,riscv-lower-parallel-mov,"
    "canonicalize,convert-riscv-scf-to-riscv-cf,canonicalize{after}"
)
ROUTES = {
    "xDSL's route": (STOCK.format(before="", after=""), "riscv-asm"),
    "with mach-schedule before its allocator": (STOCK.format(before="mach-schedule,", after=""), "riscv-asm"),
    "with mach-schedule after it": (STOCK.format(before="", after=",mach-schedule"), "riscv-asm"),
    "stretto-compile": ("stretto-compile", "stretto-asm"),
}


def main() -> int:
    driver = call(f"{CLANG} {BARE} -O2 -S -o - -I", HEADER.parent, PROGRAMS / "mlir" / "matmul_driver.c")
    driver = driver.replace(".L", ".Ldriver")  # both go into one file
    results: list[Result] = []
    for name, (passes, target) in ROUTES.items():
        assembly = call("xdsl-opt -p", passes, "-t", target, PROGRAMS / "mlir" / "matmul.mlir")
        with tempfile.TemporaryDirectory() as folder:
            results.append(Result(*simulate(f"{assembly}\n{driver}", Path(folder))))
        print(f"{name:42}{results[-1].cycles:8,} cycles {results[-1].cycles / results[0].cycles:6.2f}")
    if len({result.hash for result in results}) > 1:
        print("The routes give different products.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
