"""Random flow graphs full of what superblock formation looks for: flags, repeated tests, rare calls, loops."""

import random

from stretto.frontend.mlir import read_mlir

PREDICATES = ("eq", "ne", "eq", "ne", "slt", "sge", "sgt", "ult", "ule", "ugt")
TYPES = "i32, i32, i32, i32"
SUPPORT = """
prim.global @cell linkage<align = 4> storage<size = 4>
prim.func @bump : (i32) -> () {
^entry(%by: i32):
  %at = prim.address @cell
  %old = prim.load %at access<align = 4> : i32
  %new = prim.add %old, %by : i32
  prim.store %at, %new access<align = 4> : i32
  cfg.return
}
"""


class _Writer:
    """Every block takes three variables and the fuel that ends all cycles; `cfg-simplify` makes real SSA of that."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lines = []
        self.count = self.rng.randint(3, 14)

    def value(self, text):
        self.lines.append(f"%t{len(self.lines)} = prim.{text}")
        return f"%t{len(self.lines) - 1}"

    def constant(self):
        return self.value(f"constant {self.rng.randint(-1, 3)} : i32")

    def test(self, variables):
        rng = self.rng
        if rng.random() < 0.12:
            return "%invariant"
        if rng.random() < 0.15:
            return self.value(f"{rng.choice(('and', 'or'))} {self.test(variables)}, {self.test(variables)} : i1")
        right = rng.choice(variables) if rng.random() < 0.25 else self.constant()
        return self.value(f"icmp {rng.choice(PREDICATES)} {rng.choice(variables)}, {right} : i32")

    def statement(self, variables):
        rng, choice = self.rng, self.rng.random()
        at, source = rng.randrange(3), rng.choice(variables)
        if choice < 0.25:
            variables[at] = self.constant()
        elif choice < 0.5:
            variables[at] = self.value(f"add nsw {source}, {self.constant()} : i32")
        elif choice < 0.6:
            variables[at] = self.value(f"xor {source}, {rng.choice(variables)} : i32")
        elif choice < 0.68:
            variables[at] = self.value(f"zext {self.test(variables)} : i1 -> i32")
        elif choice < 0.83:
            variables[at] = self.value("load %cell access<align = 4> : i32")
        elif choice < 0.9:
            self.lines.append(f"prim.store %cell, {source} access<align = 4> : i32")
        else:
            self.lines.append(f"prim.call @bump({source}) : (i32) -> ()")

    def block(self, number):
        rng = self.rng
        variables, fuel = [f"%v{number}x{at}" for at in range(3)], f"%fuel{number}"
        self.lines.append(f"^b{number}({', '.join(f'{name}: i32' for name in (*variables, fuel))}):")
        for _ in range(rng.randint(0, 3)):
            self.statement(variables)

        def edge(target):
            return f"^b{target}({', '.join((*variables, fuel))} : {TYPES})"

        def later():
            return edge(min(number + rng.choice((1, 1, 2, 3, 5)), self.count))

        choice = rng.random()
        if number == self.count:
            self.lines.append(f"cfg.return({', '.join(variables)}, {self.value('load %cell : i32')} : {TYPES})")
        elif choice < 0.3:
            fuel = self.value(f"add nsw {fuel}, %one : i32")
            again = self.value(f"icmp slt {fuel}, %limit : i32")
            self.lines.append(f"cfg.cond_br {again}, {edge(rng.randint(0, number))}, {edge(number + 1)}")
        elif choice < 0.4:
            cases = rng.sample(range(-1, 6), rng.choice((2, 6)))
            edges = ", ".join((edge(number + 1), *(later() for _ in cases)))
            self.lines.append(f"cfg.switch {cases} {rng.choice(variables)} : i32, {edges}")
        elif choice < 0.55:
            self.lines.append(f"cfg.br {later()}")
        else:
            edges = ", ".join(rng.sample((edge(number + 1), later()), 2))
            self.lines.append(f"cfg.cond_br {self.test(variables)}, {edges}")


def random_module(seed):
    writer = _Writer(seed)
    for number in range(writer.count + 1):
        writer.block(number)
    body = "\n".join(writer.lines)
    text = f"""{SUPPORT}
    prim.func @f : (i32, i32, i32) -> ({TYPES}) {{
    ^entry(%a: i32, %b: i32, %c: i32):
      %cell = prim.address @cell
      %zero = prim.constant 0 : i32
      %one = prim.constant 1 : i32
      %limit = prim.constant 9 : i32
      %invariant = prim.icmp slt %a, %b : i32
      cfg.br ^b0(%a, %b, %c, %zero : {TYPES})
      {body}
    }}"""
    return read_mlir(text.encode(), f"seed{seed}.mlir")
