"""Reads MLIR text with xDSL's parser, and turns its failures into ours."""

from io import StringIO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.universe import Universe
from xdsl.utils.exceptions import DiagnosticException, ParseError

from stretto.catalog import DIALECTS
from stretto.checks.ssa import check_ssa
from stretto.errors import StrettoError


def new_context() -> Context:
    """A context that can load every installed dialect."""
    context = Context()
    for name, dialect in (Universe.get_multiverse().all_dialects | DIALECTS).items():
        context.register_dialect(name, dialect)
    return context


def read_mlir(data: bytes, source: str) -> ModuleOp:
    try:
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise StrettoError("the file is not UTF-8 text", f"{source}:{line}") from None
    try:
        module = Parser(new_context(), text.replace("\r\n", "\n"), source).parse_module()
        check_ssa(module)
    except ParseError as error:
        line = error.span.input.content.count("\n", 0, error.span.start) + 1
        raise StrettoError(error.msg, f"{source}:{line}") from None
    except StrettoError as error:
        error.place = error.place or source
        raise
    except DiagnosticException as error:
        raise StrettoError(str(error).partition("\n")[0], source) from None
    return module


def print_module(module: ModuleOp) -> str:
    """Text that `read_mlir` reads back."""
    text = StringIO()
    Printer(text).print_op(module)
    return f"{text.getvalue()}\n"
