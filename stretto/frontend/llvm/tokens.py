"""Splits one line of LLVM's normal form into tokens, and walks over them."""

import re
from collections.abc import Callable, Container, Generator
from contextlib import contextmanager
from typing import TypeVar

from stretto.errors import StrettoError, UnsupportedError
from stretto.frontend.limits import MAX_NESTING

T = TypeVar("T")

_TOKEN = re.compile(r'[%@$!c]?"[^"]*"|[%@$!#]?[-+\w.$\\]+|;.*|\S')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")
_CLOSING = {"(": ")", "[": "]", "{": "}"}

END = ""


def unsupported(construct: str) -> UnsupportedError:
    return UnsupportedError(f"unsupported: {construct}")


def string_bytes(token: str) -> bytes:
    """The contents of a quoted token."""
    quoted = token[token.index('"') + 1 : -1].encode()
    return _ESCAPE.sub(lambda escape: b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)]), quoted)


def string_text(token: str) -> str:
    try:
        return string_bytes(token).decode()
    except UnicodeDecodeError:
        raise unsupported(f"the name {token}, which is not UTF-8") from None


def local_name(token: str) -> str:
    """A value's or block's name, for people to read."""
    return string_bytes(token).decode(errors="replace") if token.endswith('"') else token[1:]


def symbol_name(token: str) -> str:
    """The name that the linker sees."""
    if token.endswith('"'):
        return string_text(token).removeprefix("\1")  # which marks a name given by `asm("name")`
    return f"__unnamed_{token[1:]}" if token[1:].isdigit() else token[1:]


class Tokens:
    """A cursor. The text has passed LLVM's verifier, so a surprise is a construct that we lack."""

    def __init__(self, line: str) -> None:
        self.tokens: list[str] = _TOKEN.findall(line)
        if self.tokens and self.tokens[-1][0] == ";":
            self.tokens.pop()
        self.tokens += (END, END)
        self.position = 0
        self.depth = 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead]

    def take(self) -> str:
        token = self.tokens[self.position]
        if not token:
            raise unsupported("an instruction in a form that ends early")
        self.position += 1
        return token

    def accept(self, token: str) -> bool:
        found = self.tokens[self.position] == token
        self.position += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise unsupported(f"'{self.peek()}' in place of '{token}'")

    def take_any(self, known: Container[str]) -> list[str]:
        """The run of known words that comes next."""
        start = self.position
        while self.tokens[self.position] in known:
            self.position += 1
        return self.tokens[start : self.position]

    def integer(self) -> int:
        return int(self.take())

    def list_until(self, closing: str, read: Callable[[], T]) -> list[T]:
        """Items with commas between them, and then the closing token."""
        items: list[T] = []
        while not self.accept(closing):
            items.append(read())
            self.accept(",")
        return items

    def group(self) -> list[str]:
        """What stands between the next bracket and its partner."""
        start = self.position
        awaited = [_CLOSING[self.take()]]
        while awaited:
            token = self.take()
            if token == awaited[-1]:
                awaited.pop()
            elif token in _CLOSING:
                awaited.append(_CLOSING[token])
        return self.tokens[start + 1 : self.position - 1]

    def more_operands(self) -> bool:
        """Take a comma, unless only alignment or metadata follows it."""
        following = self.peek(1)
        return following != "align" and not following.startswith("!") and self.accept(",")

    def after(self, keyword: str) -> str | None:
        """The token after a keyword in the rest of the line, such as `align` or `!tbaa`."""
        rest = self.tokens[self.position :]
        return rest[rest.index(keyword) + 1] if keyword in rest else None

    @contextmanager
    def nested(self) -> Generator[None]:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise StrettoError(f"a type or constant is nested more than {MAX_NESTING} deep")
        yield
        self.depth -= 1
