"""The types of scalar values, and arithmetic on their widths."""

import functools

from xdsl.dialects.builtin import Float32Type, Float64Type, Float128Type, IntegerType, f32, f64, f128, i1, i32, i64
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition

__all__ = ["f32", "f64", "f128", "i1", "i32", "i64"]

POINTER_BITS = 64


@irdl_attr_definition
class PointerType(ParametrizedAttribute, TypeAttribute):
    """An untyped address."""

    name = "prim.ptr"


ptr = PointerType()

_FIXED_WIDTHS: dict[type, int] = {PointerType: POINTER_BITS, Float32Type: 32, Float64Type: 64, Float128Type: 128}


@functools.cache
def integer(bits: int) -> IntegerType:
    return IntegerType(bits)


def is_integer(kind: Attribute) -> bool:
    return type(kind) is IntegerType


def is_pointer(kind: Attribute) -> bool:
    return type(kind) is PointerType


def is_float(kind: Attribute) -> bool:
    return type(kind) in (Float64Type, Float32Type, Float128Type)


def is_scalar(kind: Attribute) -> bool:
    return is_integer(kind) or type(kind) in _FIXED_WIDTHS


def width(kind: Attribute) -> int:
    """The bits in a scalar of this type."""
    return _FIXED_WIDTHS.get(type(kind)) or kind.width.data  # pyright: ignore[reportAttributeAccessIssue, reportUnknownMemberType, reportUnknownVariableType]


def byte_size(kind: Attribute) -> int:
    """The bytes that a load or store of this type touches."""
    return (width(kind) + 7) // 8


def unsigned(value: int, bits: int) -> int:
    return value & ((1 << bits) - 1)


def signed(value: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return ((value + half) & (2 * half - 1)) - half
