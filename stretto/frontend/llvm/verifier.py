"""Has LLVM verify text or bitcode, upgrade it, and print it in the one form that our reader knows.

LLVM aborts or overflows its stack on some bad input, so it runs in a process of its own: this file,
as a script that imports nothing of Stretto.
"""

import sys
from importlib import import_module
from typing import Any

REJECTED = 3
"""The exit status for input that LLVM turns down in good order."""


def _main(kind: str) -> int:
    binding: Any = import_module("llvmlite.binding")  # here, so that only the child process loads LLVM

    data = sys.stdin.buffer.read()
    try:
        module = binding.parse_bitcode(data) if kind == "bitcode" else binding.parse_assembly(data.decode())
        module.verify()
    except RuntimeError as error:
        sys.stderr.buffer.write(str(error).encode(errors="replace"))
        return REJECTED
    module.name = "module"
    sys.stdout.buffer.write(str(module).encode())
    return 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1]))
