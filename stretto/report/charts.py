"""Each block's schedule as a table of cycles by units, before a scheduling pass and after it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Block, Operation

from stretto.analysis.frequency import block_frequencies
from stretto.analysis.graph import FlowGraph
from stretto.dialects import cfg, mach
from stretto.machines.model import Machine, machine_of
from stretto.report.listing import Names
from stretto.report.markup import Markup, element
from stretto.transforms.scheduling.chart import Chart, Issue, chart_function

_MOST_BLOCKS = 40
_OPEN_BLOCKS = 2
_STAGE_HUES = 8


class Schedule(NamedTuple):
    cycles: int
    stalls: int
    frequency: float
    in_loop: bool
    label: str
    table: Markup


def schedules_of(function: mach.FuncOp, names: Names) -> dict[str, Schedule]:
    """By the name of each block that has more than one instruction."""
    frequencies, machine = block_frequencies(FlowGraph(function.body)), machine_of(function)
    charts: Mapping[Block, Chart] = chart_function(function)
    return {
        names.of(block): Schedule(
            chart.cycles,
            sum(issue.stall for issue in chart.issues),
            frequencies[block],
            chart.in_loop,
            cfg.terminator(block).flow.label,
            _table(chart.issues, machine, names),
        )
        for block, chart in charts.items()
        if len(chart.issues) > 1
    }


def _short_text(op: Operation, names: Names) -> str:
    """An op without its dialect, records, types and block arguments."""
    text = names.lines_of(op)[0].replace("mach.", "")
    if op.successors:
        text = re.sub(r"\(%[^)]*\)", "", text)
    for tail in (" : ", " access<", " flow<", " {"):
        text = text.partition(tail)[0]
    return text


def _table(issues: Sequence[Issue], machine: Machine, names: Names) -> Markup:
    busy = {
        (use.unit, issue.cycle + use.start + cycle)
        for issue in issues
        for use in machine.timing[issue.timing].uses
        for cycle in range(use.cycles)
    }
    units = sorted({unit for unit, _ in busy})
    staged = any(issue.stage is not None for issue in issues)

    def row(cycles: range, text: str, issue: Issue | None) -> Markup:
        stage = issue and issue.stage
        marks = [any((unit, cycle) in busy for cycle in cycles) for unit in units]
        hue = None if stage is None else f"hue{stage % _STAGE_HUES}"
        return element(
            "tr",
            element("td", f"{cycles[0]}-{cycles[-1]}" if len(cycles) > 1 else str(cycles[0])),
            element("td", "" if stage is None else str(stage), class_=hue) if staged else None,
            element("td", text, class_="code" if issue else None),
            element("td", issue and issue.timing),
            [element("td", class_="busy" if mark else None) for mark in marks],
            class_=None if issue else "stall",
        )

    def rows() -> Iterator[Markup]:
        for issue in issues:
            if issue.stall:
                yield row(range(issue.cycle - issue.stall, issue.cycle), f"stall: {issue.cause}", None)
            yield row(range(issue.cycle, issue.cycle + 1), _short_text(issue.op, names), issue)

    titles = ["cycle", *["stage"] * staged, "issue", "class", *(unit.replace("_", " ") for unit in units)]
    return element("table", element("tr", [element("th", title) for title in titles]), rows())


def _figure(when: str, schedule: Schedule | None) -> Markup | None:
    if schedule is None:
        return None
    caption = f"{when}: {schedule.cycles} cycles, {schedule.stalls} of them stalls"
    return element("figure", element("figcaption", caption), schedule.table)


def compare_schedules(before: Mapping[str, Schedule], after: Mapping[str, Schedule]) -> Markup:
    """The blocks in order of the time spent in them. Those that the pass has removed come last."""
    names = sorted(after, key=lambda name: -after[name].frequency * after[name].cycles)
    gone = [name for name in before if name not in after]
    # A pipelined kernel is a new block, named after the loop that it replaces.
    former: dict[str, str] = {}
    for name in names:
        if name not in before and after[name].in_loop:
            twins = [old for old in gone if before[old].in_loop and after[name].label.startswith(before[old].label)]
            if twins:
                former[name] = max(twins, key=lambda old: before[old].frequency)
                gone.remove(former[name])
    names += gone
    parts: list[Markup] = []
    for rank, name in enumerate(names[:_MOST_BLOCKS]):
        old, new = before.get(former.get(name, name)), after.get(name)
        counts = " → ".join("none" if each is None else str(each.cycles) for each in (old, new))
        title = element("summary", f"^{name}: {counts} cycles{', in a loop' if new and new.in_loop else ''}")
        is_same = old is not None and new is not None and old.table == new.table
        figures = [_figure("unchanged", new)] if is_same else [_figure("before", old), _figure("after", new)]
        parts.append(element("details", title, element("div", figures, class_="pair"), open=rank < _OPEN_BLOCKS))
    if len(names) > _MOST_BLOCKS:
        parts.append(element("p", f"{len(names) - _MOST_BLOCKS} colder blocks are not shown."))
    return element("div", parts)
