"""Random `mach` functions of a buffer, a count and a stride, whose accesses overlap in many ways."""

import random

from stretto.frontend.mlir import read_mlir
from stretto.interpreters.run import Program

BUFFER_BYTES = 1024
_HEAD = """
mach.func @f : (!prim.ptr, i64, i64) -> i64 convention<inputs = ["a0", "a1", "a2"], outputs = ["a0"]> {
^entry(%buffer: !mach.x, %count: !mach.x, %stride: !mach.x):
  %middle = mach.addi %buffer, 512
  %half = mach.fcvt.d.l %count
"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = [_HEAD]
        self.integers, self.floats, self.pointers = ["%count", "%stride"], ["%half"], ["%middle"]

    def define(self, pool, text):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = mach.{text}")
        pool.append(name)
        return name

    def recent(self, pool):
        return self.random.choice(pool[-4:] if self.random.random() < 0.7 else pool)

    def work(self, count, store_share):
        pick = self.random.choice
        for _ in range(count):
            x, y = self.recent(self.integers), self.recent(self.integers)
            a, b = self.recent(self.floats), self.recent(self.floats)
            address = f"{pick(self.pointers)}, {8 * self.random.randint(-3, 3)}"
            if self.random.random() < store_share:
                self.lines.append(f"mach.{pick(['sd', 'sw', 'sb'])} {x}, {address}")
                continue
            pool, text = pick(
                [
                    *[(self.integers, f"{pick(['ld', 'lw', 'lbu'])} {address}")] * 3,
                    *[(self.integers, f"{pick(['add', 'xor', 'sub', 'mulw'])} {x}, {y}")] * 2,
                    (self.floats, f"fcvt.d.w {x}"),
                    (self.floats, f"{pick(['fadd.d', 'fsub.d'])} {a}, {b}"),
                    (self.integers, f"fcvt.l.d {a}, rtz"),
                    (self.pointers, f"addi {pick(self.pointers)}, {pick([-8, 8])}"),
                ]
            )
            self.define(pool, text)

    def finish(self, values):
        total = values[0]
        for value in values[1:]:
            total = self.define([], f"add {self.define([], f'slli {total}, 1')}, {value}")
        self.lines.append(f"mach.ret({total}) : (!mach.x) -> ()")

    def module(self):
        return read_mlir("\n".join([*self.lines, "}"]).encode(), "generated.mlir")


def edge(target, integers, floats=()):
    kinds = ["!mach.x"] * len(integers) + ["!mach.f"] * len(floats)
    return f"^{target}({', '.join([*integers, *floats])} : {', '.join(kinds)})"


def random_loop(seed):
    """A loop of one block that runs `count` times, or a constant number of times."""
    code = Writer(seed)
    pick = code.random.choice
    trips = pick(["%count", "%count", code.define([], f"li {code.random.randint(1, 6)}")])
    other = code.define([], f"addi %middle, {pick([-16, -8, 0, 8, 16, 200])}")
    code.lines.append("mach.j " + edge("loop", [trips, "%middle", other, "%stride", "%count", "%stride"], ["%half"]))
    code.lines.append(
        "^loop(%n: !mach.x, %p: !mach.x, %q: !mach.x, %a: !mach.x, %b: !mach.x, %c: !mach.x, %f: !mach.f):"
    )
    code.integers += ["%n", "%a", "%b", "%c"]
    code.floats.append("%f")
    code.pointers = ["%p", "%q", *pick([[], [], ["%buffer2"]])]
    code.lines[1:1] = ["%buffer2 = mach.addi %buffer, 480"]
    step, stores = pick([8, 8, 16, -8]), pick([0, 0.1, 0.2])
    code.work(code.random.randint(2, 8), stores)
    p = code.define(code.pointers, f"addi %p, {step}")
    q = code.define(code.pointers, pick([f"addi %q, {step}", f"addi %q, {step}", "addi %q, 8", "add %q, %stride"]))
    n = code.define(code.integers, "addi %n, -1")
    code.work(code.random.randint(2, 8), stores)
    carried = [pick([code.recent(code.integers), "%a", "%b", "%c"]) for _ in range(3)]
    back = edge("loop", [n, p, q, *carried], [code.recent(code.floats)])
    out = edge("done", [code.recent(code.integers)])
    code.lines[1:1] = ["%zero = mach.li 0"]
    code.lines.append(pick([f"mach.bne {n}, %zero, {back}, {out}", f"mach.beq %zero, {n}, {out}, {back}"]))
    code.lines.append("^done(%last: !mach.x):")
    walked = code.define([], f"sub {pick(code.pointers)}, %buffer")
    code.finish(["%last", walked, pick(code.integers), code.define([], f"fmv.x.d {pick(code.floats)}")])
    return code.module()


def random_trace(seed):
    """A chain of blocks, each of which may leave by a side exit that reads some of its values."""
    code = Writer(seed)
    exits = []
    for number in range(4):
        code.work(code.random.randint(2, 9), 0.2)
        low = code.define([], f"andi {code.recent(code.integers)}, 3")
        exits.append([code.random.choice(code.integers), code.recent(code.integers)])
        out = edge(f"exit{number}", exits[-1][:1])
        code.lines += [f"mach.beq {low}, %count, {out}, ^on{number} flow<probabilities = [0.2, 0.8]>", f"^on{number}:"]
    code.work(4, 0.2)
    code.finish(code.integers[-3:])
    for number, (_, direct) in enumerate(exits):
        code.lines.append(f"^exit{number}(%passed{number}: !mach.x):")
        code.finish([f"%passed{number}", direct])
    return code.module()


def behaviour(module):
    """The result and the final buffer for short counts and for strides that make accesses collide."""
    program = Program(module)
    outcomes = []
    for count in range(1, 9):
        buffer = bytearray(random.Random(count).randbytes(BUFFER_BYTES))
        outcomes.append((program.call("f", [buffer, count, (0, 8, -8)[count % 3]]), buffer))
    return outcomes
