"""The orderings that the table of passes must keep, and what `--disable` does to it."""

import pytest

from stretto.catalog import PASSES
from stretto.errors import StrettoError
from stretto.pipeline import PIPELINE, passes_for

NAMES = [step.name for step in PIPELINE]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("cfg-apply-profile", "cfg-simplify"),
        ("loop-jam", "cfg-form-superblocks"),
        ("loop-unroll-fully", "loop-version"),  # unrolling a versioned loop away would lose its scopes
        ("loop-reuse", "loop-strength-reduce"),
        ("loop-strength-reduce", "loop-unroll"),
        ("loop-strength-reduce", "cfg-reduce-operators"),
        ("cfg-sink", "cfg-lift-loads"),
        ("cfg-annotate-accesses", "mach-select"),
        ("mach-pipeline", "mach-allocate"),
        ("mach-lower-frame", "mach-layout"),
    ],
)
def test_every_run_of_one_pass_comes_before_another(earlier, later):
    assert earlier not in NAMES[NAMES.index(later) :]


def test_each_pass_in_the_catalog_has_its_name():
    assert [load().name for load in PASSES.values()] == list(PASSES)


def test_disabling_removes_the_named_pass_and_nothing_else():
    assert passes_for(3, ["mach-schedule"]) == [each for each in passes_for(3) if each.name != "mach-schedule"]


@pytest.mark.parametrize("name", ["mach-allocate", "loop-lower", "no-such-pass"])
def test_a_required_or_unknown_pass_cannot_be_disabled(name):
    with pytest.raises(StrettoError, match=f"cannot disable '{name}'"):
        passes_for(2, [name])
