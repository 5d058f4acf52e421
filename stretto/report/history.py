"""Runs a pipeline and records, for each function, what every pass did to it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from stretto.analysis.nests import loops_in
from stretto.checked_pipeline import CheckFailedError, PassChecker
from stretto.checks.equivalence import FunctionReport, Verdict
from stretto.dialects import mach, prim
from stretto.pipeline import run_passes
from stretto.remarks import Remark, listening
from stretto.report.charts import Schedule, compare_schedules, schedules_of
from stretto.report.drawing import draw
from stretto.report.inductions import LoopDescriber
from stretto.report.listing import Line, Names, compare
from stretto.report.markup import Markup

_SCHEDULING = ("mach-pipeline", "mach-schedule")


@dataclass
class Stage:
    """One function after one pass. If the pass did not change it, there are no lines."""

    title: str
    purpose: str
    remarks: list[str] = field(default_factory=list[str])
    lines: list[Line] = field(default_factory=list[Line])
    drawing: Markup | None = None
    inductions: list[str] = field(default_factory=list[str])
    charts: Markup | None = None
    verdict: Verdict | None = None
    finding: str = ""
    """The verdict in words."""


@dataclass
class History:
    stages: list[Stage] = field(default_factory=list[Stage])
    names: Names = field(default_factory=Names)
    text: list[str] = field(default_factory=list[str])
    schedules: dict[str, Schedule] = field(default_factory=dict[str, Schedule])
    report: FunctionReport | None = None


def functions_in(module: ModuleOp) -> dict[str, Operation]:
    """Those with a body, in any dialect."""
    named = (
        (op.get_attr_or_prop("sym_name"), op) for op in module.body.ops if op.regions and op.regions[0].first_block
    )
    return {name.data: op for name, op in named if isinstance(name, StringAttr)}


class Recorder:
    def __init__(self, module: ModuleOp, functions: Collection[str], *, check: bool) -> None:
        self.module = module
        self.histories = {name: History() for name in functions}
        self.failure: CheckFailedError | None = None
        """Checking stops at the first pass that fails."""
        self._checker = PassChecker(module, quiet=True) if check else None
        for name, history in self.histories.items():
            history.stages.append(Stage("input", "The function as it was read."))
            _snapshot(history, functions_in(module)[name])

    def run(self, passes: Sequence[ModulePass]) -> None:
        for each, following in zip(passes, [*passes[1:], None], strict=False):
            remarks: list[Remark] = []
            with listening(remarks.append):
                run_passes(self.module, [each])
            failure = self._check(each)
            functions = functions_in(self.module)
            for name in self.histories.keys() & functions.keys():
                history, function = self.histories[name], functions[name]
                stage = Stage(each.name, (each.__doc__ or "").partition("\n")[0].replace("`", ""))
                stage.remarks = [remark.text for remark in remarks if remark.function == name]
                history.stages.append(stage)
                _snapshot(history, function)
                if isinstance(function, mach.FuncOp):
                    _chart(history, function, will_schedule=following is not None and following.name in _SCHEDULING)
                self._judge(name, history, failure)

    def _check(self, finished: ModulePass) -> CheckFailedError | None:
        if self._checker is None or self.failure is not None:
            return None
        try:
            self._checker(finished, self.module)
        except CheckFailedError as failure:
            self.failure = failure
            return failure
        return None

    def _judge(self, name: str, history: History, failure: CheckFailedError | None) -> None:
        stage, report = history.stages[-1], self._checker and self._checker.reports.get(name)
        if failure is not None and stage.lines:
            stage.verdict, stage.finding = Verdict.DIFFERENT, f"The check stopped here: {failure.cause}"
        elif report is not None and report is not history.report:
            history.report, stage.verdict, stage.finding = report, report.verdict, str(report)
        elif self._checker is not None and self.failure is None and stage.lines:
            stage.finding = "Not run again: nothing that the interpreter reads has changed."


def _snapshot(history: History, function: Operation) -> None:
    stage, text = history.stages[-1], history.names.lines_of(function)
    if text != history.text:
        stage.lines = compare(history.text or text, text)
        stage.drawing = draw(function.regions[0], history.names.of)
        history.text = text
        stage.inductions = _describe_loops(function, history.names)


def _describe_loops(function: Operation, names: Names) -> list[str]:
    describer, lines = LoopDescriber(names.of), list[str]()
    for loop in loops_in(function.regions[0]) if isinstance(function, prim.FuncOp) else ():
        place = f"^{names.of(loop.header)}"
        if (trips := describer.trip_count(loop)) is not None:
            lines.append(f"{place}: trip count {trips}")
        lines += [f"{place}: {line}" for line in describer.inductions(loop)]
    return lines


def _chart(history: History, function: mach.FuncOp, *, will_schedule: bool) -> None:
    stage = history.stages[-1]
    has_scheduled = stage.title in _SCHEDULING
    if has_scheduled or will_schedule:
        before, history.schedules = history.schedules, schedules_of(function, history.names)
        if has_scheduled and (stage.lines or stage.title == _SCHEDULING[-1]):
            stage.charts = compare_schedules(before, history.schedules)
