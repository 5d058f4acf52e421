"""Turns a meaning, which is a Python expression over `a`, `b` and `c`, into a template for source code.

The small functions that meanings use, such as `signed`, are expanded in place, because a call
costs more than most ops. The rest are in `FUNCTIONS`, which translated code has as globals.
"""

import ast
import math
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from stretto.interpreters import floats
from stretto.interpreters.stops import UndefinedBehaviourError
from stretto.interpreters.values import POISON, Value

_MACROS = {
    "signed": "(x ^ half) - half",
    "unsigned": "x & mask",
    "fits": "-half <= x < half",
    "low": "x & 0xFFFFFFFF",
    "word": "(x & 0xFFFFFFFF ^ 0x80000000) - 0x80000000",
    "extend": "(x & (1 << y) - 1 ^ 1 << y - 1) - (1 << y - 1)",
    "canonical": "nan if (t := x) != t else t",
}
_HOLES = re.compile(r"\b(a|b|c|imm|rounding|loaded)\b")


class _Expander(ast.NodeTransformer):
    def __init__(self, names: Mapping[str, ast.expr]) -> None:
        self.names = names

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.names.get(node.id, node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.func, ast.Name) or node.func.id not in _MACROS:
            return node
        arguments = dict(zip("xy", node.args, strict=False))
        return _Expander({**self.names, **arguments}).visit(ast.parse(_MACROS[node.func.id], mode="eval").body)


def template(meaning: str, bits: int = 64, **constants: object) -> str:
    """A format string with a field for each operand. `bits` is the width for `signed`, `mask` and `half`."""
    values: dict[str, Any] = {"bits": bits, "mask": (1 << bits) - 1, "half": 1 << (bits - 1), **constants}
    expander = _Expander({name: ast.Constant(value) for name, value in values.items()})
    return _HOLES.sub(r"{\1}", ast.unparse(expander.visit(ast.parse(meaning, mode="eval").body)))


def absorbs_poison(meaning: str) -> bool:
    """Whether it is made of operators alone, so that a poison operand gives poison with no test."""
    for node in ast.walk(ast.parse(meaning, mode="eval")):
        is_call = isinstance(node, ast.Call) and getattr(node.func, "id", "") not in _MACROS
        if is_call or isinstance(node, ast.IfExp | ast.BoolOp | ast.Not):
            return False
    return True


def quotient(a: int, b: int) -> int:
    """Rounded towards zero; all ones for a divisor of zero, as on RISC-V."""
    return -1 if b == 0 else a // b if (a < 0) == (b < 0) else -(-a // b)


def remainder(a: int, b: int) -> int:
    return a - quotient(a, b) * b


def may_divide(a: Value, b: Value, least: int) -> bool:
    """Stops where a `prim` division is undefined; false where it gives poison."""
    if not b:
        raise UndefinedBehaviourError("division by poison" if b is POISON else "division by zero")
    if b == -1 and (a is POISON or a == least):
        raise UndefinedBehaviourError("signed division overflows")
    return a is not POISON


def rotate_right(value: int, count: int, bits: int) -> int:
    count %= bits
    return (value >> count | value << (bits - count)) & ((1 << bits) - 1)


def trailing_zeros(value: int, bits: int) -> int:
    return (value & -value).bit_length() - 1 if value else bits


def swap_bytes(value: int, bits: int) -> int:
    return int.from_bytes(value.to_bytes(bits // 8, "little"), "big")


def reverse_bits(value: int, bits: int) -> int:
    return int(f"{value:0{bits}b}"[::-1], 2)


def truncate(number: floats.Exact, low: int, end: int) -> Value:
    """The whole part of a float if it is from `low` to below `end`, else poison."""
    return math.trunc(number) if low - 1 < number < end else POISON


def undefined(cause: str) -> None:
    raise UndefinedBehaviourError(cause)


FUNCTIONS: dict[str, Any] = {
    **{name: member for name, member in vars(floats).items() if not name.startswith("_")},
    **{f.__name__: f for f in (quotient, remainder, may_divide, rotate_right, trailing_zeros, swap_bytes)},
    **{f.__name__: f for f in (reverse_bits, truncate, undefined, math.copysign, math.isinf, Fraction)},
    "POISON": POISON,
    "inf": math.inf,
    "quad": floats.QUAD.decode,
    "to_quad": floats.QUAD.encode,
    # The instruction table names these by an instruction's suffix.
    "fused_s": floats.fused_single,
    "fused_d": floats.fused_double,
    "convert_s": floats.single_from_integer,
    "convert_d": floats.double_from_integer,
    "bits_s": floats.bits_of_single,
    "bits_d": floats.bits_of_double,
    "from_bits_s": floats.single_from_bits,
    "from_bits_d": floats.double_from_bits,
}
