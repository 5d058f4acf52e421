"""Makes inputs for a function by running it.

Memory starts undecided. The first load from each place decides its value, by the type loaded, so
a list gets pointers where it has links and an index array gets small numbers. Every decision
comes from a named gene, and an input that went somewhere new passes most of its genes on.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from random import Random
from typing import TypeVar

from xdsl.ir import Operation, SSAValue

from stretto.checks.equivalence.outcome import THE_STACK, Input, Outcome
from stretto.checks.equivalence.sandbox import CALLBACK, Sandbox
from stretto.dialects import cfg, mach, prim, types
from stretto.dialects.symbols import Function, Parameter
from stretto.interpreters import floats
from stretto.interpreters.convention import Signature
from stretto.interpreters.engine import Limits
from stretto.interpreters.memory import OFFSET, OFFSET_BITS, Area, object_key
from stretto.interpreters.translation import Site
from stretto.interpreters.values import LONG, POINTER, POISON, Scalar, Value

T = TypeVar("T")
Genes = dict[Hashable, int]

_OBJECT_BYTES = 1 << 16
_MIDDLE = 1024
_MOST_OBJECTS = 80
_SCALES = (2, 4, 6, 9, 12, 19, 19, 36, 70)
"""The largest ordinary integer of an input, and so its longest loop."""
_SPECIAL_FLOATS = (
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    math.inf,
    -math.inf,
    math.nan,
    5e-324,
    1e-40,
    3e38,
    1e308,
    2.0**31,
    2.0**63,
)
_BACKGROUND = bytes(byte if byte % 11 else 0 for byte in Random(0).randbytes(4096))
"""What undecided memory holds. Its zeros end strings."""
_VARIADIC = (LONG, Scalar("f", 64), POINTER, LONG) * 3


def _background(size: int) -> bytearray:
    return bytearray((_BACKGROUND * (size // len(_BACKGROUND) + 1))[:size])


def _flows_to(value: SSAValue, wanted: str) -> bool:
    """Whether a value, give or take an offset, may be used as an `address` or as a `callee`."""
    seen, waiting = {value}, [value]
    while waiting and len(seen) < 64:
        current = waiting.pop()
        for op, position in ((use.operation, use.index) for use in current.uses):
            if _role(op, position) == wanted:
                return True
            onward: list[SSAValue] = []
            if isinstance(op, cfg.Branch):
                onward = [
                    to
                    for edge in op.edges()
                    for to, given in zip(edge.target.args, edge.arguments, strict=True)
                    if given is current
                ]
            elif op.name in ("mach.addi", "mach.mv", "mach.add", "prim.select", "prim.freeze"):
                onward = list(op.results)
            waiting += [each for each in onward if each not in seen]
            seen.update(onward)
    return False


def _role(op: Operation, position: int) -> str:
    if isinstance(op, prim.Call):
        return "callee" if not op.callee and position == 0 else ""
    accesses = isinstance(op, mach.InstructionOp) and op.row.size and position == len(op.operands) - 1
    return "address" if accesses or isinstance(op, prim.IntToPtrOp) else ""


class InputMaker:
    def __init__(self, sandbox: Sandbox, function: Function, random: Random) -> None:
        self.sandbox = sandbox
        self.function = function
        self.random = random
        self.signature = Signature.of_function(function)
        if self.signature.contract.fixed is not None:
            self.signature = self.signature._replace(inputs=self.signature.inputs + _VARIADIC)
        self.integers: list[int] = [0]
        self.floats: list[float] = [0.0]
        self.roomy = False
        """The function claims that some load cannot trap, so no pointer is null or near the edge of its object."""
        for op in function.walk():
            self._note(op)
        self.integers, self.floats = list(dict.fromkeys(self.integers)), list(dict.fromkeys(self.floats))
        self._roles: dict[object, str] = {}

    def _note(self, op: Operation) -> None:
        if isinstance(op, prim.ConstantOp):
            is_float = Scalar.of(op.result.type).is_python_float
            self.floats.append(op.number) if is_float else self.integers.append(op.value)
        elif isinstance(op, cfg.SwitchOp):
            self.integers += op.cases
        elif isinstance(op, mach.InstructionOp) and op.row.kind is mach.Kind.COMPUTE:
            self.integers.append(types.signed(op.imm << 12, 32) if op.row.spelling == "lui" else op.imm)
        elif isinstance(op, mach.InstructionOp | prim.AccessOp):
            self.roomy |= op.access.dereferenceable and not op.access.base.startswith(("@", "constant", "private"))

    def role_of(self, source: SSAValue | Operation | None, scalar: Scalar) -> str:
        """`callee`, `address`, `number`, or `either` where an integer may hold a pointer."""
        if scalar.bits != 64 or scalar.kind not in "ip":
            return "number"
        if source not in self._roles:
            value = (source.results[0] if source.results else None) if isinstance(source, Operation) else source
            if value is not None and _flows_to(value, "callee"):
                self._roles[source] = "callee"
            elif scalar == POINTER:
                return "address"
            else:
                is_plain = value is not None and not _flows_to(value, "address")
                self._roles[source] = "number" if is_plain else "either"
        return self._roles[source]

    def plain_input(self) -> Input:
        """For `main`: one argument, the empty name, and the variables as they are initialised."""
        key = object_key(Area.INPUT, 0)
        vector = key << OFFSET_BITS
        arguments = [vector if scalar == POINTER else scalar.from_bits(1) for scalar in self.signature.inputs]
        image = {key: (vector + 8).to_bytes(16, "little")} | dict(self.undefined_variables())
        return Input(self.function.sym_name, self.signature, tuple(arguments), image)

    def undefined_variables(self) -> list[tuple[int, bytes]]:
        symbols = self.sandbox.symbols
        sizes = {name: op.storage.size for name, op in symbols.variables.items() if not op.storage.defined}
        return [(symbols.key_of(name), bytes(_background(size or len(_BACKGROUND)))) for name, size in sizes.items()]

    def make(self, inherited: Genes, limits: Limits) -> "Attempt":
        attempt = Attempt(self, inherited)
        attempt.run(limits)
        return attempt

    def mutated(self, genes: Genes) -> Genes:
        """The same, less a few genes, or less all that fill memory."""
        keys, random = list(genes), self.random
        broad = [key for key in keys if not isinstance(key, tuple) or key[0] != "at"]
        dropped = set(random.choices(broad, k=random.choice((1, 1, 2, 4))))
        if random.random() < 0.5:
            keys = broad
        else:
            dropped.update(random.choices(keys, k=3))
        return {key: genes[key] for key in keys if key not in dropped}


class Attempt:
    """One run of the first program, during which its input takes shape."""

    outcome: Outcome

    def __init__(self, maker: InputMaker, inherited: Genes) -> None:
        self.maker = maker
        self.memory = maker.sandbox.memory
        self.inherited = inherited
        self.genes: Genes = {}
        self.image: dict[int, bytearray] = {}
        self.decided: dict[int, bytearray] = {}
        self.needed: dict[int, int] = {}
        """How much of each made-up object the run has used."""
        self.pointers: list[int] = []
        self.private: set[int] = set()
        self.piecemeal: set[int] = set()
        self.scale = self._pick("scale", _SCALES)
        self.overlap = self._pick("overlap", (0, 0, 0, 50, 90))
        self.variable_share = self._pick("variables", (0, 50, 100, 100))
        self.unopened: dict[int, str] = {}
        self.nulls = 0 if maker.roomy else self._pick("nulls", (0, 4, 10, 30))

    def _gene(self, key: Hashable) -> int:
        if (gene := self.genes.get(key)) is None:
            gene = self.genes[key] = self.inherited.get(key) or self.maker.random.getrandbits(96)
        return gene

    def _pick(self, key: Hashable, options: Sequence[T]) -> T:
        return options[self._gene(key) % len(options)]

    def run(self, limits: Limits) -> None:
        maker, sandbox = self.maker, self.maker.sandbox
        self.given = Input(maker.function.sym_name, maker.signature, (), {}, self._gene("world") % 1000)
        sandbox.begin(self.given, limits)
        self._open_variables()
        sources: Sequence[SSAValue] = maker.function.entry.args if isinstance(maker.function, prim.FuncOp) else ()
        arguments: list[Value] = []
        for n, scalar in enumerate(maker.signature.inputs):
            role = "address" if scalar == POINTER else "number"
            role = maker.role_of(sources[n], scalar) if n < len(sources) else role
            arguments.append(self._value(n, ("argument", n), scalar, role, maker.signature.contract.parameter(n)))
        sandbox.given = self.given = replace(self.given, arguments=tuple(arguments), private=frozenset(self.private))
        sandbox.set_watcher(self)
        self.outcome = sandbox.finish(arguments)

    def inputs(self) -> list[Input]:
        """The input with its objects cut off after the last byte used, so that any overrun shows; then roomier ones."""
        found: list[Input] = []
        for slack in (_OBJECT_BYTES,) if self.maker.roomy else (0, 64, _OBJECT_BYTES):
            image = {key: bytes(data[: self.needed.get(key, len(data)) + slack]) for key, data in self.image.items()}
            found.append(replace(self.given, image=image, piecemeal=frozenset(self.piecemeal)))
        return found

    def _open_variables(self) -> None:
        symbols = self.maker.sandbox.symbols
        for key, data in self.maker.undefined_variables():
            self.memory.objects[key], self.image[key], self.decided[key] = data, bytearray(data), bytearray(len(data))
        changeable = [name for name, op in symbols.variables.items() if op.storage.defined and not op.storage.constant]
        self.unopened = {symbols.key_of(name): name for name in changeable}

    def _open(self, key: int) -> None:
        """Decide whether a variable, which is about to be used, keeps its initial value."""
        if self._gene(("variable", self.unopened.pop(key))) % 100 < self.variable_share:
            self.image[key] = bytearray(self.maker.sandbox.symbols.image[key])
            self.decided[key] = bytearray(len(self.image[key]))

    def enter(self, function: Function, arguments: list[Value] | None) -> None: ...

    def leave(self) -> None: ...

    def watch(self, site: Site, address: Value, size: Value) -> None:
        if address is POISON or size is POISON:
            return
        key = address >> OFFSET_BITS
        if site.access.volatile and (site.scalar is None or size not in (1, 2, 4, 8) or site.access.align < size):
            self.piecemeal.add(THE_STACK if self.given.is_on_stack(address) else key)
        if key in self.unopened:
            self._open(key)
        decided, offset = self.decided.get(key), address & OFFSET
        if decided is None or (end := offset + size) > len(decided):
            return
        if end > self.needed.get(key, end):
            self.needed[key] = end
        if 1 not in decided[offset:end] and not site.writes and (scalar := site.scalar) is not None:
            source = site.op.results[0] if site.op.results else site.op
            value = self._value(source, ("at", address), scalar, self.maker.role_of(site.op, scalar), None)
            data = self.image[key][offset:end] = scalar.to_bits(value).to_bytes(size, "little")
            if key in self.memory.constants:
                self.memory.replace(key, bytes(self.image[key]))
            else:
                self.memory.write(address, data)
        decided[offset:end] = b"\1" * size

    def _value(self, source: Hashable, place: Hashable, scalar: Scalar, role: str, facts: Parameter | None) -> Value:
        """The values from one source, such as a load, share a style; each place has its own dice."""
        style, dice = self._gene(("style", source)) % 100, self._gene(place)
        if role == "callee":
            return self.maker.sandbox.address_of(CALLBACK)
        if role == "address" or (role == "either" and style % 2):
            return self._pointer(dice, facts)
        roll, dice = dice % 100, dice // 100
        wild, quoted = (0, 8) if style < 50 else (15, 45) if style < 72 else (90, 95) if style < 90 else (0, 85)
        if scalar.kind == "f":
            number = self._float(roll < wild // 2, roll < quoted // 2, dice)
            return {32: floats.single, 64: float, 128: floats.QUAD.encode}[scalar.bits](number)
        if roll < wild:
            half = 1 << (scalar.bits - 1)
            edges = (
                -1,
                -2,
                half,
                half - 1,
                half + 1,
                127,
                128,
                255,
                256,
                32767,
                65535,
                1 << 31,
                1 << 32,
                -(dice >> 8 & 63),
            )
            spread = dice * 0x9E3779B97F4A7C15F39CC0605CEDC835 >> 64
            return scalar.from_bits(edges[dice // 2 % len(edges)] if dice % 2 else spread)
        if roll < quoted:
            return scalar.from_bits(
                self.maker.integers[dice // 5 % len(self.maker.integers)] + (0, 0, 0, 1, -1)[dice % 5]
            )
        return scalar.from_bits(dice % (self.scale + 1))

    def _float(self, special: bool, quoted: bool, dice: int) -> float:
        if special or quoted:
            numbers = _SPECIAL_FLOATS if special else self.maker.floats
            return numbers[dice % len(numbers)]
        return (dice % (1 << 53) / (1 << 52) - 1) * self.scale if dice >> 60 & 7 else float(dice % 9 - 4)

    def _pointer(self, dice: int, facts: Parameter | None) -> int:
        """With no facts it is one in memory, where an overlap is likely to make an endless list."""
        overlap, facts = (self.overlap, facts) if facts else (self.overlap // 6, Parameter())
        promised, is_private = max(facts.dereferenceable, facts.byval), facts.noalias or facts.byval
        if (dice % 100 < self.nulls and not (facts.nonnull or promised)) or len(self.needed) > _MOST_OBJECTS:
            return 0
        dice //= 100
        if self.pointers and dice % 100 < overlap and not is_private:
            unit = max(facts.align, (8, 8, 8, 4, 4, 1)[(dice >> 8) % 6])
            distance = (0, 0, 1, 1, 2, 3, -1, -2, self.scale, (dice >> 32) % (self.scale + 1))[(dice >> 16) % 10]
            other = self.pointers[(dice >> 24) % len(self.pointers)]
            address = max(other + unit * distance, other & ~OFFSET)
            address += -address % max(facts.align, 1)
            if (address & OFFSET) + promised > len(self.image[address >> OFFSET_BITS]):
                address = self._new_object(promised, False)
        else:
            address = self._new_object(promised, self.maker.roomy or (dice >> 8) % 4 == 0)
        key = address >> OFFSET_BITS
        self.needed[key] = max(self.needed[key], (address & OFFSET) + promised)
        self.private.add(key) if is_private else self.pointers.append(address)
        return address

    def _new_object(self, promised: int, with_room_below: bool) -> int:
        key, offset = object_key(Area.INPUT, len(self.needed)), _MIDDLE if with_room_below else 0
        self.image[key] = _background(max(_OBJECT_BYTES, offset + promised))
        self.memory.objects[key] = bytes(self.image[key])
        self.decided[key], self.needed[key] = bytearray(len(self.image[key])), 0
        return (key << OFFSET_BITS) + offset
