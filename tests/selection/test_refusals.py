"""What code generation leaves out is refused by name."""

import pytest
from xdsl.context import Context

from stretto.catalog import PASSES
from stretto.errors import StrettoError
from stretto.frontend.llvm.reader import read_llvm
from stretto.pipeline import passes_for, run_passes
from stretto.targets.assembly import assembly_of

REFUSED = {
    "--target=riscv64-linux-gnu": 'target triple = "x86_64-pc-linux-gnu"\ndefine void @f() { ret void }',
    "in @f: .*i256 must be passed by reference": "define i256 @f(i256 %x) { ret i256 %x }",
    "in @f: cannot convert between a float and an integer of 200 bits": """
        define double @f(ptr %p) { %x = load i200, ptr %p\n %r = sitofp i200 %x to double\n ret double %r }""",
    "in @f: no instruction makes an atomic access of 8 bytes at alignment 2": """
        define i64 @f(ptr %p) { %r = load atomic i64, ptr %p acquire, align 2\n ret i64 %r }""",
    "in @f: no instruction makes an atomic access of 4 bytes at alignment 1": """
        define i32 @f(ptr %p) { %r = atomicrmw add ptr %p, i32 1 acquire, align 1\n ret i32 %r }""",
    "in @f: this `musttail` call cannot be made a jump": """
        declare void @g(i128, i128, i128, i128, i64)
        define void @f(i128 %a, i128 %b, i128 %c, i128 %d, i64 %e) {
          musttail call void @g(i128 %a, i128 %b, i128 %c, i128 %d, i64 1)\n ret void }""",
    "cannot be written in assembly": '@"line\\0Abreak" = global i8 1',
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused(message):
    module = read_llvm(REFUSED[message].encode(), "input.ll")
    with pytest.raises(StrettoError, match=message):
        run_passes(module, passes_for(0))
        assembly_of(module)


def test_missing_passes_are_named():
    module = read_llvm(b"define i128 @f(i128 %x) { %r = mul i128 %x, %x\n ret i128 %r }", "input.ll")
    with pytest.raises(StrettoError, match="run mach-select first"):
        assembly_of(module)
    with pytest.raises(StrettoError, match="run cfg-legalize first"):
        PASSES["mach-select"]()().apply(Context(), module)
