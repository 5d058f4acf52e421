"""Turns TOML values into the records of the schema, and names the key of whatever does not fit."""

from collections.abc import Collection, Mapping
from dataclasses import MISSING, fields, is_dataclass
from difflib import get_close_matches
from types import UnionType
from typing import Annotated, Any, cast, get_args, get_origin

from stretto.machines.schema import Use

_LARGEST = 1 << 30
_KINDS: dict[type, str] = {int: "an integer", str: "a string", bool: "true or false", list: "a list", dict: "a table"}


class ModelError(Exception):
    """A mistake in a model, at a key such as `timing.mul.uses[0].unit`."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{key}: {cause}")


def require_known(key: str, what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        close = get_close_matches(name, list(known), n=1)
        hint = f"did you mean '{close[0]}'?" if close else f"expected one of: {', '.join(known) or 'none'}"
        raise ModelError(key, f"unknown {what} '{name}'; {hint}")


def read(kind: Any, value: object, key: str = "") -> Any:
    """`value` as the annotation `kind`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:  # TOML has no null, so `X | None` is an X that may be left out
        return read(arguments[0], value, key)
    if origin is tuple:
        return tuple(read(arguments[0], item, f"{key}[{n}]") for n, item in enumerate(_expect(list, value, key)))
    if origin is Mapping:
        return {name: read(arguments[1], item, f"{key}.{name}") for name, item in _expect(dict, value, key).items()}
    if kind is Use and isinstance(value, str):
        return Use(value)
    if is_dataclass(kind):
        return _read_record(kind, _expect(dict, value, key), f"{key}." if key else "")
    if origin is Annotated or kind is int:
        lowest = arguments[1] if arguments else 0
        if not lowest <= _expect(int, value, key) <= _LARGEST:
            raise ModelError(key, f"expected a number from {lowest} to {_LARGEST}, found {value}")
        return value
    return _expect(kind, value, key)


def _expect(kind: type, value: object, key: str) -> Any:
    if type(value) is not kind:
        raise ModelError(key, f"expected {_KINDS[kind]}, found {value!r}")
    return cast(Any, value)


def _read_record(record: Any, table: dict[str, object], prefix: str) -> Any:
    known = {each.name: each for each in fields(record)}
    for name in table:
        require_known(prefix + name, "key", name, known)
    for name, each in known.items():
        if name not in table and each.default is MISSING and each.default_factory is MISSING:
            raise ModelError(prefix + name, "this key is required")
    return record(**{name: read(known[name].type, value, prefix + name) for name, value in table.items()})
