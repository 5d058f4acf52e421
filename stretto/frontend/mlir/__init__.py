"""Reads MLIR text with xDSL's parser, and turns its failures into ours."""

from io import StringIO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block
from xdsl.printer import Printer
from xdsl.universe import Universe
from xdsl.utils.exceptions import ParseError

from stretto.catalog import DIALECTS
from stretto.checks.ssa import check_ssa
from stretto.errors import StrettoError
from stretto.frontend.mlir.parser import MLIRParser

_BYTECODE_MAGIC = b"ML\xefR"


def new_context() -> Context:
    """A context that can load every installed dialect."""
    context = Context()
    for name, dialect in (Universe.get_multiverse().all_dialects | DIALECTS).items():
        context.register_dialect(name, dialect)
    return context


def read_mlir(data: bytes, source: str, block_names: dict[Block, str] | None = None) -> ModuleOp:
    """`block_names` is filled with the labels as they were written, which xDSL does not keep."""
    parser = None
    try:
        parser = MLIRParser(new_context(), _decode(data, source), source, {} if block_names is None else block_names)
        module = parser.parse_module()
        parser = None
        check_ssa(module)
    except ParseError as error:
        raise StrettoError(error.msg, f"{source}:{error.span.get_location().line}") from None
    except StrettoError as error:
        error.place = error.place or source
        raise
    except Exception as error:  # xDSL's ops and attributes reject bad input with exceptions of any kind
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error).partition("\n")[0]
        place = source if parser is None else f"{source}:{parser.line}"
        raise StrettoError(f"malformed MLIR: {cause or type(error).__name__}", place) from None
    return module


def _decode(data: bytes, source: str) -> str:
    if data.startswith(_BYTECODE_MAGIC):
        raise StrettoError("unsupported: MLIR bytecode; have mlir-opt print it as text", source)
    try:
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise StrettoError("the file is not UTF-8 text", f"{source}:{line}") from None
    if not text.strip():
        raise StrettoError("the file is empty", source)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def print_module(module: ModuleOp) -> str:
    """Text that `read_mlir` reads back."""
    text = StringIO()
    Printer(text).print_op(module)
    return f"{text.getvalue()}\n"
