"""Random signatures, with the caller from one compiler and the callee from another."""

import functools
import random
import shutil
import subprocess

import pytest

from tests.emulator import Board, clang_assembly, stretto_assembly

SCALARS = ("char", "signed char", "short", "unsigned short", "int", "unsigned", "long", "_Bool", "float", "double")
WIDE = ("__int128", "long double")
STRUCTS = {
    "ff": ("float", "float"),
    "dd": ("double", "double"),
    "id": ("int", "double"),
    "fc": ("float", "signed char"),
    "ll": ("long", "long"),
    "sss": ("short", "short", "short"),
    "fff": ("float", "float", "float"),
    "big": ("long", "double", "long"),
    "w": ("__int128",),
}
PROMOTED = ("int", "unsigned", "long", "double", *WIDE, *STRUCTS)
COUNT = 18

HEADER = """
#include <stdarg.h>
typedef unsigned long Hash;
extern Hash seen;
extern volatile long source;
static inline Hash quad_bits(long double x) { Hash w[2]; __builtin_memcpy(w, &x, 16); return w[0] * 3 + w[1]; }
""" + "".join(
    f"typedef struct {{ {' '.join(f'{kind} m{at};' for at, kind in enumerate(members))} }} {name};\n"
    for name, members in STRUCTS.items()
)


def value(rng, kind):
    if kind in STRUCTS:
        return f"({kind}){{{', '.join(value(rng, member) for member in STRUCTS[kind])}}}"
    if kind == "long double":
        return f"{rng.random()}L"
    return (
        f"({kind})((__int128)source * {rng.getrandbits(63)})"
        if kind == "__int128"
        else f"({kind})(source * {rng.randint(-99999, 99999)})"
    )


def absorb(name, kind):
    """A statement that mixes a value into `seen`. Narrow values are widened, which trusts their extension."""
    if kind in STRUCTS:
        return "".join(absorb(f"{name}.m{at}", member) for at, member in enumerate(STRUCTS[kind]))
    bits = {"long double": f"quad_bits({name})", "__int128": f"(Hash)({name} ^ {name} >> 64)"}.get(
        kind, f"(long){name}"
    )
    return f"seen = seen * 31 + {bits};"


@functools.cache
def sources():
    rng = random.Random(1)
    caller, callee = HEADER, HEADER + "Hash seen; volatile long source = 0x12345679;\n"
    for number in range(COUNT):
        pool = rng.choice([SCALARS, ("float", "double", "dd", "id", "ff"), (*SCALARS, *WIDE * 3, *STRUCTS)])
        named = [*rng.choices(pool, k=rng.randint(0, 20 if number % 3 else 8)), "long"]
        unnamed = [] if number % 3 else rng.choices(PROMOTED, k=8)
        result = rng.choice([*SCALARS, *WIDE, *STRUCTS])
        parameters = ", ".join([*(f"{kind} a{at}" for at, kind in enumerate(named)), *["..."] * bool(unnamed)])
        body = "".join(absorb(f"a{at}", kind) for at, kind in enumerate(named))
        if unnamed:
            body += f"va_list list; va_start(list, a{len(named) - 1});"
            body += "".join(f"{{ {kind} v = va_arg(list, {kind}); {absorb('v', kind)} }}" for kind in unnamed)
        callee += f"{result} f{number}({parameters}) {{ {body} return {value(rng, result)}; }}\n"
        arguments = ", ".join(value(rng, kind) for kind in named + unnamed)
        caller += f"{result} f{number}({parameters});\n"
        caller += f"Hash call{number}(void) {{ seen = 0; {result} r = f{number}({arguments});"
        caller += f"{absorb('r', result)} return seen; }}\n"
    return caller, callee


def gcc_assembly(text):
    command = ["riscv64-linux-gnu-gcc", "-O2", "-fno-pie", "-mcmodel=medany", "-S", "-xc", "-", "-o", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


@functools.cache
def built_by(compiler):
    return [compiler(text) for text in sources()]


def hashes(caller, callee):
    board = Board(built_by(caller)[0], built_by(callee)[1])
    return [board.call(f"call{number}") for number in range(COUNT)]


needs_gcc = pytest.mark.skipif(not shutil.which("riscv64-linux-gnu-gcc"), reason="needs gcc for riscv64")


@pytest.mark.parametrize("peer", [clang_assembly, pytest.param(gcc_assembly, marks=needs_gcc)])
def test_calls_in_both_directions(peer):
    expected = hashes(peer, peer)
    assert hashes(stretto_assembly, peer) == expected
    assert hashes(peer, stretto_assembly) == expected
