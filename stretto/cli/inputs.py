"""What the commands share: the options that say how to read a file, and safe writing of the result."""

import argparse
import os
import sys
import tempfile
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from stretto.cli.architecture import march_of
from stretto.dialects.target import set_target, target_of
from stretto.errors import StrettoError
from stretto.frontend.load import load_module
from stretto.machines.model import load_machine

STANDARD_OUTPUT = "-"


class Parser(argparse.ArgumentParser):
    """Reports bad usage as any other error."""

    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(prog=f"stretto {command}", description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise StrettoError(f"{message} (see '{self.prog} --help')")


def add_input_options(parser: argparse.ArgumentParser, level: int = 2) -> None:
    """The options that `load_input` reads. The command adds its own FILE arguments."""
    parser.add_argument("-I", dest="includes", metavar="DIR", action="append", default=[], help="search it for headers")
    parser.add_argument("-D", dest="macros", metavar="NAME[=VALUE]", action="append", default=[], help="define a macro")
    parser.add_argument("-O", dest="level", type=int, choices=range(4), default=level, help="the optimisation level")
    parser.add_argument("-mcpu", dest="cpu", metavar="NAME|FILE.toml", help="the core to compile for (default: rocket)")


def load_input(path: str, options: argparse.Namespace, block_names: dict[Block, str] | None = None) -> ModuleOp:
    """Read a file, and record the level and the core in its target."""
    flags = [*(f"-I{folder}" for folder in options.includes), *(f"-D{macro}" for macro in options.macros)]
    if options.cpu:
        flags.append(f"-march={march_of(load_machine(options.cpu).extensions)}")
    module = load_module(path, flags, options.level, block_names=block_names)
    target = target_of(module)
    set_target(module, replace(target, level=options.level, cpu=options.cpu or target.cpu))
    return module


@contextmanager
def blaming(path: str) -> Generator[None]:
    """Name this file in any error that has no place of its own."""
    try:
        yield
    except StrettoError as error:
        error.place = error.place or path
        raise


def write_output(path: str, content: str | bytes, *, executable: bool = False) -> None:
    """Write a file whole or not at all; `-` is standard output."""
    data = content.encode() if isinstance(content, str) else content
    if path == STANDARD_OUTPUT:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        return
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/null, which must not be replaced
            Path(path).write_bytes(data)
        else:
            _replace_file(Path(os.path.realpath(path)), data, 0o777 if executable else 0o666)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StrettoError(f"cannot write it: {error.strerror}", path) from None


def _replace_file(path: Path, data: bytes, mode: int) -> None:
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=".stretto-")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        mask = os.umask(0)
        os.umask(mask)
        os.chmod(partial, mode & ~mask)
        os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)
