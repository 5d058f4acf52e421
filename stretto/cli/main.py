"""The `stretto` command: picks a subcommand, and turns its errors into messages."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

COMMANDS = {
    "cc": "compile C, LLVM IR or MLIR, with a C compiler's flags",
    "run": "interpret a program, and count its cycles",
    "check": "look for a difference in behaviour between two files",
    "analyze": "show intervals, loops, induction variables and branch predictions",
    "explain": "write a page that shows what each pass did",
    "calibrate": "measure a core and write its model",
}
BAD_INPUT = 2
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def version() -> str:
    from importlib import metadata

    return f"stretto {metadata.version('xdsl-stretto')}"


def _usage() -> str:
    rows = "".join(f"  {name:11}{job}\n" for name, job in COMMANDS.items())
    return f"usage: stretto COMMAND [ARGUMENT...]\n\n{rows}\n'stretto COMMAND --help' lists a command's options."


def main(argv: Sequence[str] | None = None) -> int:
    command, *arguments = (sys.argv[1:] if argv is None else argv) or [""]
    if command in ("-h", "--help", "--version"):
        print(version() if command == "--version" else _usage())
        return 0
    if command not in COMMANDS:
        problem = f"unknown command '{command}'" if command else "no command given"
        print(f"stretto: error: {problem}\n{_usage()}", file=sys.stderr)
        return BAD_INPUT
    if argv is None:
        import_module("stretto.cli.speed").tune_process()
    try:
        return _run(command, arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would fail too
        return _BROKEN_PIPE


def _run(command: str, arguments: list[str]) -> int:
    from stretto.errors import StrettoError

    try:
        status: int = import_module(f"stretto.cli.{command}").main(arguments)
        sys.stdout.flush()
    except StrettoError as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    return status
