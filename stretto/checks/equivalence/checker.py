"""Compares versions of a module with a first one, whose inputs and outcomes are worked out once."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from stretto.checks.equivalence.outcome import Ending, Input, Mismatch, Outcome
from stretto.checks.equivalence.reference import Case, Feature, Reference, Suite, blocks_in, blocks_reached, limits_for
from stretto.checks.equivalence.report import Difference, FunctionReport, Report, describe_input, describe_outcome
from stretto.checks.equivalence.sandbox import LOCAL_LINKAGES, Sandbox
from stretto.checks.equivalence.shrink import shrink
from stretto.checks.ssa import check_ssa
from stretto.errors import StrettoError
from stretto.interpreters.convention import Signature
from stretto.interpreters.run import without_upstream
from stretto.interpreters.symbols import Symbols
from stretto.interpreters.translation import Instruments


class Effort(NamedTuple):
    """How hard one function is looked at. The limits count ops and not time, so a check repeats exactly."""

    attempts: int
    """Inputs to make."""
    making_steps: int
    running_steps: int
    """For each version, beyond the inputs that it takes to cover the blocks."""
    cases: int
    shrinking_steps: int = 2_000_000


QUICK = Effort(attempts=240, making_steps=400_000, running_steps=100_000, cases=128)
THOROUGH = Effort(attempts=1000, making_steps=3_000_000, running_steps=3_000_000, cases=1000)
_ATTEMPTS_FOR_A_FIRST_CASE = 250
_STEPS_FOR_A_FIRST_CASE = 2_000_000


def _wants_more(suite: Suite, effort: Effort) -> bool:
    if suite.is_exhausted:
        return False
    if not suite.cases:
        return suite.tried < _ATTEMPTS_FOR_A_FIRST_CASE and suite.spent < _STEPS_FOR_A_FIRST_CASE
    allowance = 2 if suite.has_unreached_blocks else 1
    return suite.tried < allowance * effort.attempts and suite.spent < allowance * effort.making_steps


def _covering(cases: Sequence[Case]) -> list[Case]:
    """Cheap cases that between them take every edge that any does, and each loop a few times."""
    chosen: list[Case] = []
    covered: set[Feature] = set()
    for case in sorted(cases, key=lambda case: case.outcome.steps):
        if not case.features <= covered:
            covered |= case.features
            chosen.append(case)
    return chosen


class EquivalenceChecker:
    """The first module must not change while this is in use."""

    def __init__(self, first: ModuleOp, *, seed: int = 0, effort: Effort = THOROUGH) -> None:
        self.reference = Reference(without_upstream(first), seed)
        self.effort = effort
        self.second = Sandbox(Instruments(count_edges=True), Symbols(self.reference.sandbox.symbols.keys))
        self._favourites: dict[str, list[Case]] = {}
        """For each function, the cases that every version is run on."""
        self._turns: dict[str, int] = {}

    def load(self, second: ModuleOp, unchanged: Sequence[str] = ()) -> None:
        self.second.load(without_upstream(second), unchanged)

    def check_variables(self) -> list[FunctionReport]:
        """A report for each variable that others can see and that starts differently."""
        first, second = self.reference.sandbox.symbols, self.second.symbols
        reports: list[FunctionReport] = []
        for name, variable in first.variables.items():
            before, after = (symbols.image.get(first.key_of(name)) for symbols in (first, second))
            if variable.linkage.kind not in LOCAL_LINKAGES and before not in (None, after):
                texts = (
                    "it is not defined" if data is None else f"it starts as {data[:32].hex()}"
                    for data in (before, after)
                )
                reports.append(FunctionReport(name, difference=Difference("", *texts)))
        return reports

    def check_function(self, name: str) -> FunctionReport | None:
        """None for a local function that the second module has dropped or reshaped; its callers stand for it."""
        first, second = self.reference.functions[name], self.second.symbols.functions.get(name)
        if second is None or Signature.of_function(first)[:2] != Signature.of_function(second)[:2]:
            if first.linkage.kind in LOCAL_LINKAGES:
                return None
            after = "it is not defined" if second is None else f"it has the type {second.function_type}"
            return FunctionReport(name, difference=Difference("", f"it has the type {first.function_type}", after))
        return self._compare(self.suite(name))

    def suite(self, name: str) -> Suite:
        """The inputs for a function, which are made when they are first asked for."""
        suite = self.reference.suite(name)
        if name not in self._favourites:
            while _wants_more(suite, self.effort):
                suite.attempt()
            self._favourites[name] = _covering(suite.cases)
        return suite

    def _compare(self, suite: Suite) -> FunctionReport:
        """Run the favourites, then other cases in turn. One that reaches a new block becomes a favourite."""
        name, favourites = suite.name, self._favourites[suite.name]
        translation = self.second.translation(name)
        others = [case for case in suite.cases if case not in favourites]
        turn = self._turns.get(name, 0) % max(len(others), 1)
        compared: list[Case] = []
        steps, reached, blocks, required = 0, 0, blocks_in(translation), len(favourites)
        for position, case in enumerate([*favourites, *others[turn:], *others[:turn]]):
            allowance = 1 if reached >= len(blocks) else 2
            if position >= required and compared:
                if position >= allowance * self.effort.cases or steps > allowance * self.effort.running_steps:
                    break
                self._turns[name] = turn + position - required + 1
            if case.is_void:
                continue
            outcome, mismatch = self._run_second(case)
            if mismatch is not None:
                return FunctionReport(name, suite.tried, len(compared) + 1, difference=self._difference(case))
            if case.is_void or not outcome.is_complete:
                suite.obstacles[outcome.cause or "the first program breaks an alias fact or depends on undef"] += 1
                continue
            compared.append(case)
            steps += case.outcome.steps
            if reached < len(blocks) and reached < (reached := len(blocks_reached(translation) & blocks)):
                favourites += [case] if position >= required else []
        first_blocks = blocks_in(self.reference.sandbox.translation(name))
        covered = len(suite.blocks_reached(compared) & first_blocks), len(first_blocks)
        obstacle = suite.obstacles.most_common(1)[0][0] if suite.obstacles else ""
        return FunctionReport(name, suite.tried, len(compared), covered, (reached, len(blocks)), None, obstacle)

    def _run_second(self, case: Case) -> tuple[Outcome, Mismatch | None]:
        steps = 20 * case.outcome.steps + 20_000
        outcome = self.second.run(case.given, limits_for(steps), case.outcome)
        if outcome.ending is Ending.LIMIT:
            outcome = self.second.run(case.given, limits_for(max(5 * steps, 500_000)), case.outcome)
        if outcome.ending is Ending.UNRUNNABLE or (outcome.ending is Ending.LIMIT and "steps" not in outcome.cause):
            return outcome, None
        return outcome, self.reference.mismatch(case, outcome)

    def _difference(self, case: Case) -> Difference:
        def differs(given: Input) -> bool:
            nonlocal case
            simpler = self.reference.case(given, 2 * case.outcome.steps + 1000)
            if simpler is None or self._run_second(simpler)[1] is None:
                return False
            case = simpler
            return True

        tries = min(200, self.effort.shrinking_steps // (10 * case.outcome.steps + self._run_second(case)[0].steps + 1))
        shrink(case.given, differs, self.reference.sandbox.symbols.image.__contains__, tries)
        outcome, mismatch = self._run_second(case)
        assert mismatch is not None
        name = self.second.memory.describe
        sides = (describe_outcome(each, mismatch, name) for each in (case.outcome, outcome))
        return Difference(describe_input(case.given, name), *sides)


def check_equivalence(first: ModuleOp, second: ModuleOp, *, functions: Collection[str] = (), seed: int = 0) -> Report:
    """Look for a difference in each function of the first module, or in those named. Neither module is changed."""
    for module in (first, second):
        check_ssa(module)
    checker = EquivalenceChecker(first, seed=seed)
    for name in functions:
        if name not in checker.reference.functions:
            raise StrettoError(f"the first program does not define the function '{name}'")
    checker.load(second)
    reports = [checker.check_function(name) for name in functions or checker.reference.functions]
    return Report((*([] if functions else checker.check_variables()), *filter(None, reports)))
