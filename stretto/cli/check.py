"""Look for an input on which AFTER behaves differently from BEFORE, where BEFORE is defined.

The exit status is 0 if none is found, 1 if one is, and 3 if some function could not be judged.
"""

import shlex

from xdsl.dialects.builtin import ModuleOp

from stretto.checks.equivalence import Verdict, check_equivalence
from stretto.checks.ssa import check_ssa
from stretto.cli.inputs import Parser, add_input_options, blaming, load_input
from stretto.interpreters.run import without_upstream


def main(argv: list[str]) -> int:
    parser = Parser("check", __doc__)
    parser.add_argument("before", metavar="BEFORE", help=".c, .ll, .bc or .mlir at any level")
    parser.add_argument("after", metavar="AFTER")
    parser.add_argument("--function", metavar="NAME", action="append", default=[], help="check only this one")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="try other inputs")
    add_input_options(parser)
    options = parser.parse_args(argv)
    modules: list[ModuleOp] = []
    for path in (options.before, options.after):
        with blaming(path):
            module = load_input(path, options)
            check_ssa(module)
            modules.append(without_upstream(module))
    with blaming(options.before):
        report = check_equivalence(modules[0], modules[1], functions=options.function, seed=options.seed)
    print(report)
    if report.verdict is Verdict.DIFFERENT:
        print(f"repeat: stretto check {shlex.join(argv)}")
    return report.verdict
