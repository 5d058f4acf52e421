"""Attributes that hold a frozen dataclass, written as `<field = value, flag>`.

Only fields that differ from their default are written, so a record can gain a field
without changing the meaning of stored IR.
"""

import dataclasses
import functools
import types
import typing
from typing import Any, ClassVar, Generic, TypeVar, cast

from xdsl.ir import Data
from xdsl.parser import AttrParser
from xdsl.printer import Printer

RecordT = TypeVar("RecordT")


class RecordAttr(Data[RecordT], Generic[RecordT]):
    """Fields are integers, floats, flags, strings, bytes, records, or tuples of these."""

    record: ClassVar[type]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> RecordT:
        return _parse(parser, cls.record)

    def print_parameter(self, printer: Printer) -> None:
        _print(printer, self.data)


def _print(printer: Printer, value: Any) -> None:
    match value:
        case bool():
            printer.print_string("true" if value else "false")
        case int():
            printer.print_string(str(value))
        case float():
            printer.print_string(float_literal(value))
        case str():
            printer.print_string_literal(value)
        case bytes():
            printer.print_bytes_literal(value)
        case tuple():
            with printer.in_square_brackets():
                printer.print_list(cast(tuple[Any, ...], value), lambda item: _print(printer, item))
        case _:
            stated = [f.name for f in dataclasses.fields(value) if getattr(value, f.name) != f.default]
            with printer.in_angle_brackets():
                printer.print_list(stated, lambda name: _print_field(printer, name, getattr(value, name)))


def _print_field(printer: Printer, name: str, value: Any) -> None:
    printer.print_string(name)
    if value is not True:
        printer.print_string(" = ")
        _print(printer, value)


def float_literal(value: float) -> str:
    """The shortest text that reads back as this finite number. MLIR wants a point in it."""
    text = repr(value)
    return text if "." in text else text.replace("e", ".0e")


def _parse(parser: AttrParser, kind: Any) -> Any:
    if isinstance(kind, types.UnionType):  # `X | None`, where None is the unwritten default
        return _parse(parser, typing.get_args(kind)[0])
    if typing.get_origin(kind) is tuple:
        item = typing.get_args(kind)[0]
        return tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, lambda: _parse(parser, item)))
    scalars: dict[type, Any] = {
        bool: parser.parse_boolean,
        int: parser.parse_integer,
        float: lambda: float(parser.parse_number()),
        str: lambda: _parse_bytes(parser).decode(errors="replace"),
        bytes: lambda: _parse_bytes(parser),
    }
    return scalars[kind]() if kind in scalars else _parse_record(parser, kind)


def _parse_bytes(parser: AttrParser) -> bytes:
    """xDSL's lexer tells a string from bytes only by what is in it."""
    text = parser.parse_optional_str_literal()
    return parser.parse_bytes_literal() if text is None else text.encode()


_field_types = functools.cache(typing.get_type_hints)


def _parse_record(parser: AttrParser, record: type) -> Any:
    kinds = _field_types(record)

    def parse_field() -> tuple[str, Any]:
        name = parser.parse_identifier()
        if name not in kinds:
            parser.raise_error(f"unknown field '{name}'; expected one of {', '.join(kinds)}")
        if parser.parse_optional_punctuation("="):
            return name, _parse(parser, kinds[name])
        if kinds[name] is not bool:
            parser.raise_error(f"field '{name}' needs a value")
        return name, True

    fields = dict(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_field))
    for field in dataclasses.fields(record):
        if field.default is dataclasses.MISSING and field.name not in fields:
            parser.raise_error(f"field '{field.name}' is missing")
    return record(**fields)
