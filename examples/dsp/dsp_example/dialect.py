"""The `dsp` dialect. Stretto knows its op only by the traits."""

from xdsl.dialects.builtin import i64
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.traits import Pure

from stretto.api import Meaning, SelectsTo, define_instruction

# `.insn` lets an assembler encode an instruction that it has never heard of.
MacInstruction = define_instruction("dsp.mac_x", ".insn r4 CUSTOM_0, 0, 0,", "xxx>x", "a + b * c")


@irdl_op_definition
class MacOp(IRDLOperation):
    """`total + left * right`, wrapping."""

    name = "dsp.mac"

    total = operand_def(i64)
    left = operand_def(i64)
    right = operand_def(i64)
    result = result_def(i64)

    assembly_format = "$total `,` $left `,` $right attr-dict"
    traits = traits_def(Pure(), Meaning(lambda op, total, left, right: total + left * right), SelectsTo(MacInstruction))


Dsp = Dialect("dsp", [MacOp, MacInstruction])
