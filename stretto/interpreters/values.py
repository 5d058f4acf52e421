"""Run-time values, and the choices that the IR leaves open.

An integer or pointer is an unsigned `int`, an f32 or f64 is a `float`, and an f128 is its bits.
"""

import math
from typing import Any, NamedTuple

from xdsl.ir import Attribute

from stretto.dialects import types
from stretto.interpreters import floats

Value = Any
"""An `int`, a `float` or `POISON`; which one follows from the type in the IR."""


class Poison:
    """It absorbs every operator and counts as false, so most translated ops need no test for it."""

    def _absorb(self, other: object = None) -> Any:
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = __rmod__ = _absorb
    __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = __neg__ = __invert__ = _absorb
    __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = __lt__ = __le__ = __gt__ = __ge__ = _absorb
    __eq__ = __ne__ = _absorb  # pyright: ignore[reportAssignmentType]
    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "poison"


POISON: Value = Poison()


class Scalar(NamedTuple):
    """A type, as far as the interpreter cares."""

    kind: str
    """`i`, `f` or `p`; `?` for a type of someone else's, whose values are passed along untouched."""
    bits: int

    @staticmethod
    def of(kind: Attribute) -> "Scalar":
        if not types.is_scalar(kind):
            return Scalar("?", 64)
        return Scalar("p" if types.is_pointer(kind) else "f" if types.is_float(kind) else "i", types.width(kind))

    @staticmethod
    def named(name: str) -> "Scalar":
        """From `i32`, `f64` or `ptr`."""
        return POINTER if name.endswith("ptr") else Scalar(name[0], int(name[1:]))

    @property
    def size(self) -> int:
        return (self.bits + 7) // 8

    @property
    def is_python_float(self) -> bool:
        return self.kind == "f" and self.bits <= 64

    def to_bits(self, value: Value) -> Value:
        if value is POISON or not self.is_python_float:
            return value
        return floats.bits_of_double(value) if self.bits == 64 else floats.bits_of_single(value)

    def from_bits(self, bits: Value) -> Value:
        bits &= (1 << self.bits) - 1
        if bits is POISON or not self.is_python_float:
            return bits
        return floats.double_from_bits(bits) if self.bits == 64 else floats.single_from_bits(bits)

    def show(self, value: Value) -> str:
        if value is POISON or self.is_python_float or self.kind == "?":
            return repr(value)
        if self.kind == "i":
            return str(int(value) if self.bits == 1 else types.signed(value, self.bits))
        return hex(value)

    def __str__(self) -> str:
        return "ptr" if self.kind == "p" else f"{self.kind}{self.bits}"


POINTER = Scalar("p", 64)
LONG = Scalar("i", 64)


class Choices(NamedTuple):
    """One way to settle everything that a program may not rely on."""

    pattern: int = 0xA5A5A5A5A5A5A5A5
    """The bits of `undef`, of frozen poison and of fresh memory."""
    nan: float = math.nan
    """The NaN that arithmetic gives."""
    seed: int = 0
    """Unless it is 0, it moves the stack objects and disturbs the results of fast-math ops."""

    def bytes(self, size: int) -> bytearray:
        filled = bytearray(self.pattern.to_bytes(8, "little")) * (size // 8 + 1)
        del filled[size:]
        return filled
