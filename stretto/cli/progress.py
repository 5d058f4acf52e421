"""Tells the user where a compile's time goes: as it runs, on a terminal, and afterwards if asked."""

import sys
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from stretto.pipeline import Observer

_QUIET_SECONDS = 2


class Stopwatch:
    """Sums the processor time of each step."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last = time.process_time()

    def lap(self, step: str) -> None:
        now = time.process_time()
        self.seconds[step] = self.seconds.get(step, 0) + now - self._last
        self._last = now

    def report(self, title: str) -> str:
        total = sum(self.seconds.values())
        rows = [*sorted(self.seconds.items(), key=lambda row: -row[1]), ("total", total)]
        lines = (f"{seconds:8.3f} s {seconds / (total or 1):5.0%}  {step}" for step, seconds in rows)
        return "\n".join([f"time report for {title}", *lines])


@contextmanager
def progress_bar(title: str, passes: Sequence[ModulePass]) -> Generator[Observer]:
    """An observer that shows a bar once a compile on a terminal has grown long."""
    began, waiting = time.monotonic(), [each.name for each in passes]
    bar: Any = None
    with ExitStack() as shown:

        def advance(_: ModulePass, __: ModuleOp) -> None:
            nonlocal bar
            del waiting[0]
            if bar is None and sys.stderr.isatty() and time.monotonic() - began > _QUIET_SECONDS:
                from rich.console import Console
                from rich.progress import BarColumn, Progress, TextColumn

                columns = (TextColumn("{task.description}", markup=False), BarColumn())
                bar = shown.enter_context(Progress(*columns, console=Console(stderr=True), transient=True))
                bar.add_task(title, total=len(passes))
            if bar is not None and waiting:
                bar.update(bar.task_ids[0], completed=len(passes) - len(waiting), description=f"{title}: {waiting[0]}")

        yield advance
