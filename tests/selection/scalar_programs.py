"""Random LLVM functions of three i64 arguments, over integers of every kind of width and over floats."""

import random

WIDTHS = (1, 2, 7, 8, 8, 16, 16, 24, 31, 32, 32, 32, 32, 33, 48, 63, 64, 64, 64, 65, 72, 128, 128, 200)
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = ("oeq", "one", "olt", "ole", "ogt", "oge", "ord", "ueq", "une", "ult", "ule", "ugt", "uge", "uno")


def awkward_number(rng, bits):
    """Mostly near a power of two, where extensions, carries and immediates go wrong."""
    kind = rng.random()
    if kind < 0.25:
        return rng.getrandbits(bits)
    power = rng.choice([0, 1, 7, 8, 11, 12, 15, 16, 31, 32, 63, 64, bits - 1, rng.randrange(bits)])
    number = rng.choice([1, -1]) * ((1 << power) + rng.choice([-1, -1, 0, 0, 1]))
    return (number << rng.randrange(bits) if kind < 0.35 else number) % (1 << bits)


class Function:
    def __init__(self, rng, name):
        self.rng, self.name = rng, name
        self.lines, self.count = [], 0
        self.widths = [rng.choice(WIDTHS) for _ in range(2)]
        self.values = [(64, "%a"), (64, "%b"), (64, "%c")]
        self.declarations = {"declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)"}

    def fresh(self):
        self.count += 1
        return f"v{self.count}"

    def emit(self, text):
        name = f"%{self.fresh()}"
        self.lines.append(f"  {name} = {text}")
        return name

    def resize(self, value, old, new):
        if old == new:
            return value
        cast = "trunc" if new < old else self.rng.choice(["sext", "zext"])
        return self.emit(f"{cast} i{old} {value} to i{new}")

    def value(self, bits):
        old, value = self.rng.choice(self.values[-4:] if self.rng.random() < 0.6 else self.values)
        return self.resize(value, old, bits)

    def operand(self, bits):
        return str(awkward_number(self.rng, bits)) if self.rng.random() < 0.35 else self.value(bits)

    def intrinsic(self, name, kind, *arguments):
        kinds = ", ".join(argument.split()[0] for argument in arguments)
        suffix = {"float": "f32", "double": "f64"}.get(kind, kind)
        self.declarations.add(f"declare {kind} @llvm.{name}.{suffix}({kinds})")
        return self.emit(f"call {kind} @llvm.{name}.{suffix}({', '.join(arguments)})")

    def condition(self):
        bits = self.rng.choice(self.widths)
        if self.rng.random() < 0.2:
            bit = self.emit(f"and i{bits} {self.value(bits)}, {1 << self.rng.randrange(bits)}")
            return self.emit(f"icmp {self.rng.choice(['eq', 'ne'])} i{bits} {bit}, 0")
        return self.emit(f"icmp {self.rng.choice(PREDICATES)} i{bits} {self.value(bits)}, {self.operand(bits)}")

    def arithmetic(self, bits):
        name = self.rng.choice(["add", "sub", "mul", "and", "or", "xor"])
        flag = self.rng.choice(["nsw", "nuw", *[""] * 8]) if name in ("add", "sub", "mul") else ""
        return self.emit(f"{name} {flag} i{bits} {self.value(bits)}, {self.operand(bits)}")

    def shift(self, bits):
        value = self.value(bits)
        for _ in range(self.rng.randint(1, 3)):
            amount = self.rng.choice([self.rng.randrange(bits), bits // 2, bits - 1])
            if self.rng.random() < 0.3:
                amount = self.emit(f"and i{bits} {self.value(bits)}, {(1 << bits.bit_length() - 1) - 1}")
            value = self.emit(f"{self.rng.choice(['shl', 'lshr', 'ashr'])} i{bits} {value}, {amount}")
            if self.rng.random() < 0.3:
                value = self.emit(f"and i{bits} {value}, {awkward_number(self.rng, bits)}")
        return value

    def division(self, bits):
        divisor = self.emit(f"or i{bits} {self.operand(bits)}, 1")
        return self.emit(f"{self.rng.choice(['sdiv', 'udiv', 'srem', 'urem'])} i{bits} {self.value(bits)}, {divisor}")

    def bit_trick(self, bits):
        kind = f"i{bits}"
        x, y, z = (f"{kind} {value}" for value in (self.value(bits), self.operand(bits), self.operand(bits)))
        choices = [
            *((name, x, "i1 false") for name in ("ctlz", "cttz", "abs")),
            *((name, x) for name in ("ctpop", "bitreverse", *["bswap"] * (bits % 16 == 0))),
            *((name, x, y) for name in ("smin", "smax", "umin", "umax")),
            *((name, x, low, z) for name in ("fshl", "fshr") for low in (x, y)),
        ]
        name, *arguments = self.rng.choice(choices)
        return self.intrinsic(name, kind, *arguments)

    def hashing(self, bits):
        """Two rotations of one value, and a bitwise choice between them."""
        kind, x, mask = f"i{bits}", self.value(bits), self.value(bits)
        a, b = (
            self.intrinsic(name, kind, f"{kind} {x}", f"{kind} {x}", f"{kind} {awkward_number(self.rng, bits)}")
            for name in self.rng.choices(["fshl", "fshr"], k=2)
        )
        a, b = self.emit(f"and {kind} {a}, {mask}"), self.emit(f"and {kind} {self.emit(f'xor {kind} {mask}, -1')}, {b}")
        return self.emit(f"{self.rng.choice(['or', 'xor', 'add'])} {kind} {a}, {b}")

    def selection(self, bits):
        kept = self.rng.choice([self.operand(bits), self.value(bits), 0, -1])
        update = f"{self.rng.choice(['add', 'sub', 'xor', 'or'])} i{bits} {kept}, {self.operand(bits)}"
        sides = self.rng.sample([kept, self.emit(update) if self.rng.random() < 0.3 else self.operand(bits)], 2)
        return self.emit(f"select i1 {self.condition()}, i{bits} {sides[0]}, i{bits} {sides[1]}")

    def comparison(self, bits):
        return self.resize(self.condition(), 1, bits)

    def through_memory(self, bits):
        stored = -(-bits // 8) * 8
        self.lines.append("  call void @llvm.memset.p0.i64(ptr align 8 @memory, i8 -91, i64 48, i1 false)")
        self.lines.append(f"  store i{stored} {self.operand(stored)}, {self.place()}")
        return self.resize(self.emit(f"load i{stored}, {self.place()}"), stored, bits)

    def place(self):
        align = self.rng.choice([1, 2, 4, 8, 8, 8])
        return f"ptr getelementptr (i8, ptr @memory, i64 {align * self.rng.randrange(3)}), align {align}"

    def floating(self, bits):
        rng, kind, width = self.rng, self.rng.choice(["float", "double"]), min(bits, 64)
        x, y, z = (self.emit(f"{rng.choice('su')}itofp i{width} {self.value(width)} to {kind}") for _ in range(3))
        x = self.emit(f"fdiv {kind} {x}, {rng.choice([y, '-4.0', '1234.5'])}")
        x, y, z = (self.emit(f"fneg {kind} {value}") if rng.random() < 0.4 else value for value in (x, y, z))
        z = self.emit(f"fmul {kind} {y}, {z}") if rng.random() < 0.5 else z
        name = rng.choice(["fadd", "fsub", "fma", "floor", "ceil", "trunc", "round", "roundeven", "select"])
        test = self.emit(f"fcmp {rng.choice(FLOAT_PREDICATES)} {kind} {x}, {y}")
        if name in ("fadd", "fsub"):
            result = self.emit(f"{name} {kind} {', '.join(rng.sample([x, z], 2))}")
        elif name == "select":
            result = self.emit(f"select i1 {test}, {kind} {x}, {kind} {z}")
        else:
            result = self.intrinsic(name, kind, *(f"{kind} {v}" for v in ((x, y, z) if name == "fma" else (x,))))
        number = self.emit(f"fcmp ord {kind} {result}, 0.0")  # the bits of a NaN are not defined
        size = 32 if kind == "float" else 64
        pattern = self.resize(self.emit(f"bitcast {kind} {result} to i{size}"), size, bits)
        return self.emit(f"select i1 {number}, i{bits} {pattern}, i{bits} {self.resize(test, 1, bits)}")

    def branches(self, bits):
        """A switch or a two-way branch, whose sides meet in a phi."""
        rng, width = self.rng, self.rng.choice(self.widths)
        sides, join = [self.fresh() for _ in range(rng.choice([2, 2, 3, 6]))], self.fresh()
        if len(sides) == 2 and rng.random() < 0.7:
            self.lines.append(f"  br i1 {self.condition()}, label %{sides[0]}, label %{sides[1]}")
        else:
            start, spread = rng.choice([0, 1, -3, awkward_number(rng, width)]), rng.choice([8, 16, 60, 1000])
            cases = sorted({(start + rng.randrange(spread)) % (1 << width) for _ in range(rng.randint(1, 14))})
            table = " ".join(f"i{width} {case}, label %{rng.choice(sides)}" for case in cases)
            near = self.emit(f"and i{width} {self.value(width)}, {rng.choice([15, 63, -1]) % (1 << width)}")
            index = self.emit(f"add i{width} {near}, {rng.choice([0, start - 1]) % (1 << width)}")
            self.lines.append(f"  switch i{width} {index}, label %{sides[0]} [{table}]")
        incoming = []
        for side in sides:
            self.lines.append(f"{side}:")
            incoming.append(f"[{self.operand(bits)}, %{side}]")
            self.lines.append(f"  br label %{join}")
        self.lines.append(f"{join}:")
        return self.emit(f"phi i{bits} {', '.join(incoming)}")

    def text(self):
        steps = [self.arithmetic] * 4 + [self.shift] * 3 + [self.selection, self.bit_trick] * 2
        steps += [self.hashing, self.division, self.comparison, self.through_memory, self.floating, self.branches]
        for _ in range(self.rng.randint(2, 5)):
            bits = self.rng.choice(self.widths)
            self.values.append((bits, self.rng.choice(steps)(bits)))
        total = "0"
        for bits, value in self.values[-2:]:
            for shift in range(0, bits, 64):
                word = self.resize(self.emit(f"lshr i{bits} {value}, {shift}") if shift else value, bits, 64)
                total = self.emit(f"add i64 {total}, {word}")
        body = "\n".join(self.lines)
        return f"define i64 @{self.name}(i64 %a, i64 %b, i64 %c) {{\nentry:\n{body}\n  ret i64 {total}\n}}\n"


def random_module(seed, count):
    """The text of a module, and that of each of its functions by name."""
    rng = random.Random(seed)
    functions = [Function(rng, f"f{number}") for number in range(count)]
    texts = {function.name: function.text() for function in functions}
    declarations = sorted({line for function in functions for line in function.declarations})
    return "\n".join(["@memory = global [64 x i8] zeroinitializer, align 8", *declarations, *texts.values()]), texts
