"""Turns a constant into the bytes and relocations that a linker can produce."""

from typing import NamedTuple

from stretto.dialects import types
from stretto.dialects.symbols import Relocation
from stretto.errors import StrettoError
from stretto.frontend.limits import MAX_INITIALISER_BYTES
from stretto.frontend.llvm.layout import Array, Struct
from stretto.frontend.llvm.operands import Aggregate, Expression, Filler, Operand, Symbol
from stretto.frontend.llvm.tokens import unsupported


class LinkTimeValue(NamedTuple):
    """`number + plus - minus`, where the last two are symbols or empty."""

    number: int
    plus: str = ""
    minus: str = ""


def link_time_value(constant: Operand) -> LinkTimeValue:
    match constant.tree:
        case int(bits):
            return LinkTimeValue(bits)
        case Symbol(name):
            return LinkTimeValue(0, name)
        case Expression(opcode, [source]):
            value = link_time_value(source)
            bits = types.width(source.type.scalar)
            if bits >= types.width(constant.type.scalar):
                return value
            if not (value.plus or value.minus):
                return LinkTimeValue((types.signed if opcode == "resize" else types.unsigned)(value.number, bits))
        case Expression(opcode, [left, right]):
            if (value := _combine(opcode, link_time_value(left), link_time_value(right))) is not None:
                return value
        case _:
            return LinkTimeValue(0)
    raise unsupported("an initialiser that the linker cannot compute")


def _combine(opcode: str, left: LinkTimeValue, right: LinkTimeValue) -> LinkTimeValue | None:
    if opcode in ("mul", "xor"):
        number = left.number * right.number if opcode == "mul" else left.number ^ right.number
        return None if any((*left[1:], *right[1:])) else LinkTimeValue(number)
    if opcode == "sub":
        right = LinkTimeValue(-right.number, right.minus, right.plus)
    if (left.plus and right.plus) or (left.minus and right.minus):
        return None
    number, plus, minus = left.number + right.number, left.plus or right.plus, left.minus or right.minus
    return LinkTimeValue(number) if plus == minus else LinkTimeValue(number, plus, minus)


def image_of(constant: Operand) -> tuple[bytes, tuple[Relocation, ...]]:
    """The bytes, without the zeros at their end, and the addresses among them."""
    data = bytearray()
    relocations: list[Relocation] = []

    def write(offset: int, piece: bytes) -> None:
        if piece := piece.rstrip(b"\0"):
            if offset + len(piece) > MAX_INITIALISER_BYTES:
                raise StrettoError(f"an initialiser is larger than {MAX_INITIALISER_BYTES >> 20} MiB")
            data.extend(bytes(offset - len(data)) + piece)

    def place(offset: int, operand: Operand) -> None:
        of, tree = operand
        if isinstance(tree, bytes):
            write(offset, tree)
        elif isinstance(tree, Aggregate):
            assert isinstance(of, Array | Struct)
            for index, member in enumerate(tree.members):
                place(offset + of.member(index)[0], member)
        elif not isinstance(tree, Filler):
            number, plus, minus = link_time_value(operand)
            bits, size = types.width(of.scalar), types.byte_size(of.scalar)
            if not (plus or minus):
                write(offset, types.unsigned(number, bits).to_bytes(size, "little"))
            elif plus and bits in ((8, 16, 32, 64) if minus else (32, 64)):
                relocations.append(Relocation(offset, plus, types.signed(number, bits), size, minus))
            else:
                raise unsupported("an initialiser that the linker cannot compute")

    place(0, constant)
    return bytes(data), tuple(relocations)
