"""`stretto-optimize` keeps the meaning of random loop nests over memrefs, whose pointers it must turn into indices."""

import random

import pytest
from xdsl.context import Context

from stretto.checks.equivalence import Verdict, check_equivalence
from stretto.frontend.mlir import print_module, read_mlir
from stretto.whole_passes import Optimize


class Nest:
    """Every counter is below 12, so every subscript is in range."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.kind = self.chance.choice(("i8", "i32", "i64", "index", "f64"))
        shapes = ("64x", "24x24x", "24x25x", "64x")
        self.memrefs = {f"%m{n}": f"memref<{shape}{self.kind}>" for n, shape in enumerate(shapes)}
        self.lines = [f"%c{n} = arith.constant {n} : index" for n in range(13)]
        self.lines.append("%n = arith.remui %given, %c12 : index")
        result = self.block(["%c1", "%n"], "%start", 0)
        parameters = ", ".join(f"{name}: {kind}" for name, kind in self.memrefs.items())
        head = f"func.func @f({parameters}, %given: index, %start: {self.kind}) -> {self.kind} {{"
        self.text = "\n".join([head, *self.lines, f"return {result} : {self.kind} }}"])

    def value(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def place(self, counters):
        name, kind = self.chance.choice(list(self.memrefs.items()))
        if kind.count("x") == 1 + self.kind.count("x") and self.chance.random() < 0.2:
            name = self.value(f"arith.select {self.condition(counters)}, %m0, %m3 : {kind}")
        subscripts = [
            self.value(f"arith.addi {self.chance.choice(counters[-2:])}, {self.chance.choice(counters)} : index")
            for _ in range(kind.count("x") - self.kind.count("x"))
        ]
        return f"{name}[{', '.join(subscripts)}] : {kind}"

    def condition(self, counters):
        return self.value(f"arith.cmpi ult, {self.chance.choice(counters)}, %c{self.chance.randrange(12)} : index")

    def block(self, counters, total, depth):
        for _ in range(self.chance.randint(1, 3)):
            choice = self.chance.choice(
                ("for",) if depth == 0 else ("load", "load", "store", "for", "if")[: 7 - 2 * depth]
            )
            if choice == "load":
                loaded = self.value(f"memref.load {self.place(counters)}")
                total = self.value(f"arith.{'addf' if self.kind == 'f64' else 'addi'} {total}, {loaded} : {self.kind}")
            elif choice == "store":
                self.lines.append(f"memref.store {total}, {self.place(counters)}")
            elif choice == "for":
                counter, carried = f"%i{len(self.lines)}", f"%t{len(self.lines)}"
                bounds = f"%c{self.chance.randrange(2)} to {self.chance.choice(('%c11', '%n', counters[-1]))}"
                step = f"step %c{self.chance.choice((1, 1, 2))}"
                total = self.value(
                    f"scf.for {counter} = {bounds} {step} iter_args({carried} = {total}) -> ({self.kind}) {{"
                )
                self.close(self.block([*counters, counter], carried, depth + 1), "}")
            else:
                before, total = total, self.value(f"scf.if {self.condition(counters)} -> ({self.kind}) {{")
                self.close(self.block(counters, before, depth + 1), "} else {")
                self.close(self.block(counters, before, depth + 1), "}")
        return total

    def close(self, result, ending):
        self.lines.append(f"scf.yield {result} : {self.kind} {ending}")


@pytest.mark.parametrize("seed", range(4, 9))
def test_a_random_nest_keeps_its_meaning(seed):
    source = read_mlir(Nest(seed).text.encode(), "nest.mlir")
    optimised = source.clone()
    Optimize(level=3).apply(Context(), optimised)
    text = print_module(optimised)
    assert "prim." not in text
    report = check_equivalence(source, read_mlir(text.encode(), "optimised.mlir"))
    assert report.verdict is Verdict.NO_DIFFERENCE_FOUND, str(report)
