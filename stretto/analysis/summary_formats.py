"""Writes the summaries of a module's functions as text, JSON or Graphviz DOT."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict

from stretto.analysis.summary import LoopSummary, Summary

_JSON_VERSION = 1


def as_text(functions: Mapping[str, Summary]) -> str:
    return "".join(f"{line}\n" for name, summary in functions.items() for line in _text_lines(name, summary))


def _text_lines(name: str, summary: Summary) -> Iterator[str]:
    yield f"@{name}: {'reducible' if summary.reducible else 'irreducible'}"
    for order, intervals in enumerate(summary.orders, 1):
        yield f"  order {order}"
        for interval in intervals:
            onward = f" -> {', '.join(interval.successors)}" if interval.successors else ""
            yield f"    interval {interval.header}: {{{', '.join(interval.blocks)}}}{' loops' * interval.loops}{onward}"
    if summary.unreachable:
        yield f"  unreachable: {', '.join(summary.unreachable)}"
    for loop in summary.loops:
        yield from _loop_lines(loop)
    for branch in summary.branches:
        shares = (f"{to} {share:.0%}" for to, share in zip(branch.targets, branch.probabilities, strict=True))
        yield f"  branch {branch.block}: {', '.join(shares)} ({branch.rule})"


def _loop_lines(loop: LoopSummary) -> Iterator[str]:
    inside = f", in {loop.parent}" if loop.parent else ""
    yield f"  loop {loop.header}: {{{', '.join(loop.blocks)}}} depth {loop.depth}{inside}"
    yield f"    latches {', '.join(loop.latches)}; exits to {', '.join(loop.exits) or 'nowhere'}"
    if loop.trip_count is not None:
        yield f"    trip count {loop.trip_count}"
    yield from (f"    induction {variable}" for variable in loop.inductions)


def as_json(functions: Mapping[str, Summary]) -> str:
    summaries = {name: asdict(summary) for name, summary in functions.items()}
    return json.dumps({"version": _JSON_VERSION, "functions": summaries}, indent=2) + "\n"


def as_dot(functions: Mapping[str, Summary]) -> str:
    """A graph for each function, with a box around each first-order interval."""
    return "".join(f"{line}\n" for name, summary in functions.items() for line in _dot_lines(name, summary))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _dot_lines(name: str, summary: Summary) -> Iterator[str]:
    yield f"digraph {_quoted(name)} {{"
    yield f"  label={_quoted(name + ('' if summary.reducible else ' (irreducible)'))}; node [shape=box];"
    for number, interval in enumerate(summary.orders[0]):
        members = " ".join(f"{_quoted(block)};" for block in interval.blocks)
        yield f'  subgraph cluster_{number} {{ label=""; style={"bold" if interval.loops else "dotted"}; {members} }}'
    back_edges = {(latch, loop.header) for loop in summary.loops for latch in loop.latches}
    labels = {
        (branch.block, position): f"{share:.0%} {branch.rule}"
        for branch in summary.branches
        for position, share in enumerate(branch.probabilities)
    }
    for block, targets in summary.successors.items():
        for position, target in enumerate(targets):
            attributes = ["style=dashed"] if (block, target) in back_edges else []
            attributes += [f"label={_quoted(labels[block, position])}"] if (block, position) in labels else []
            yield f"  {_quoted(block)} -> {_quoted(target)}" + (f" [{', '.join(attributes)}];" if attributes else ";")
    yield "}"


FORMATS: dict[str, Callable[[Mapping[str, Summary]], str]] = {"text": as_text, "json": as_json, "dot": as_dot}
