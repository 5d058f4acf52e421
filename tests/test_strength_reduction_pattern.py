"""The exported pattern works in somebody else's walker."""

from pathlib import Path

from xdsl.pattern_rewriter import PatternRewriteWalker

from stretto.checks.equivalence import check_equivalence
from stretto.checks.ssa import check_ssa
from stretto.frontend.load import load_module
from stretto.pipeline import run_passes
from stretto.transforms.loops.raising import Raise
from stretto.transforms.loops.strength_reduce import StrengthReduction


def test_the_pattern_removes_the_multiply():
    module = load_module(str(Path(__file__).parent / "filecheck/transforms/loops/host_sum.ll"))
    run_passes(module, [Raise()])
    before = module.clone()
    PatternRewriteWalker(StrengthReduction(), walk_regions_first=True).rewrite_module(module)
    check_ssa(module)
    assert "prim.mul" in str(before)
    assert "prim.mul" not in str(module)
    assert "no difference" in str(check_equivalence(before, module))
