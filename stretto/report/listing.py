"""Prints a function after each pass so that only real changes differ, and marks those changes."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from io import StringIO
from typing import Literal, NamedTuple

from xdsl.ir import Block, Operation, SSAValue
from xdsl.printer import Printer

_REWRITTEN = 0.2
"""If a smaller share of the lines survives a pass, the old ones would only be in the way."""


class Line(NamedTuple):
    change: Literal["same", "added", "removed"]
    text: str


class Names:
    """Gives each value and block one name for life. xDSL's printer numbers them afresh each time."""

    def __init__(self) -> None:
        self._names: dict[SSAValue | Block, str] = {}
        self._uses = Counter[tuple[bool, str]]()

    def of(self, item: SSAValue | Block) -> str:
        if item not in self._names:
            is_block, hint = isinstance(item, Block), item.name_hint or ""
            count = self._uses[is_block, hint]
            self._uses[is_block, hint] += 1
            self._names[item] = f"{'bb' * is_block}{count}" if not hint else f"{hint}_{count}" if count else hint
        return self._names[item]

    def lines_of(self, function: Operation) -> list[str]:
        text = StringIO()
        printer = _SteadyPrinter(text)
        printer.names = self
        printer.print_op(function)
        return text.getvalue().splitlines()


class _SteadyPrinter(Printer):
    names: Names

    def print_ssa_value(self, value: SSAValue) -> str:
        self.print_string(f"%{self.names.of(value)}")
        return self.names.of(value)

    def print_block_name(self, block: Block) -> str:
        self.print_string(f"^{self.names.of(block)}")
        return self.names.of(block)


def compare(before: Sequence[str], after: Sequence[str]) -> list[Line]:
    """The new lines, with the removed ones among them. A change of indentation is no change."""
    matcher = SequenceMatcher(None, [line.strip() for line in before], [line.strip() for line in after])
    shows_removed = sum(match.size for match in matcher.get_matching_blocks()) >= _REWRITTEN * len(before)
    lines: list[Line] = []
    for kind, old_start, old_end, start, end in matcher.get_opcodes():
        if kind != "equal" and shows_removed:
            lines += [Line("removed", text) for text in before[old_start:old_end]]
        lines += [Line("same" if kind == "equal" else "added", text) for text in after[start:end]]
    return lines
