"""Translates between `-march` strings and the extensions that Stretto can use."""

import re
from collections.abc import Iterable

from stretto.errors import StrettoError
from stretto.machines.model import EXTENSIONS

_PROFILES = {"rva20u64": "rv64gc", "rva22u64": "rv64gcb", "rva23u64": "rv64gcb_zicond", "rvb23u64": "rv64gcb_zicond"}
_SHORTHANDS = {"g": ("i", "m", "a", "f", "d"), "b": ("zba", "zbb", "zbs")}
_VERSION = re.compile(r"\d+p\d+$")


def march_of(extensions: Iterable[str]) -> str:
    return "_".join(["rv64gc", *sorted(extensions, key=lambda name: (not name.startswith("zi"), name))])


def extensions_in(march: str) -> tuple[str, ...]:
    """Those beyond RV64GC that we have instructions for. A core may have others; we just do not use them."""
    first, *rest = march.split("_")
    base, *rest = [*_PROFILES.get(first, first).split("_"), *rest]
    letters, long_name = re.fullmatch(r"([^zsx]*)(.*)", base.removeprefix("rv64")).groups()  # pyright: ignore[reportOptionalMemberAccess]
    named = [*re.sub(r"\d+p\d+", "", letters), *(_VERSION.sub("", name) for name in (long_name, *rest))]
    present = {each for name in named for each in _SHORTHANDS.get(name, (name,))}
    if not base.startswith("rv64") or not present >= set("imafdc"):
        raise StrettoError(f"unsupported flag '-march={march}': the code needs at least rv64gc")
    return tuple(extension for extension in EXTENSIONS if extension in present)
