"""The static checkers, which must find a fault with no input to show it."""

import pytest
from xdsl.context import Context

from stretto.catalog import PASSES
from stretto.checks.allocation import check_allocation
from stretto.checks.listing import Listing, StaticCheckError
from stretto.checks.schedule import check_schedule
from stretto.dialects import mach
from stretto.frontend.mlir import read_mlir
from tests.faults import FAULTS

HEAD = 'mach.func @f : (!prim.ptr, !prim.ptr) -> i64 convention<inputs = ["a0", "a1"], outputs = ["a0"]>'
TRACE = f"""{HEAD} {{
^entry(%p: !mach.x, %q: !mach.x):
  mach.sd %p, %p, 0 access<tbaa = ["long", "root"]> {{first_store}}
  %same = mach.ld %p, 0 {{same}}
  %beside = mach.ld %p, 8 {{beside}}
  %other = mach.ld %q, 0 {{other}}
  %typed = mach.ld %q, 8 access<tbaa = ["double", "root"]> {{typed}}
  mach.sd %q, %p, 16 {{second_store}}
  mach.beq %q, %same, ^out, ^on {{guard}}
^on:
  %guarded = mach.ld %beside, 0 {{guarded}}
  %safe = mach.ld %other, 0 access<dereferenceable> {{safe}}
  %sum = mach.add %other, %typed {{sum}}
  mach.sd %q, %p, 24 {{third_store}}
  mach.call @g() {{call}}
  mach.ret(%sum) {{end}} : (!mach.x) -> ()
^out:
  mach.ret(%p) : (!mach.x) -> ()
}}"""


def _scheduled(moved, anchor):
    function = read_mlir(TRACE.encode(), "trace").body.block.first_op
    before, ops = Listing(function), {name: op for op in function.walk() for name in op.attributes}
    ops[moved].detach()
    ops[anchor].parent.insert_op_before(ops[moved], ops[anchor])
    return before, Listing(function)


@pytest.mark.parametrize(
    "move", ["beside first_store", "typed first_store", "other same", "safe guard", "sum guard", "typed second_store"]
)
def test_a_legal_move(move):
    before, after = _scheduled(*move.split())
    check_schedule(before, after)


@pytest.mark.parametrize(
    ("move", "message"),
    [
        ("same first_store", "mach.ld has risen above a mach.sd"),
        ("other first_store", "mach.ld has risen above a mach.sd"),
        ("second_store other", "mach.sd has risen above a mach.ld"),
        ("guarded guard", "can trap, and has risen above its guard"),
        ("third_store guard", "mach.sd has risen above its guard"),
        ("second_store guarded", "a mach.sd has run 0 times"),
        ("third_store end", "mach.call has risen above a mach.sd"),
    ],
)
def test_an_illegal_move(move, message):
    with pytest.raises(StaticCheckError, match=message):
        check_schedule(*_scheduled(*move.split()))


_COUNT = 16
CROWDED = f"""{HEAD} {{
^entry(%p: !mach.x, %q: !mach.x):
  {" ".join(f"%v{n} = mach.ld %p, {8 * n}" for n in range(_COUNT))}
  mach.j ^loop(%p, %q : !mach.x, !mach.x)
^loop(%a: !mach.x, %b: !mach.x):
  %s0 = mach.call @g(%a) convention<inputs = ["a0"], outputs = ["a0"]> : (!mach.x) -> !mach.x
  {" ".join(f"%s{n + 1} = mach.add %s{n}, %v{n}" for n in range(_COUNT))}
  mach.bne %s{_COUNT}, %b, ^loop(%b, %a : !mach.x, !mach.x), ^out
^out:
  mach.ret(%a) : (!mach.x) -> ()
}}"""


def _allocated():
    module = read_mlir(CROWDED.encode(), "crowded")
    function = module.body.block.first_op
    before = Listing(function)
    PASSES["mach-allocate"]()().apply(Context(), module)
    return before, function


@pytest.mark.parametrize("kind", ["lost spill", "lost copy", "wrong register", "swapped branch", "wrong offset"])
def test_every_fault_of_a_kind_in_an_allocation(kind):
    before, function = _allocated()
    check_allocation(before, Listing(function))
    count = len(FAULTS[kind](function))
    assert count
    for position in range(0, count, -(-count // 8)):
        before, function = _allocated()
        FAULTS[kind](function)[position]()
        with pytest.raises(StaticCheckError):
            check_allocation(before, Listing(function))


def test_a_register_dependence_after_allocation():
    _, function = _allocated()
    before = Listing(function)
    check_schedule(before, Listing(function))
    last_add = [op for op in function.walk() if isinstance(op, mach.OPS["add"])][-1]
    last_add.registers = mach.Registers(last_add.registers.written, ("zero", "zero"))
    with pytest.raises(StaticCheckError, match="does not have the operands that it had"):
        check_schedule(before, Listing(function))
