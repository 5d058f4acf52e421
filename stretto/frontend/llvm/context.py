"""What the readers of one module share, and what the readers of one function share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Attribute, Block, SSAValue

from stretto.dialects import prim, types
from stretto.dialects.access import Access
from stretto.dialects.base import Op
from stretto.dialects.symbols import Contract, SymbolOp
from stretto.frontend.llvm.attributes import Attributes, read_group
from stretto.frontend.llvm.layout import Layout
from stretto.frontend.llvm.metadata import Metadata
from stretto.frontend.llvm.operands import Aggregate, Expression, Filler, Local, Operand, OperandReader, Symbol
from stretto.frontend.llvm.tokens import Tokens
from stretto.ir.builder import Builder

Values = Sequence[SSAValue]
"""An LLVM value, as its scalars."""

# xDSL's printer tells values of one name apart by `_1`, and calls unnamed blocks `bb1`.
_HINT = re.compile(r"%(?!bb\d+$)([A-Za-z_$.][\w$.-]*?)(_\d+)*", re.ASCII)
_BINARY: dict[str, type[Op]] = {
    "add": prim.AddOp,
    "sub": prim.SubOp,
    "xor": prim.XorOp,
    "mul": prim.MulOp,
    "ptradd": prim.PtrAddOp,
}


def name_hint(token: str) -> str | None:
    """As much of a local's name as xDSL can print."""
    found = _HINT.fullmatch(token)
    return found[1] if found else None


@dataclass
class ModuleContext:
    layout: Layout
    metadata: Metadata
    operands: OperandReader
    groups: dict[str, str]
    symbols: dict[str, SymbolOp] = field(default_factory=dict[str, SymbolOp])
    _parsed_groups: dict[str, Attributes] = field(default_factory=dict[str, Attributes])

    def group(self, name: str) -> Attributes:
        """The attributes that `#N` stands for."""
        if name not in self._parsed_groups:
            self._parsed_groups[name] = read_group(Tokens(self.groups.get(name, "")))
        return self._parsed_groups[name]


class Emitter(Builder):
    """Appends to a function's current block. Constants and fixed allocations collect at the entry."""

    def __init__(self, module: ModuleContext, entry: Block) -> None:
        super().__init__(entry)
        self.module = module
        self.entry = entry
        self.prologue: list[Op] = []
        self.locals: dict[str, Values] = {}
        self.fleeting_scopes: set[str] = set()
        self._shared: dict[object, SSAValue] = {}

    def define(self, token: str, values: Values) -> None:
        self.locals[token] = values
        if hint := name_hint(token):
            for value in values:
                if value.name_hint is None and not isinstance(value.owner, prim.ConstantOp | prim.AddressOp):
                    value.name_hint = hint

    def at_entry(self, op: Op) -> SSAValue:
        self.prologue.append(op)
        return op.result

    def constant(self, bits: int, kind: Attribute = types.i64) -> SSAValue:
        key = (types.unsigned(bits, types.width(kind)), kind)
        if (known := self._shared.get(key)) is None:
            known = self._shared[key] = self.at_entry(prim.ConstantOp.from_bits(bits, kind))
        return known

    def address(self, symbol: str) -> SSAValue:
        if symbol not in self._shared:
            self._shared[symbol] = self.at_entry(prim.AddressOp.of((), [types.ptr], symbol=symbol))
        return self._shared[symbol]

    def filler(self, filler: Filler, kind: Attribute) -> SSAValue:
        if filler is Filler.ZERO:
            return self.constant(0, kind)
        if (filler, kind) not in self._shared:
            op = prim.UndefOp if filler is Filler.UNDEF else prim.PoisonOp
            self._shared[filler, kind] = self.at_entry(op.of((), [kind]))
        return self._shared[filler, kind]

    def values(self, operand: Operand) -> Values:
        of, tree = operand
        match tree:
            case Local():
                return self.locals[tree.token]
            case int():
                return (self.constant(tree, of.scalar),)
            case Symbol():
                return (self.address(tree.name),)
            case Filler():
                return [self.filler(tree, kind) for _, kind in of.leaves]
            case bytes():
                return [self.constant(byte, kind) for byte, (_, kind) in zip(tree, of.leaves, strict=True)]
            case Aggregate():
                return [value for member in tree.members for value in self.values(member)]
            case Expression():
                first, *rest = map(self.value, tree.operands)
                if rest:
                    return (self.op(_BINARY[tree.opcode], first, *rest, flags=tree.flags),)
                return (self.convert(tree.opcode, first, of.scalar),)

    def value(self, operand: Operand) -> SSAValue:
        return self.values(operand)[0]

    def read(self, tokens: Tokens) -> SSAValue:
        """A typed scalar operand."""
        return self.value(self.module.operands.typed(tokens))

    def convert(self, opcode: str, value: SSAValue, to: Attribute) -> SSAValue:
        """The casts that may take no op, or two."""
        if opcode == "inttoptr":
            return self.cast(prim.IntToPtrOp, self.resize(value, types.i64, signed=False), to)
        if opcode == "bitcast":
            return value if value.type == to else self.cast(prim.BitcastOp, value, to)
        if opcode in ("ptrtoint", "ptrtoaddr"):
            value = self.cast(prim.PtrToIntOp, value, types.i64)
        return self.resize(value, to, signed=opcode == "resize")

    def fcmp(self, predicate: str, left: SSAValue, right: SSAValue, flags: frozenset[str] = frozenset()) -> SSAValue:
        return self.insert(prim.FCmpOp.of([left, right], [types.i1], keyword=predicate, flags=flags)).result

    def load(self, address: SSAValue, kind: Attribute, access: Access) -> SSAValue:
        return self.insert(prim.LoadOp.of([address], [kind], access=access)).result

    def store(self, address: SSAValue, value: SSAValue, access: Access) -> None:
        self.insert(prim.StoreOp.of([address, value], access=access))

    def scopes_of(self, tokens: Tokens) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The `scopes` and `apart` of the instruction whose metadata comes next."""
        scopes, fleeting = self.module.metadata.scopes, self.fleeting_scopes
        member, apart = tokens.after("!alias.scope"), tokens.after("!noalias")
        if member is None and apart is None:
            return (), ()
        return scopes(member, fleeting, as_member=True), scopes(apart, fleeting, as_member=False)

    def call_library(self, name: str, arguments: Values, results: Sequence[Attribute], contract: Contract) -> Values:
        """Call a function of the C library, declaring it if the module has not."""
        if name not in self.module.symbols:
            signature = FunctionType.from_lists([value.type for value in arguments], results)
            self.module.symbols[name] = prim.FuncOp.declaration(name, signature, contract)
        return self.insert(prim.CallOp.of(arguments, results, callee=name, contract=contract)).results
