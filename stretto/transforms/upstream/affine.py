"""The rules for `affine`. xDSL's own lowering lacks symbols and conditions, and gets `mod` of a negative wrong."""

from collections.abc import Sequence
from functools import reduce

from xdsl.dialects import affine
from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)

from stretto.dialects import prim, types
from stretto.dialects.base import Op
from stretto.transforms.upstream import memrefs
from stretto.transforms.upstream.arithmetic import rounded_quotient
from stretto.transforms.upstream.control import Results, for_loop, if_else
from stretto.transforms.upstream.converter import Converter, Rule, Values
from stretto.transforms.upstream.views import Extent

_PREDICATES = {AffineConstraintKind.ge: "sge", AffineConstraintKind.le: "sle", AffineConstraintKind.eq: "eq"}


def _evaluate(convert: Converter, expression: AffineExpr, operands: Values, dimensions: int) -> Extent:
    """The operands are the dimensions and then the symbols."""
    if isinstance(expression, AffineConstantExpr):
        return expression.value
    if isinstance(expression, AffineDimExpr | AffineSymExpr):
        return convert.extent(operands[expression.position + dimensions * isinstance(expression, AffineSymExpr)])
    assert isinstance(expression, AffineBinaryOpExpr)
    left, right = (_evaluate(convert, side, operands, dimensions) for side in (expression.lhs, expression.rhs))
    if expression.kind is AffineBinaryOpKind.Add:
        return convert.add(left, right)
    if expression.kind is AffineBinaryOpKind.Mul:
        return convert.multiply(left, right)
    dividend, divisor = convert.materialise(left), convert.materialise(right)
    quotient = rounded_quotient(convert, dividend, divisor, up=expression.kind is AffineBinaryOpKind.CeilDiv)
    if expression.kind is AffineBinaryOpKind.Mod:
        return convert.op(prim.SubOp, dividend, convert.op(prim.MulOp, quotient, divisor))
    return quotient


def _apply(convert: Converter, mapping: AffineMapAttr | None, operands: Values) -> Sequence[Extent]:
    if mapping is None:
        return [convert.extent(operand) for operand in operands]
    return [_evaluate(convert, result, operands, mapping.data.num_dims) for result in mapping.data.results]


def _extreme(convert: Converter, op: type[Op], mapping: AffineMapAttr, operands: Values) -> SSAValue:
    return reduce(lambda a, b: convert.op(op, a, b), map(convert.materialise, _apply(convert, mapping, operands)))


def _for(convert: Converter, op: affine.ForOp) -> Results:
    lower = _extreme(convert, prim.SMaxOp, op.lowerBoundMap, op.lowerBoundOperands)
    upper = _extreme(convert, prim.SMinOp, op.upperBoundMap, op.upperBoundOperands)
    return for_loop(convert, op, [lower, upper, convert.constant(op.step.value.data)], op.inits)


def _if(convert: Converter, op: affine.IfOp) -> Results:
    condition, integer_set = convert.constant(1, types.i1), op.condition.data
    for constraint in integer_set.constraints:
        sides = (_evaluate(convert, side, op.args, integer_set.num_dims) for side in (constraint.lhs, constraint.rhs))
        holds = convert.icmp(_PREDICATES[constraint.kind], *map(convert.materialise, sides))
        condition = convert.op(prim.AndOp, condition, holds)
    return if_else(convert, op, condition)


def _access(convert: Converter, op: affine.LoadOp | affine.StoreOp) -> Results:
    indices = _apply(convert, op.map, op.indices)
    if isinstance(op, affine.LoadOp):
        return memrefs.load(convert, op.memref, indices)
    return memrefs.store(convert, op.value, op.memref, indices)


RULES: dict[str, Rule] = {
    "affine.apply": lambda convert, op: [convert.materialise(_apply(convert, op.map, op.operands)[0])],
    "affine.for": _for,
    "affine.if": _if,
    "affine.load": _access,
    "affine.max": lambda convert, op: [_extreme(convert, prim.SMaxOp, op.map, op.operands)],
    "affine.min": lambda convert, op: [_extreme(convert, prim.SMinOp, op.map, op.operands)],
    "affine.store": _access,
}
