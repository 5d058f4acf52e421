"""Prints a function after each pass so that only real changes differ, and marks those changes."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from io import StringIO
from typing import Literal, NamedTuple

from xdsl.ir import Block, Operation, SSAValue
from xdsl.printer import Printer

_FACTS = re.compile(r" (access|flow|hints)<.*>")
_REWRITTEN = 0.2
"""If a smaller share of the lines survives a pass, the old ones would only be in the way."""


class Line(NamedTuple):
    change: Literal["same", "added", "removed", "annotated"]
    """An annotated line is the same op with other facts."""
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
    bare_before, bare_after = ([_FACTS.sub("", line).strip() for line in text] for text in (before, after))
    matcher = SequenceMatcher(None, bare_before, bare_after)
    shows_removed = sum(match.size for match in matcher.get_matching_blocks()) >= _REWRITTEN * len(before)
    lines: list[Line] = []
    for kind, old_start, old_end, start, end in matcher.get_opcodes():
        old, new = before[old_start:old_end], after[start:end]
        if kind == "equal":
            lines += [Line("same" if a.strip() == b.strip() else "annotated", b) for a, b in zip(old, new, strict=True)]
        else:
            lines += [Line("removed", text) for text in old if shows_removed] + [Line("added", text) for text in new]
    return lines
