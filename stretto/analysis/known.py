"""What is known of an integer: a signed range, an unsigned range and some of its bits.

Each of the three sees what the others miss, and `Known.of` tightens each by the others. The
functions below give what is known of a result from what is known of its operands.
"""

import functools
from collections.abc import Set
from typing import NamedTuple

from stretto.dialects.types import signed

Span = tuple[int, int]


class Known(NamedTuple):
    bits: int
    low: int
    """The least value as a signed number; all four bounds are inclusive."""
    high: int
    ulow: int
    """The least value as an unsigned number."""
    uhigh: int
    zeros: int
    """A mask of the bits that are surely 0."""
    ones: int

    @staticmethod
    @functools.cache
    def nothing(bits: int) -> "Known":
        half = 1 << (bits - 1)
        return Known(bits, -half, half - 1, 0, 2 * half - 1, 0, 0)

    @staticmethod
    @functools.lru_cache(maxsize=1024)
    def exactly(value: int, bits: int) -> "Known":
        mask = (1 << bits) - 1
        number, pattern = signed(value, bits), value & mask
        return Known(bits, number, number, pattern, pattern, mask ^ pattern, pattern)

    @staticmethod
    @functools.lru_cache(maxsize=4096)
    def of(bits: int, span: Span | None = None, uspan: Span | None = None, zeros: int = 0, ones: int = 0) -> "Known":
        """The sum of these facts. If they contradict one another, which only dead code can see, nothing."""
        size = 1 << bits
        half, mask = size >> 1, size - 1
        zeros, ones = zeros & mask, ones & mask
        low, high = (max(span[0], -half), min(span[1], half - 1)) if span else (-half, half - 1)
        ulow, uhigh = (max(uspan[0], ones), min(uspan[1], mask ^ zeros)) if uspan else (ones, mask ^ zeros)
        # The values fall in two runs, on each of which the signed and unsigned orders agree.
        first, last = max(low, ulow), min(high, uhigh)
        first_negative, last_negative = max(low + size, ulow), min(high + size, uhigh)
        if last_negative < first_negative:
            low, high, ulow, uhigh = first, last, first, last
        elif last < first:
            low, high, ulow, uhigh = first_negative - size, last_negative - size, first_negative, last_negative
        else:
            low, high, ulow, uhigh = first_negative - size, last, first, last_negative
        shared = mask & -(1 << (ulow ^ uhigh).bit_length())
        zeros, ones = zeros | shared & ~ulow, ones | shared & ulow
        if low > high or zeros & ones:
            return Known.nothing(bits)
        return Known(bits, low, high, ulow, uhigh, zeros, ones)

    @property
    def constant(self) -> int | None:
        """The only possible value, as a signed number."""
        return self.low if self.low == self.high else None

    @property
    def trailing_zeros(self) -> int:
        return _trailing_ones(self.zeros)

    @property
    def possible_ones(self) -> int:
        return self.zeros ^ ((1 << self.bits) - 1)

    def fits_signed(self, bits: int) -> bool:
        return -(1 << bits - 1) <= self.low and self.high < 1 << bits - 1

    def fits_unsigned(self, bits: int) -> bool:
        return self.uhigh < 1 << bits

    def both(self, other: "Known") -> "Known":
        """Of a value that both describe."""
        span = max(self.low, other.low), min(self.high, other.high)
        uspan = max(self.ulow, other.ulow), min(self.uhigh, other.uhigh)
        return Known.of(self.bits, span, uspan, self.zeros | other.zeros, self.ones | other.ones)

    def either(self, other: "Known") -> "Known":
        """Of a value that one of the two describes."""
        span = min(self.low, other.low), max(self.high, other.high)
        uspan = min(self.ulow, other.ulow), max(self.uhigh, other.uhigh)
        return Known(self.bits, *span, *uspan, self.zeros & other.zeros, self.ones & other.ones)


def _trailing_ones(mask: int) -> int:
    return (~mask & mask + 1).bit_length() - 1


def _wrapped(span: Span, bits: int, least: int) -> Span | None:
    """A span of exact results, wrapped into the range that starts at `least`, if it stays in one piece."""
    turns = (span[0] - least) >> bits
    return (span[0] - (turns << bits), span[1] - (turns << bits)) if (span[1] - least) >> bits == turns else None


def wrapping(bits: int, span: Span, uspan: Span, flags: Set[str], zeros: int = 0, ones: int = 0) -> Known:
    """Of a result whose exact value is in `span` for signed operands and in `uspan` for unsigned ones."""
    return Known.of(
        bits,
        span if "nsw" in flags else _wrapped(span, bits, -(1 << bits - 1)),
        uspan if "nuw" in flags else _wrapped(uspan, bits, 0),
        zeros,
        ones,
    )


def _low_bits(a: Known, b: Known, result: int) -> tuple[int, int]:
    """The zeros and ones of a result, as far up as both operands are wholly known."""
    mask = (1 << _trailing_ones((a.zeros | a.ones) & (b.zeros | b.ones))) - 1
    return mask & ~result, mask & result


def add(a: Known, b: Known, flags: Set[str]) -> Known:
    spans = (a.low + b.low, a.high + b.high), (a.ulow + b.ulow, a.uhigh + b.uhigh)
    return wrapping(a.bits, *spans, flags, *_low_bits(a, b, a.ones + b.ones))


def subtract(a: Known, b: Known, flags: Set[str]) -> Known:
    spans = (a.low - b.high, a.high - b.low), (a.ulow - b.uhigh, a.uhigh - b.ulow)
    return wrapping(a.bits, *spans, flags, *_low_bits(a, b, a.ones - b.ones))


