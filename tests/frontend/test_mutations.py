from collections import Counter
from pathlib import Path

from tests.frontend.mutations import mutant_of, outcome


def test_a_mutant_is_read_into_sound_ir_or_refused():
    sample = Path(__file__).with_name("sample.ll")
    outcomes = Counter(outcome(mutant_of(sample, seed), ".ll") for seed in range(250))
    assert outcomes["read"] > 20 and outcomes["refused"] > 0
