"""Compile C, LLVM IR or MLIR to RISC-V assembly."""

from importlib import import_module

from stretto.cli.inputs import Parser, add_input_options, blaming, load_input, write_output
from stretto.frontend.mlir import print_module
from stretto.pipeline import Observer, passes_for, run_passes


def main(argv: list[str]) -> int:
    parser = Parser("cc", __doc__)
    add_input_options(parser)
    parser.add_argument("file")
    parser.add_argument("-S", action="store_true")
    parser.add_argument("-w", action="store_true")
    parser.add_argument("-o", default="-")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--emit-ir", action="store_true")
    parser.add_argument("--disable", default="")
    options = parser.parse_args(argv)
    module = load_input(options.file, options)
    with blaming(options.file):
        observers: list[Observer] = []
        if options.check:
            observers.append(import_module("stretto.checked_pipeline").PassChecker(module))
        run_passes(module, passes_for(options.level, list(filter(None, options.disable.split(",")))), observers)
        text = (
            print_module(module) if options.emit_ir else import_module("stretto.targets.assembly").assembly_of(module)
        )
    write_output(options.o, text)
    return 0
