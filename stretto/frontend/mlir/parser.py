"""xDSL's parser, taught to note lines, to limit nesting, and to read more of what `mlir-opt` writes."""

import re
from bisect import bisect_right

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr, UnknownLoc
from xdsl.ir import Block, Operation
from xdsl.parser import Parser
from xdsl.utils.lexer import Token
from xdsl.utils.mlir_lexer import MLIRTokenKind

from stretto.frontend.limits import MAX_NESTING

# Spellings that xDSL cannot read, each with a word that betrays it and one that means the same.
_RESPELLINGS = (
    # In a subscript a dimension has the same value as a symbol.
    ("symbol(", r"(?<=[\[( ])symbol\((%[^)]+)\)(?=[^\"\n]*\] : memref)", r"\1"),
    # A location may be defined at the end of the file. The line in this file takes its place.
    ("#loc", r"(?m)^#loc\d* = loc\(.*| loc\([^()\n]*\)", ""),
    ("scf.", r"(scf\.(?:if|for) %[^\"{\n]* -> )([^\"({\n]+?) \{", r"\1(\2) {"),
)


class _NumberedLabel(Token[MLIRTokenKind]):
    """A label such as `^1`, which xDSL would refuse as a name hint."""

    @property
    def text(self) -> str:
        return f"^${self.span.text[1:]}"


class MLIRParser(Parser):
    def __init__(self, context: Context, text: str, source: str, block_names: dict[Block, str]) -> None:
        for word, pattern, replacement in _RESPELLINGS:
            text = re.sub(pattern, replacement, text) if word in text else text
        super().__init__(context, text, source)
        self._block_names = block_names
        self._source = StringAttr(source)
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
        self._depth = 0

    @property
    def line(self) -> int:
        return bisect_right(self._line_starts, self.pos)

    def parse_operation(self) -> Operation:
        line = self.line
        self._depth += 1
        if self._depth > MAX_NESTING:
            self.raise_error(f"regions are nested more than {MAX_NESTING} deep")
        op = super().parse_operation()
        self._depth -= 1
        if isinstance(op.location, UnknownLoc):
            op.location = FileLineColLoc(self._source, IntAttr(line), IntAttr(0))
        return op

    def _get_op_by_name(self, name: str) -> type[Operation]:
        if name.startswith(("affine.", "arith.", "memref.", "scf.")):
            from stretto.frontend.mlir.newer_syntax import READERS  # slow, as it imports those dialects

            if name in READERS:
                return READERS[name]
        return super()._get_op_by_name(name)

    def _rename_numbered_label(self) -> None:
        token = self._current_token
        if token.kind is MLIRTokenKind.CARET_IDENT and token.span.text[1].isdigit():
            self._parser_state.current_token = _NumberedLabel(token.kind, token.span)

    def _parse_block(self) -> Block:
        name = self._current_token.span.text[1:]
        self._rename_numbered_label()
        block = super()._parse_block()
        self._block_names[block] = name
        return block

    def parse_optional_successor(self) -> Block | None:
        self._rename_numbered_label()
        return super().parse_optional_successor()
