"""Removes the tests whose outcome the path to them implies.

    ^a: cfg.br ^join(%true)                   ^a: cfg.br ^copy
    ^join(%flag):                    ==>      ^copy:
      work                                      work
      cfg.cond_br %flag, ^yes, ^no              cfg.br ^yes

A branch's question is carried backwards along the edges, each of which renames block arguments and
rules out some values. If every path gives one answer, the branch becomes a jump. If only some paths
do, they get their own copy of the blocks from where they join the others.
"""

import math
from collections import Counter
from collections.abc import Sequence

from xdsl.ir import BlockArgument

from stretto.analysis.questions import Question, question_of
from stretto.dialects import cfg
from stretto.ir.builder import defining_op
from stretto.remarks import remark
from stretto.transforms.superblocks.budget import Budget
from stretto.transforms.superblocks.draft import Draft, Link, Node, total_size

_MOST_EDGES = 48
"""Edges visited in search of one answer."""
_MOST_PATHS = 16
"""Paths tried for one branch."""
_CYCLES_SAVED = 2.0
"""The branch, and its share of mispredictions or the instruction that set its flag."""


def thread_jumps(draft: Draft, budget: Budget, *, through_headers: bool) -> None:
    """Without `through_headers` no loop header is copied, so a reducible graph stays so."""
    threader = _Threader(draft, budget, through_headers)
    for node in sorted(draft.nodes(), key=lambda node: -node.frequency):
        threader.thread(node)


class _Threader:
    def __init__(self, draft: Draft, budget: Budget, through_headers: bool) -> None:
        self.draft = draft
        self.budget = budget
        self.through_headers = through_headers
        asked = ((block, question_of(cfg.terminator(block))) for block in draft.originals)
        self.questions = {block: question for block, question in asked if question is not None}
        self.times_tested = Counter(value for question in self.questions.values() for value in question[:2])

    def _may_be_answered(self, question: Question) -> bool:
        """Only another test of the subject, or a value passed to it, can say anything."""
        return self.times_tested[question.subject] > 1 or any(type(value) is BlockArgument for value in question[:2])

    def _before(self, link: Link, question: Question) -> Question | None:
        """A question at the end of the link's target, as it stands at the end of the source."""
        block = link.target.block
        values = [value for value in question[:2] if value is not None]
        if any((op := defining_op(value)) is not None and op.parent is block for value in values):
            return None
        if any(value.owner is block for value in values):
            question = question.renamed(link.passed())
        fact = self.questions.get(link.source.block)
        return question if fact is None else question.given(fact, link.position)

    def _answer(self, node: Node, question: Question) -> int | None:
        """The answer at the end of a node, if all paths to it agree. A cycle adds nothing to the paths into it."""
        answers: set[int] = set()
        pending = [(node, question)]
        seen = set(pending)
        edges = 0
        while pending:
            node, question = pending.pop()
            if (answer := question.answer) is not None:
                answers.add(answer)
            elif not question.is_impossible:
                edges += len(node.incoming)
                if edges > _MOST_EDGES or node is self.draft.entry:
                    return None
                for link in node.incoming:
                    if (earlier := self._before(link, question)) is None:
                        return None
                    if (link.source, earlier) not in seen:
                        seen.add((link.source, earlier))
                        pending.append((link.source, earlier))
        return answers.pop() if len(answers) == 1 else None

    def thread(self, branch: Node) -> None:
        question = self.questions.get(branch.block)
        if len(branch.links) < 2 or question is None or not self._may_be_answered(question):
            return
        if self._fold(branch, question):
            return
        paths: list[tuple[tuple[Link, ...], Question]] = [((), question)]
        for path, asked in paths:  # it grows, so the shortest paths come first
            nodes = [*(link.source for link in path), branch]
            intact = all(link.target is onward for link, onward in zip(path, nodes[1:], strict=True))
            if not intact or not all(node.links for node in nodes) or not self._may_copy(nodes[0], branch):
                continue
            answered: dict[int, list[Link]] = {}
            for link in nodes[0].incoming:
                if link.source in nodes[:-1] or link.enters_loop or (earlier := self._before(link, asked)) is None:
                    continue
                answer = self._answer(link.source, earlier) if len(nodes[0].incoming) > 1 else earlier.answer
                if answer is not None:
                    answered.setdefault(answer, []).append(link)
                elif len(paths) < _MOST_PATHS and link.source is not branch:
                    paths.append(((link, *path), earlier))
            for answer, entrances in answered.items():
                self._copy_path(entrances, path, branch, answer)
        if len(branch.links) > 1:
            self._fold(branch, question)

    def _may_copy(self, node: Node, branch: Node) -> bool:
        return (self.through_headers or not node.heads_loop) and self.draft.may_copy(node, decided=node is branch)

    def _fold(self, branch: Node, question: Question) -> bool:
        if (answer := self._answer(branch, question)) is not None:
            remark(self.draft.function, f"the test in {branch.label} always has the same outcome")
            self.draft.decide(branch, answer)
        return answer is not None

    def _copy_path(self, entrances: Sequence[Link], path: Sequence[Link], branch: Node, answer: int) -> None:
        nodes = [*(link.source for link in path), branch]
        if not all(node.links for node in nodes) or not all(link in nodes[0].incoming for link in entrances):
            return
        flow = sum(link.frequency for link in entrances) * math.prod(link.share for link in path)
        if not self.budget.buy(total_size(nodes) - 1, flow * _CYCLES_SAVED, branch):
            return
        remark(self.draft.function, f"threaded {entrances[0].source.label} past the test in {branch.label}")
        copy = self.draft.split(entrances)
        for step in path:
            copy = self.draft.split([link for link in copy.links if link.position == step.position])
        self.draft.decide(copy, answer)
        if branch.links:
            self.draft.discount(branch, answer, flow)
