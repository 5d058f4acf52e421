"""What `mlir-opt` writes and xDSL 0.75 cannot read: some custom syntax, some flags and three ops.

The flags only make promises, so leaving them out is safe.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, cast

from xdsl.dialects import affine, arith, memref, scf
from xdsl.dialects.builtin import (
    AffineMapAttr,
    IndexType,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, prop_def, result_def, traits_def, var_operand_def
from xdsl.parser import Parser
from xdsl.traits import Pure

Read = Callable[[Parser, Any], Operation]

_INDEX = IndexType()
_PROMISES = ("isExact", "overflowFlags", "fastmath")


@irdl_op_definition
class IndexCastUIOp(IRDLOperation):
    name = "arith.index_castui"
    input = operand_def()
    result = result_def()
    traits = traits_def(Pure())


@irdl_op_definition
class RemFOp(arith.FloatingPointLikeBinaryOperation):
    name = "arith.remf"


@irdl_op_definition
class AffineMaxOp(IRDLOperation):
    name = "affine.max"
    arguments = var_operand_def(IndexType)
    result = result_def(IndexType)
    map = prop_def(AffineMapAttr)
    traits = traits_def(Pure())


def _operands(parser: Parser, delimiter: Parser.Delimiter, kind: Attribute = _INDEX) -> list[SSAValue]:
    names = parser.parse_optional_comma_separated_list(delimiter, parser.parse_unresolved_operand) or []
    return [parser.resolve_operand(name, kind) for name in names]


def _plain(parser: Parser, op: Any) -> Operation:
    """`%a, %b flags : type`, with `to type` or `-> type` if the result or the last operand has another."""
    names = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_unresolved_operand)
    while flag := parser.parse_optional_keyword_in(("exact", "overflow", "fastmath")):
        if flag != "exact":
            parser.parse_comma_separated_list(Parser.Delimiter.ANGLE, parser.parse_identifier)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    first = last = parser.parse_type()
    if parser.parse_optional_keyword("to") or parser.parse_optional_punctuation("->"):
        last = parser.parse_type()
    kinds = [first, last] if op is memref.CopyOp else [first] * len(names)
    results = [] if op is memref.CopyOp else [_INDEX if op is memref.RankOp else last]
    return op.create(
        operands=parser.resolve_operands(names, kinds, parser.pos), result_types=results, attributes=attributes
    )


def _global(parser: Parser, op: Any) -> Operation:
    properties: dict[str, Attribute] = {"sym_visibility": StringAttr(parser.parse_optional_str_literal() or "public")}
    if parser.parse_optional_keyword("constant"):
        properties["constant"] = UnitAttr()
    properties["sym_name"] = parser.parse_symbol_name()
    parser.parse_punctuation(":")
    kind: Any = parser.parse_type()
    if not isinstance(kind, MemRefType) or not parser.parse_optional_punctuation("="):
        parser.raise_error("expected a memref type and an initial value; external globals are not supported")
    if parser.parse_optional_keyword("uninitialized"):
        properties["initial_value"] = UnitAttr()
    else:
        parser.parse_keyword("dense")
        array = cast(MemRefType, kind)
        tensor = TensorType[Any](array.element_type, array.get_shape())
        properties["initial_value"] = parser.parse_dense_int_or_fp_elements_attr(tensor)
    attributes = parser.parse_optional_attr_dict()
    if "alignment" in attributes:
        properties["alignment"] = attributes.pop("alignment")
    return op.create(properties={**properties, "type": kind}, attributes=attributes)


def _result_types(parser: Parser) -> Sequence[Attribute]:
    if not parser.parse_optional_punctuation("->"):
        return []
    return parser.parse_optional_comma_separated_list(Parser.Delimiter.PAREN, parser.parse_type) or [
        parser.parse_type()
    ]


def _ended(region: Region, terminator: Callable[[], Operation]) -> Region:
    """With the terminator that the syntax lets one leave out."""
    if region.first_block is None:
        region.add_block(Block())
    last = region.block.last_op
    if last is None or last.name not in ("affine.yield", "scf.reduce"):
        region.block.add_op(terminator())
    return region


def _parallel(parser: Parser, op: Any) -> Operation:
    counters = parser.parse_comma_separated_list(
        Parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False)
    )
    bounds: list[list[SSAValue]] = []
    for word in ("=", "to", "step"):
        parser.parse_characters(word)
        bounds.append(_operands(parser, Parser.Delimiter.PAREN))
    initial = parser.parse_op_args_list() if parser.parse_optional_keyword("init") else []
    results = _result_types(parser)
    body = _ended(parser.parse_region([counter.resolve(_INDEX) for counter in counters]), scf.ReduceOp)
    operands = [*bounds, parser.resolve_operands(initial, results, parser.pos)]
    return op.build(
        operands=operands, result_types=[results], regions=[body], attributes=parser.parse_optional_attr_dict()
    )


def _affine_operands(parser: Parser) -> list[SSAValue]:
    return [*_operands(parser, Parser.Delimiter.PAREN), *_operands(parser, Parser.Delimiter.SQUARE)]


def _affine_max(parser: Parser, op: Any) -> Operation:
    mapping = parser.parse_attribute()
    return op.create(operands=_affine_operands(parser), result_types=[_INDEX], properties={"map": mapping})


def _affine_if(parser: Parser, op: Any) -> Operation:
    condition, operands, results = parser.parse_attribute(), _affine_operands(parser), _result_types(parser)
    then = _ended(parser.parse_region(), affine.YieldOp.get)
    otherwise = _ended(parser.parse_region(), affine.YieldOp.get) if parser.parse_optional_keyword("else") else Region()
    return op.create(
        operands=operands, result_types=results, regions=[then, otherwise], properties={"condition": condition}
    )


class _Reader(Operation):
    """Stands in for an op's class while the parser reads one."""

    real: ClassVar[type[IRDLOperation]]
    read: ClassVar[Read]

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        return cls.read(parser, cls.real)

    @classmethod
    def create(cls, **parts: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        known, properties, attributes = (
            cls.real.get_irdl_definition().properties,
            parts["properties"],
            parts["attributes"],
        )
        properties |= {name: attributes.pop(name) for name in known if name in attributes}
        for name in _PROMISES:
            if name not in known:
                properties.pop(name, None)
        if "sym_visibility" in known:
            properties.setdefault("sym_visibility", StringAttr("public"))
        return cls.real.create(**parts)


_PLAIN = (
    *(arith.DivSIOp, arith.DivUIOp, arith.ShRSIOp, arith.ShRUIOp, arith.TruncIOp, arith.ExtFOp, arith.TruncFOp),
    *(IndexCastUIOp, RemFOp, memref.CastOp, memref.CopyOp, memref.RankOp, memref.ExtractAlignedPointerAsIndexOp),
)
_READ: dict[type[IRDLOperation], Read] = {
    **dict.fromkeys(_PLAIN, _plain),
    memref.GlobalOp: _global,
    scf.ParallelOp: _parallel,
    affine.IfOp: _affine_if,
    AffineMaxOp: _affine_max,
}
READERS: dict[str, type[Operation]] = {
    op.name: type(op.__name__, (_Reader,), {"name": op.name, "real": op, "read": read}) for op, read in _READ.items()
}
