"""Upgrades the constant expressions that LLVM 14 to 20 wrote and LLVM 22 no longer reads from text.

    ret i32 zext (i1 icmp eq (i8* @weak, i8* null) to i32)

Each becomes an instruction at the start of its function, on a line that is there already, so that
line numbers stay true. Divisions could trap there, and are left for LLVM to refuse.
"""

import re

_REMOVED = r"[sz]ext|fp(?:trunc|ext|to[su]i)|[su]itofp|select|[if]cmp \w+|and|or|[la]shr|shl|mul|fneg|fadd|fsub|fmul"
_KEPT = "add|sub|xor|trunc|ptrtoint|inttoptr|bitcast|getelementptr"
_FLAGS = "(?: (?:nsw|nuw|exact|inbounds))*"
_HAS_REMOVED = re.compile(rf"(?<= )(?:{_REMOVED}){_FLAGS} \(")
_EXPRESSION = re.compile(rf"(?<= )((?:{_REMOVED}|{_KEPT}){_FLAGS}) \(")
_ONE_TYPE = re.compile("[if]cmp|and|or|[la]shr|shl|mul|add|sub|xor|fadd|fsub|fmul")
_LABEL = re.compile(r'("[^"]*"|[-\w.$]+):')
_STRING = re.compile(r'"[^"]*"')


def hoist_old_constants(text: str) -> str:
    lines = text.split("\n")
    entry: int | None = None
    hoisted: list[str] = []
    for number, line in enumerate(lines):
        if line.startswith("define "):
            entry, hoisted = number + 1, []
        elif entry is not None and line.startswith("}"):
            label = _LABEL.match(lines[entry])
            at = label.end() if label else 0
            lines[entry], entry = " ".join([lines[entry][:at], *hoisted, lines[entry][at:]]), None
        elif entry is not None and _HAS_REMOVED.search(line):
            lines[number] = _hoist_from(line, hoisted)
    return "\n".join(lines)


def _masked(line: str) -> str:
    return _STRING.sub(lambda string: "_" * len(string[0]), line)


def _hoist_from(line: str, hoisted: list[str]) -> str:
    """From right to left, so that an expression's operands are names by the time that we reach it."""
    for found in reversed(list(_EXPRESSION.finditer(_masked(line)))):
        masked, depth, comma = _masked(line), 0, 0
        for at in range(found.end(), len(masked)):
            depth += (masked[at] in "([{") - (masked[at] in ")]}")
            comma = at if masked[at] == "," and not depth else comma
            if depth < 0:
                operands = line[found.end() : at]
                if _ONE_TYPE.match(found[1]):  # an instruction writes it only before the first operand
                    operands = line[found.end() : comma + 1] + line[masked.rfind(" ", 0, at) : at]
                name = f"%.constant.{len(hoisted)}"
                hoisted.append(f"{name} = {found[1]} {operands}")
                line = line[: found.start()] + name + line[at + 1 :]
                break
    return line
