"""Picks the register for one range: the free one that leads to the fewest executed copies and saves."""

from collections.abc import Container

from stretto.dialects.mach.registers import CALLEE_SAVED, COMPRESSIBLE
from stretto.transforms.allocation.code import Code, Node, Range
from stretto.transforms.allocation.constraints import MUST_SAVE

Costs = dict[str, float]

_SAVE_AND_RESTORE = 2.0
_TIE = 1e-12
"""The scale of preferences that only break ties."""
_SURVIVES_CALLS = frozenset(CALLEE_SAVED)


def _frameless_nodes(code: Code) -> set[Node]:
    """The nodes on paths through the function that call nothing. They should not need a prologue."""
    calling = {
        node
        for node in code.nodes
        if any(each.constraint and each.constraint.is_call for each in node.instructions)
        or (node.cycle is not None and node.cycle.calls > node.cycle.entries / 2)
    }
    reached: set[Node] = set()
    for node in code.nodes:
        if node not in calling and (not node.incoming or any(link.source in reached for link in node.incoming)):
            reached.add(node)
    found = {node for node in reached if not node.outgoing}
    pending = list(found)
    while pending:
        for link in pending.pop().incoming:
            if link.source in reached and link.source not in found:
                found.add(link.source)
                pending.append(link.source)
    return (
        found if sum(node.frequency for node in code.nodes if node in calling) < 0.9 or _exits_early(found) else set()
    )


def _exits_early(frameless: set[Node]) -> bool:
    """Whether the paths without calls are likely enough to be worth a copy on the others."""
    share: dict[Node, float] = {}
    for node in sorted(frameless, key=lambda node: node.number):
        arriving = sum(share.get(link.source, 0.0) * link.frequency for link in node.incoming if not link.retreats)
        total = sum(link.frequency for link in node.incoming if not link.retreats)
        share[node] = arriving / total if total else 1.0
    return sum(part * node.frequency for node, part in share.items() if not node.outgoing) > 0.1


class Chooser:
    def __init__(self, code: Code) -> None:
        self._registers = code.registers
        self._frameless = _frameless_nodes(code)
        self._base: Costs = {
            name: _TIE * rank + _SAVE_AND_RESTORE * (name in MUST_SAVE)
            for names in code.registers.values()
            for rank, name in enumerate(names)
        }
        self._rank = {name: _TIE * rank for names in code.registers.values() for rank, name in enumerate(names)}
        self._freed_at: dict[str, int] = {}
        self._clock = 0

    def note_freed(self, register: str) -> None:
        self._clock += 1
        self._freed_at[register] = self._clock

    def note_written(self, register: str) -> None:
        """Once a callee-saved register is saved, using it again is free."""
        if register in MUST_SAVE and register in self._rank:
            self._base[register] = self._rank[register]

    def choose(self, chosen: Range, node: Node, busy: Container[str], costs: Costs, rested: bool = False) -> str:
        """`costs` has what the caller knows for or against each register.

        A `rested` range prefers the register that has been free longest, so that the second
        schedule can move its definition up.
        """
        self._add_own_costs(chosen, node, costs)
        free = [name for name in self._registers[chosen.value.bank] if name not in busy]
        base, is_frameless = self._base, node in self._frameless
        web = chosen.web
        calls = chosen.calls if web is None or (web.settled and not node.is_header) else web.calls
        if is_frameless:
            for name in MUST_SAVE.intersection(free):
                costs[name] = costs.get(name, 0.0) + _SAVE_AND_RESTORE - base[name] + self._rank[name]
        elif calls:
            # It would have to move to a callee-saved register later, and that would need saving too.
            for name in free:
                if name not in _SURVIVES_CALLS:
                    costs[name] = costs.get(name, 0.0) + calls + _SAVE_AND_RESTORE
        if rested:
            for name in free:
                recency = max(self._freed_at.get(name, -100) - self._clock + 8, 0)
                costs[name] = costs.get(name, 0.0) + 40 * _TIE * recency
        best = min(free, key=lambda name: base[name] + costs.get(name, 0.0))
        self.note_written(best)
        return best

    @staticmethod
    def _add_own_costs(chosen: Range, node: Node, costs: Costs) -> None:
        web = chosen.web
        claims: Costs = {}
        for other in chosen.later:
            assert other.web is not None
            if other.web.home and other.web is not web and not other.register:
                claims[other.web.home] = max(claims.get(other.web.home, 0.0), min(other.weight, other.web.claim))
        # The first member of a web chooses for all of them.
        for member in web.members if web is not None and not web.settled else (chosen,):
            for register, gain in member.wishes.items():
                costs[register] = costs.get(register, 0.0) - gain
            for other in (*member.earlier, *member.later) if member is not chosen else ():
                if other.register:
                    claims[other.register] = max(claims.get(other.register, 0.0), member.weight)
                elif other.web is not None and other.web.home:
                    cost = min(member.weight, other.weight, other.web.claim)
                    claims[other.web.home] = max(claims.get(other.web.home, 0.0), cost)
        for register, cost in claims.items():
            costs[register] = costs.get(register, 0.0) + cost
        for partner, gain in chosen.partners:
            assert partner.web is not None
            if register := partner.register or (partner.web.home if partner.web is not web else ""):
                costs[register] = costs.get(register, 0.0) - gain
        if web is not None and web.settled:
            # A loop may move a web to a new home: that costs only a copy on the way in.
            starts_loop = node.is_header and node.cycle is not None and node.cycle.is_loop and chosen in node.merged
            gain = 100 * _TIE if starts_loop else chosen.weight / 2
            costs[web.home] = costs.get(web.home, 0.0) - gain


def reuse_of(register: str) -> Costs:
    """An instruction that overwrites its first operand often has a 16-bit form."""
    return {register: -(20 if register in COMPRESSIBLE else 0) * _TIE}
