"""Makes Python and xDSL faster in a process that is Stretto's alone. As a library, Stretto changes neither."""

import atexit
import gc
from operator import attrgetter

from xdsl.ir import Block, Operation, Region, SSAValue, Use

_GETTERS = {
    SSAValue: ("type",),
    Use: ("operation", "index"),
    Operation: ("next_op", "prev_op"),
    Block: ("args", "first_op", "last_op", "next_block", "prev_block"),
    Region: ("first_block", "last_block"),
}


def tune_process() -> None:
    # The IR is millions of long-lived objects, which the collector would otherwise scan again and again.
    gc.set_threshold(2_000_000, 20, 20)
    atexit.register(gc.freeze)  # and once more at the end
    # xDSL writes identity and plain getters in Python. These mean the same, and run in C.
    for kind, names in _GETTERS.items():
        for special in ("__hash__", "__eq__"):
            setattr(kind, special, getattr(object, special))
        for name in names:
            setattr(kind, name, property(attrgetter(f"_{name}")))
