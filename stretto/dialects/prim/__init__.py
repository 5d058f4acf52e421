"""The `prim` dialect: scalars, memory, calls and symbols, over builtin types and a pointer type.

Upstream `arith` cannot hold LLVM's flags and misstates some effects, so we convert at the boundary.
"""

from xdsl.ir import Dialect

from stretto.dialects.access import AccessAttr
from stretto.dialects.base import FlagsAttr, ops_in
from stretto.dialects.prim.arithmetic import *  # noqa: F403
from stretto.dialects.prim.memory import *  # noqa: F403
from stretto.dialects.symbols import SYMBOL_ATTRIBUTES
from stretto.dialects.symbols import AliasOp as AliasOp
from stretto.dialects.symbols import FuncOp as FuncOp
from stretto.dialects.symbols import GlobalOp as GlobalOp
from stretto.dialects.symbols import ModuleAsmOp as ModuleAsmOp
from stretto.dialects.target import TargetAttr
from stretto.dialects.types import PointerType

Prim = Dialect("prim", ops_in(globals(), "prim"), [PointerType, FlagsAttr, AccessAttr, TargetAttr, *SYMBOL_ATTRIBUTES])
