"""Stretto: a loop optimiser and back end for in-order RISC-V cores.

The names of `stretto.api` are here too. They load on first use, since every `xdsl-opt` run imports this package.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stretto.api import *  # noqa: F403
else:

    def __getattr__(name):
        # `from stretto import cli` asks here before it imports the submodule.
        if not name.startswith("_") and find_spec(f"{__name__}.{name}") is None:
            api = import_module(f"{__name__}.api")
            if name in api.__all__:
                return getattr(api, name)
        if name == "api":
            return import_module(f"{__name__}.api")
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
