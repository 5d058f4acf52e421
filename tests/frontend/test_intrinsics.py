"""The intrinsics that become several ops, against their definitions in exact arithmetic."""

import itertools
import math
import operator
import struct

import pytest

from stretto.dialects.types import signed, unsigned
from stretto.interpreters.run import Program
from tests.frontend.helpers import read

WIDTHS = (2, 8, 32, 33, 64, 128)
OPERATIONS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "shl": operator.lshift}
OVERFLOWING = [sign + name for sign in "su" for name in ("add", "sub", "mul")]
SATURATING = [sign + name for sign in "su" for name in ("add", "sub", "shl")]
CLASSES = (*(1 << bit for bit in range(10)), 0, 0x3FF, 0x207, 0x1F8, 0x108, 0x60)
# One double of each class, in the order of the mask's bits.
CLASS_MEMBERS = (
    *(0x7FF0000000000001, 0xFFF8000000000000, 0xFFF0000000000000, 0x8010000000000000, 0x800FFFFFFFFFFFFF),
    *(0x8000000000000000, 0, 1, 0x7FEFFFFFFFFFFFFF, 0x7FF0000000000000),
)


def wrapper(name, result, intrinsic, parameters):
    listed = ", ".join(f"{kind} %a{number}" for number, kind in enumerate(parameters))
    call = f"call {result} @llvm.{intrinsic}({listed})"
    return f"define {result} @{name}({listed}) {{\n%r = {call}\nret {result} %r\n}}\n"


@pytest.fixture(scope="module")
def program():
    text = ""
    for bits in WIDTHS:
        kind = f"i{bits}"
        for name in OVERFLOWING:
            text += wrapper(f"{name}.{kind}", f"{{{kind}, i1}}", f"{name}.with.overflow.{kind}", [kind, kind])
        for name in SATURATING:
            text += wrapper(f"{name}.sat.{kind}", kind, f"{name}.sat.{kind}", [kind, kind])
        for sign in "su":
            text += wrapper(f"{sign}cmp.{kind}", "i8", f"{sign}cmp.i8.{kind}", [kind, kind])
            text += wrapper(f"fpto{sign}i.{kind}", kind, f"fpto{sign}i.sat.{kind}.f64", ["double"])
    for mask in CLASSES:
        text += f"""define i1 @class{mask}(i64 %bits) {{
            %x = bitcast i64 %bits to double
            %r = call i1 @llvm.is.fpclass.f64(double %x, i32 {mask})
            ret i1 %r\n}}\n"""
    for name in ("minimum", "maximum", "minnum", "pow"):
        text += wrapper(f"the.{name}", "double", f"{name}.f64", ["double", "double"])
    for name in ("lround", "lrint"):
        text += wrapper(f"the.{name}", "i64", f"{name}.i64.f64", ["double"])
    text += wrapper("the.frexp", "{double, i32}", "frexp.f64.i32", ["double"])
    return Program(read(text))


def limits(bits, sign):
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if sign == "s" else (0, (1 << bits) - 1)


def pairs(bits, sign):
    low, high = limits(bits, sign)
    root = math.isqrt(high)
    edges = {low, low + 1, -root - 1, -2, -1, 0, 1, 2, root, root + 1, high // 2, high - 1, high}
    return itertools.product(sorted(value for value in edges if low <= value <= high), repeat=2)


@pytest.mark.parametrize("bits", WIDTHS)
def test_overflow_is_reported_exactly_when_the_result_does_not_fit(program, bits):
    for name in OVERFLOWING:
        low, high = limits(bits, name[0])
        for a, b in pairs(bits, name[0]):
            exact = OPERATIONS[name[1:]](a, b)
            result, wrapped = program.call(f"{name}.i{bits}", [a, b])
            assert (result, bool(wrapped)) == (signed(exact, bits), not low <= exact <= high), (name, a, b)


@pytest.mark.parametrize("bits", WIDTHS)
def test_saturation_gives_the_nearest_number_that_fits(program, bits):
    for name in SATURATING:
        low, high = limits(bits, name[0])
        for a, b in pairs(bits, name[0]):
            b = b % bits if name.endswith("shl") else b
            expected = min(max(OPERATIONS[name[1:]](a, b), low), high)
            assert program.call(f"{name}.sat.i{bits}", [a, b]) == (signed(expected, bits),), (name, a, b)


@pytest.mark.parametrize("bits", WIDTHS)
def test_three_way_comparison(program, bits):
    for sign in "su":
        for a, b in pairs(bits, sign):
            assert program.call(f"{sign}cmp.i{bits}", [a, b]) == ((a > b) - (a < b),)


@pytest.mark.parametrize("bits", WIDTHS)
def test_saturating_conversion_of_floats(program, bits):
    for sign in "su":
        low, high = limits(bits, sign)
        edges = [
            math.nextafter(float(edge), to) for edge in (low, low - 1, high + 1) for to in (-math.inf, edge, math.inf)
        ]
        for number in (*edges, -0.9, 1.5, math.inf, -math.inf, math.nan):
            expected = 0 if math.isnan(number) else int(min(max(number, low), high))
            assert program.call(f"fpto{sign}i.i{bits}", [number]) == (signed(expected, bits),), (sign, number)


def test_classes_of_floats(program):
    for mask in CLASSES:
        found = [unsigned(program.call(f"class{mask}", [bits])[0], 1) for bits in CLASS_MEMBERS]
        assert found == [mask >> bit & 1 for bit in range(10)], hex(mask)


def test_minimum_keeps_a_nan_and_minnum_passes_over_it(program):
    assert math.isnan(program.call("the.minimum", [1.0, math.nan])[0])
    assert program.call("the.minnum", [1.0, math.nan]) == (1.0,)
    assert program.call("the.maximum", [1.0, 2.0]) == (2.0,)
    assert struct.pack(">d", *program.call("the.minimum", [0.0, -0.0]))[0] == 0x80


def test_rounding_and_library_functions(program):
    assert [program.call("the.lround", [number])[0] for number in (2.5, -2.5, 0.4)] == [3, -3, 0]
    assert [program.call("the.lrint", [number])[0] for number in (2.5, 3.5, -2.5)] == [2, 4, -2]
    assert program.call("the.pow", [2.0, 10.0]) == (1024.0,)
    assert program.call("the.frexp", [48.0]) == (0.75, 6)
