"""Writes random loop-heavy C functions: nests, early exits, aliasing, narrow counters and irreducible cycles.

Any `random.Random` drives it, so hypothesis can, and shrink what it finds. A program need not be
defined for every input, since the checker sets aside the inputs for which it is not.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from random import Random

INTEGERS = ("int", "unsigned", "long", "unsigned long", "short", "unsigned short", "signed char", "unsigned char")
COUNTERS = ("int", "int", "int", "long", "long", "unsigned", "unsigned long", "unsigned char", "short", "signed char")
CONSTANTS = (1, 2, 3, 4, 5, 7, 8, 10, 31, 100, 255, 2047, 2048, 65537, -1, -3, 0x7FFFFFFF, 0x9E3779B9, 1 << 40)
COMPARISONS = ("<", ">", "==", "!=", "<=", ">=")
PRELUDE = """struct node { struct node *next; int key; long value; };
long outside(long);
extern void fail(void) __attribute__((noreturn));
int table[32]; long total; volatile int port;
__attribute__((noinline)) static long inside(long v) { total += v & 7; return v >> 1; }
"""


@dataclass(frozen=True)
class Statement:
    head: str
    body: tuple["Statement", ...] = ()
    tail: str = ""
    removable: bool = True

    def lines(self) -> Iterator[str]:
        yield self.head
        yield from (f"    {line}" for each in self.body for line in each.lines())
        if self.tail:
            yield self.tail

    def simpler(self) -> Iterator["Statement"]:
        """With one statement taken out, or replaced by its body."""
        for at, each in enumerate(self.body):
            options = [(), each.body] if each.removable and each.body else [()] if each.removable else []
            for option in options:
                yield replace(self, body=(*self.body[:at], *option, *self.body[at + 1 :]))
        for at, each in enumerate(self.body):
            for smaller in each.simpler():
                yield replace(self, body=(*self.body[:at], smaller, *self.body[at + 1 :]))

    def source(self) -> str:
        return PRELUDE + "\n".join(self.lines()) + "\n"


@dataclass
class _Writer:
    random: Random
    arrays: dict[str, str] = field(default_factory=dict)
    scalars: dict[str, str] = field(default_factory=dict)
    counters: list[str] = field(default_factory=list)
    mess: float = 0
    """The chance of anything that spoils a loop for the loop passes."""
    names: int = 0
    budget: int = 0

    def chance(self, share: float) -> bool:
        return self.random.random() > 1 - share

    def pick(self, *options):
        return self.random.choice(options)

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def function(self) -> Statement:
        self.mess, self.budget = self.pick(0, 0, 0.1, 0.25, 0.5), self.pick(4, 6, 9, 14)
        common = self.pick("int", "double", "long", "float", *INTEGERS)
        self.arrays = {name: self.pick("double", *INTEGERS) if self.chance(0.3) else common for name in "abc"}
        kinds = ("unsigned", "unsigned long", common, common, "long", *INTEGERS)
        self.scalars = {f"x{n}": self.pick(*kinds) for n in range(self.pick(2, 3, 3, 4, 6, 30))}
        restrict = self.pick(0, 0, 0.5, 1)
        parameters = [f"{kind} *{'restrict ' * self.chance(restrict)}{name}" for name, kind in self.arrays.items()]
        parameters += [f"{self.pick(*COUNTERS[:7])} {name}" for name in "nm"] + ["long s", "struct node *list"]
        body = [
            Statement(f"{kind} {name} = s + {n};", removable=False)
            for n, (name, kind) in enumerate(self.scalars.items())
        ]
        body.append(Statement("unsigned local[8] = {1, 2, 3, s};", removable=False))
        if len(self.scalars) > 10:  # they all change in one loop, so that some are spilled
            updates = [Statement(f"{name} += {self.pick(*self.scalars)} + a[i];") for name in self.scalars]
            body.append(Statement("for (int i = 0; i < m; i++) {", (*updates, *self.block(1)), "}"))
        body.append(self.loop())
        while self.budget > 0:
            body.append(self.loop() if self.chance(0.6) else self.statement())
        body.append(
            Statement(
                "out:; unsigned long h = local[s & 7];" if self.chance(0.3) else "out:; unsigned long h = 0;",
                removable=False,
            )
        )
        for name, kind in self.scalars.items():
            body.append(
                Statement(
                    f"*({kind} *)list = {name}; list++;" if kind in ("float", "double") else f"h = h * 33 + {name};"
                )
            )
        return Statement(f"long f({', '.join(parameters)}) {{", (*body, Statement("return h;", removable=False)), "}")

    def block(self, most: int) -> tuple[Statement, ...]:
        return tuple(self.statement() for _ in range(self.random.randint(1, most if self.budget > 0 else 1)))

    def statement(self) -> Statement:
        self.budget -= 1
        if self.budget > 0 and len(self.counters) < 3 and self.chance(0.22):
            return self.loop()
        if self.budget > -3 and self.chance(0.08 + self.mess / 2):
            return self.choice()
        if self.chance(self.mess / 2):
            return Statement(self.disturbance())
        target = self.element() if self.chance(0.5) else self.pick(*self.scalars)
        if self.chance(0.15) and len(self.scalars) > 1:  # a value that is carried for more than one iteration
            return Statement(f"{target} = {self.pick(*self.scalars)};")
        return Statement(f"{target} {self.pick('=', '+=', '+=', '-=')} {self.value(self.pick(1, 1, 2, 3))};")

    def choice(self) -> Statement:
        if self.chance(0.2):
            cases = self.random.sample(range(-1, 9), self.pick(2, 4, 6))
            arms = [
                Statement(f"case {case}: {{", self.block(1), self.pick("} break;", "} break;", "}")) for case in cases
            ]
            return Statement(f"switch ({self.integer(1)} % 11) {{", tuple(arms), "}")
        taken = Statement(f"if ({self.condition()}) {{", self.block(2), "}")
        return Statement("{", (taken, Statement("else {", self.block(2), "}")), "}") if self.chance(0.4) else taken

    def disturbance(self) -> str:
        scalar, test = self.pick(*self.scalars), self.condition()
        exits = (f"if ({test}) break;", f"if ({test}) continue;") * 2 if self.counters else ()
        return self.pick(
            *exits,
            f"if ({test}) goto out;",
            f"if ({test}) return {self.integer(1)};",
            f"if (__builtin_expect({test}, 0)) {scalar} = inside({self.integer(1)});",
            f"if ({test}) {scalar} += outside({self.integer(0)});",
            f"if ({test} && m == 3) fail();",
            f"if (s) {scalar} += {self.integer(1)} {self.pick('/', '%')} s;",
            f"if (list) {scalar} += list->key;",
            f"port = {self.integer(0)};",
            f"{self.pick(*self.arrays)}++;",
        )

    def loop(self) -> Statement:
        self.budget -= 1
        counter = self.fresh("i")
        head, tail = self.odd_loop(counter) if self.chance(0.12 + self.mess / 2) else (self.counted(counter), "}")
        self.counters.append(counter)
        body = self.block(3)
        if len(self.counters) < 3 and self.budget > 0 and self.chance(0.2):
            body = (self.loop(), *body[:1])
        if "goto" in head:
            body = (*body, Statement(f"{counter}_middle:;", removable=False), *self.block(2))
        self.counters.pop()
        return Statement(head, body, tail)

    def counted(self, i: str) -> str:
        kind, step = self.pick(*COUNTERS), self.pick(1, 1, 1, 1, 1, 2, 3, 4)
        bound = self.pick("n", "n", "n", "m", "m", self.pick(2, 3, 4, 5, 8, 13, 16, 33), *self.counters[-1:])
        start = self.pick(0, 0, 0, 0, 1, 2, "m", *self.counters[-1:])
        pragma = f'_Pragma("unroll {self.pick(2, 3, 4)}") ' if self.chance(0.04) else ""
        return pragma + self.pick(
            *[f"for ({kind} {i} = {start}; {i} < {bound}; {i} += {step}) {{"] * 6,
            f"for ({kind} {i} = {start}; {i} <= {bound}; {i} += {step}) {{",
            f"for ({kind} {i} = 0; {i} != {bound}; {i}++) {{",
            f"for ({kind} {i} = {bound}; {i}-- > 0;) {{",
            f"for ({self.pick('int', 'long')} {i} = {bound}; {i} >= 0; {i} -= {step}) {{",
        )

    def odd_loop(self, i: str) -> tuple[str, str]:
        array, kind = self.pick(*self.arrays.items())
        scalar = self.pick(*self.scalars)
        return self.pick(
            (f"{{ int {i} = 0; do {{", f"}} while (++{i} < n); }}"),
            (f"for (long {i} = 0; {array}[{i}] && {i} < 40; {i}++) {{", "}"),
            (f"for (unsigned char {i} = 250 + (s & 3); {i} != (n & 15); {i}++) {{", "}"),
            (f"for (int {i} = 0; {i} < n; {i} += 1 + (s & 3)) {{", "}"),
            (f"for (unsigned {i} = n; {i}; {i} >>= 1) {{", "}"),
            (f"{{ int {i} = 0; for ({kind} *p = {array}, *e = p + n; p < e; p++, {i}++) {{ {scalar} += *p;", "}}"),
            (f"{{ int {i} = 0; for (struct node *p = list; p; p = p->next, {i}++) {{ p->value += p->key;", "}}"),
            (f"{{ int {i} = 0; if (s & 1) goto {i}_middle; for (; {i} < n; {i}++) {{", "}}"),
            (f"{{ int {i} = 0; for (; {i} < n; {i}++) {{", f"}} {scalar} += {i}; }}"),
        )

    def index(self) -> str:
        if not self.counters:
            return self.pick("0", "1", "n", "s & 7")
        i, j, small = self.counters[-1], self.pick(*self.counters), self.pick(1, 1, 2, 3, 8)
        if self.chance(0.05 + self.mess / 3):
            return self.pick(
                f"{self.integer(0)} & 15", f"(unsigned char)({i} + 250)", f"{i} * s", f"{i} / 2", f"{i} - 1"
            )
        return self.pick(
            *[i] * 5,
            j,
            j,
            f"{i} + {small}",
            f"{i} + {small}",
            f"{j} * m + {i}",
            f"{i} * 8 + {j}",
            f"2 * {i}",
            f"{i} + {j}",
            "0",
            "m",
        )

    def element(self) -> str:
        if self.chance(0.15):
            return self.pick(f"table[({self.index()}) & 31]", f"local[({self.index()}) & 7]", "total")
        return f"{self.pick(*self.arrays)}[{self.index()}]"

    def leaf(self) -> str:
        roll = self.random.random()
        if roll < 0.45:
            return self.element()
        return self.pick(*self.scalars) if roll < 0.72 else self.pick("s", "n", "3", *self.counters, *self.counters)

    def value(self, depth: int) -> str:
        """Of any arithmetic type."""
        if depth == 0:
            return self.leaf()
        if self.chance(0.35):
            return self.integer(depth)
        left, right = self.value(depth - 1), self.value(depth - 1)
        if self.chance(0.15):
            return self.pick(f"({left} < {right} ? {left} : {right})", f"({self.condition()} ? {left} : {right})")
        return f"({left} {self.pick('+', '+', '-', '*')} {right})"

    def integer(self, depth: int) -> str:
        if depth == 0:
            return f"({self.pick(*INTEGERS[:4], *INTEGERS)}){self.leaf()}"
        left, right, constant = self.integer(depth - 1), self.integer(depth - 1), self.pick(*CONSTANTS)
        return self.pick(
            f"({left} {self.pick('^', '&', '|', '+', '-')} {right})",
            f"({left} {self.pick('+', '&', '^', '/', '%')} {constant})",
            f"((unsigned{self.pick('', ' long')}){left} * {constant} + {right})",
            f"({left} >> {self.pick(1, 3, 8, 31, f'({right} & 15)')})",
            f"((unsigned){left} << {self.pick(1, 2, 5, 24, f'({right} & 31)')})",
            f"({self.pick('n', *self.counters, *self.counters)} * {self.pick(3, 5, 12, 'm')} - {self.pick(2, 's')})",
            f"({self.pick(*INTEGERS)})({left} + {right})",
        )

    def condition(self) -> str:
        test = self.pick(
            f"{self.leaf()} {self.pick(*COMPARISONS)} {self.pick(self.leaf(), 0, 2, 5)}",
            f"({self.integer(0)} & {self.pick(1, 3, 4)}) {self.pick('==', '!=')} 0",
            f"{self.pick('s', *self.counters)} {self.pick(*COMPARISONS)} {self.pick('m', 0, 3)}",
        )
        return f"({test} {self.pick('&&', '||')} {self.condition()})" if self.chance(0.15) else test


def loop_program(random: Random) -> Statement:
    """A function `f`; its `source()` is a whole file."""
    return _Writer(random).function()
