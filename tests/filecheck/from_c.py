"""Prints a C file as `cfg` IR with its loops rotated. LLVM optimises none of it."""

import sys

from stretto.catalog import PASSES
from stretto.frontend.load import load_module
from stretto.pipeline import run_passes

module = load_module(sys.argv[1], sys.argv[2:], 0)
names = ["cfg-split-objects", "cfg-simplify", "loop-rotate", "cfg-simplify", "cfg-predict-branches"]
run_passes(module, [PASSES[name]()() for name in names])
print(module)