def multiply(a: Known, b: Known, flags: Set[str]) -> Known:
    corners = a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high
    zeros = (1 << a.trailing_zeros + b.trailing_zeros) - 1
    return wrapping(a.bits, (min(corners), max(corners)), (a.ulow * b.ulow, a.uhigh * b.uhigh), flags, zeros)


def shift_left(a: Known, b: Known, flags: Set[str]) -> Known:
    if b.uhigh >= a.bits:
        return Known.of(a.bits, zeros=(1 << a.trailing_zeros) - 1)
    least, most = b.ulow, b.uhigh
    span = min(a.low << least, a.low << most), max(a.high << least, a.high << most)
    zeros, ones = (a.zeros << least, a.ones << least) if least == most else (0, 0)
    zeros |= (1 << a.trailing_zeros + least) - 1
    return wrapping(a.bits, span, (a.ulow << least, a.uhigh << most), flags, zeros, ones)


def _shift_counts(b: Known) -> Span:
    return (b.ulow, b.uhigh) if b.uhigh < b.bits else (0, b.bits)


def shift_right(a: Known, b: Known, flags: Set[str]) -> Known:
    least, most = _shift_counts(b)
    zeros, ones = (a.zeros >> least, a.ones >> least) if least == most else (0, 0)
    return Known.of(a.bits, None, (a.ulow >> most, a.uhigh >> least), zeros, ones)


def shift_right_signed(a: Known, b: Known, flags: Set[str]) -> Known:
    least, most = _shift_counts(b)
    zeros, ones = (a.zeros >> least, a.ones >> least) if least == most else (0, 0)
    span = min(a.low >> least, a.low >> most), max(a.high >> least, a.high >> most)
    return Known.of(a.bits, span, None, zeros, ones)


def bitwise_and(a: Known, b: Known, flags: Set[str]) -> Known:
    least = a.ulow & -(1 << (a.possible_ones & ~b.ones).bit_length())  # above the bits that `b` may clear
    return Known.of(a.bits, None, (least, min(a.uhigh, b.uhigh)), a.zeros | b.zeros, a.ones & b.ones)


def _common_signed_span(a: Known, b: Known) -> Span:
    """Bitwise ops keep the copies of the sign that both operands have."""
    limit = 1 << max(a.high, b.high, ~a.low, ~b.low).bit_length()
    return -limit, limit - 1


def bitwise_or(a: Known, b: Known, flags: Set[str]) -> Known:
    uspan = max(a.ulow, b.ulow), a.uhigh + b.uhigh
    return Known.of(a.bits, _common_signed_span(a, b), uspan, a.zeros & b.zeros, a.ones | b.ones)


def bitwise_xor(a: Known, b: Known, flags: Set[str]) -> Known:
    zeros, ones = a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros
    return Known.of(a.bits, _common_signed_span(a, b), None, zeros, ones)


def divide_unsigned(a: Known, b: Known, flags: Set[str]) -> Known:
    return Known.of(a.bits, None, (a.ulow // max(b.uhigh, 1), a.uhigh // max(b.ulow, 1)))


def remainder_unsigned(a: Known, b: Known, flags: Set[str]) -> Known:
    return Known.of(a.bits, None, (0, min(a.uhigh, b.uhigh - 1)))


def divide_signed(a: Known, b: Known, flags: Set[str]) -> Known:
    if b.low <= 0:
        return Known.nothing(a.bits)
    return Known.of(a.bits, (-(max(-a.low, 0) // b.low), max(a.high, 0) // b.low))


def remainder_signed(a: Known, b: Known, flags: Set[str]) -> Known:
    most = max(-b.low, b.high) - 1
    return Known.of(a.bits, (max(min(a.low, 0), -most), min(max(a.high, 0), most)))


def minimum_signed(a: Known, b: Known, flags: Set[str]) -> Known:
    return a.either(b).both(Known.of(a.bits, (min(a.low, b.low), min(a.high, b.high))))


def maximum_signed(a: Known, b: Known, flags: Set[str]) -> Known:
    return a.either(b).both(Known.of(a.bits, (max(a.low, b.low), max(a.high, b.high))))


def minimum_unsigned(a: Known, b: Known, flags: Set[str]) -> Known:
    return a.either(b).both(Known.of(a.bits, None, (0, min(a.uhigh, b.uhigh))))


def maximum_unsigned(a: Known, b: Known, flags: Set[str]) -> Known:
    return a.either(b).both(Known.of(a.bits, None, (max(a.ulow, b.ulow), 1 << a.bits)))


def zero_extend(a: Known, bits: int, flags: Set[str]) -> Known:
    most = min(a.uhigh, a.high) if "nneg" in flags else a.uhigh
    return Known.of(bits, None, (a.ulow, most), a.zeros, a.ones)


def sign_extend(a: Known, bits: int, flags: Set[str]) -> Known:
    return Known.of(bits, (a.low, a.high), None, a.zeros, a.ones)


def truncate(a: Known, bits: int, flags: Set[str]) -> Known:
    return wrapping(bits, (a.low, a.high), (a.ulow, a.uhigh), flags, a.zeros, a.ones)


def magnitude(a: Known, bits: int, flags: Set[str]) -> Known:
    return Known.of(bits, None, (0, max(-a.low, a.high)))


def count_of_bits(a: Known, bits: int, flags: Set[str]) -> Known:
    return Known.of(bits, None, (0, bits))


def unchanged(a: Known, bits: int, flags: Set[str]) -> Known:
    return a
