"""What passes say about their decisions and refusals."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from xdsl.ir import Operation


class Remark(NamedTuple):
    pass_name: str
    function: str
    text: str

    def __str__(self) -> str:
        return f"remark: {self.pass_name}: @{self.function}: {self.text}"


_listener: ContextVar[Callable[[Remark], None] | None] = ContextVar("listener", default=None)
_speaker: ContextVar[str] = ContextVar("speaker", default="stretto")


@contextmanager
def listening(listener: Callable[[Remark], None]) -> Generator[None]:
    """Hand every remark made inside the `with` block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def speaking_as(pass_name: str) -> Generator[None]:
    token = _speaker.set(pass_name)
    try:
        yield
    finally:
        _speaker.reset(token)


def remarks_wanted() -> bool:
    """Whether it is worth composing a costly remark."""
    return _listener.get() is not None


def remark(op: Operation, text: str) -> None:
    """Say something about the function that `op` is in, or is."""
    if (listener := _listener.get()) is None:
        return
    while "sym_name" not in op.properties and "sym_name" not in op.attributes and (parent := op.parent_op()):
        op = parent
    listener(Remark(_speaker.get(), getattr(op.get_attr_or_prop("sym_name"), "data", ""), text))
