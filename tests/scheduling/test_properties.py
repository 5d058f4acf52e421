"""Whatever order a strategy picks and however a loop is pipelined, a function computes the same."""

import pytest

from stretto.catalog import PASSES
from stretto.checks.ssa import check_ssa
from stretto.dialects.target import Target, set_target
from stretto.machines.model import shipped_machines
from stretto.pipeline import run_passes
from stretto.remarks import listening
from stretto.transforms.scheduling.pipeline import Pipeline
from stretto.transforms.scheduling.schedule import Schedule
from stretto.transforms.scheduling.strategies import STRATEGIES
from tests.scheduling.generated import behaviour, random_loop, random_trace


def layout(module):
    return [(op, op.parent) for op in module.walk()]


def run_checked(module, passes):
    expected = behaviour(module)
    for each in passes:
        run_passes(module, [each])
        check_ssa(module)
        assert behaviour(module) == expected, f"{each} changed\n{module}"


@pytest.mark.parametrize("generate", [random_loop, random_trace])
def test_any_legal_order_is_correct_before_and_after_allocation(generate):
    for seed in range(25):
        module = generate(seed)
        before = layout(module)
        shuffle = Schedule(strategy="random", seed=seed)
        run_checked(module, [shuffle])
        assert layout(module) != before
        run_checked(module, [PASSES["mach-allocate"]()(), shuffle, PASSES["mach-lower-frame"]()(), shuffle])


@pytest.mark.parametrize("strategy", ["best", *STRATEGIES])
def test_each_strategy_is_correct_on_each_core(strategy):
    for seed, cpu in enumerate(shipped_machines()):
        for generate in (random_loop, random_trace):
            run_checked(generate(seed), [Schedule(strategy=strategy, cpu=cpu, mutations=("in-place", "cluster"))])


@pytest.mark.parametrize("cpu", shipped_machines())
def test_pipelined_loops_are_correct_at_every_short_trip_count(cpu):
    remarks = []
    for seed in range(40):
        module = random_loop(f"{cpu} {seed}")
        set_target(module, Target(cpu=cpu))
        with listening(lambda remark: remarks.append(remark.text)):
            run_checked(module, [Pipeline(always=True), Schedule(strategy="random", seed=seed)])
    for shape in ("2 stages", "3 stages", "kernel repeated"):
        assert any(shape in text for text in remarks), f"no loop got {shape}"
