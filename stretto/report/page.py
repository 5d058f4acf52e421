"""Puts the histories of a module's functions on one HTML page that needs no other file."""

from collections import Counter
from collections.abc import Mapping
from importlib import resources

from stretto.checks.equivalence import Verdict
from stretto.report.history import History, Stage
from stretto.report.listing import Line
from stretto.report.markup import Content, Markup, element

_MARKS = {Verdict.NO_DIFFERENCE_FOUND: "✓", Verdict.DIFFERENT: "✗", Verdict.INCONCLUSIVE: "?"}
_TAGS = {"same": "div", "added": "ins", "removed": "del", "annotated": "mark"}
_SIGNS = (("added", "+"), ("removed", "-"), ("annotated", "~"))
_LEGEND = (
    "One colour for each interval, one bar for each loop around a block, a thick frame for a loop's header. "
    "Thick edges join a superblock (S); dashed ones go back. Click the background to zoom."
)
_HEAD = Markup(
    '<!DOCTYPE html>\n<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'\">"
)
_ARROW = Markup(
    '<svg id="shared"><marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" '
    'markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z"/></marker></svg>'
)


def _asset(name: str) -> Markup:
    return Markup(resources.files("stretto.report").joinpath(name).read_text(encoding="utf-8"))


def _link(stage: Stage, anchor: str) -> Markup:
    counts = Counter(line.change for line in stage.lines)
    return element(
        "a",
        element("span", stage.title),
        [element(_TAGS[change], f"{sign}{counts[change]}") for change, sign in _SIGNS if counts[change]],
        None if stage.verdict is None else element("b", _MARKS[stage.verdict], class_=stage.verdict.name.lower()),
        href=f"#{anchor}",
        class_=None if stage.lines or stage.remarks or stage.charts else "idle",
    )


def _part(title: str, content: Content, kind: str) -> Markup | None:
    return element("div", element("h3", title), content, class_=kind) if content else None


def _items(texts: list[str]) -> Markup | None:
    return element("ul", [element("li", text, class_="code") for text in texts]) if texts else None


def _listing(lines: list[Line]) -> Markup | None:
    return element("pre", [element(_TAGS[change], text, class_="code") for change, text in lines]) if lines else None


def _section(stage: Stage, anchor: str) -> Markup:
    finding = element("p", stage.finding, class_=None if stage.verdict is None else stage.verdict.name.lower())
    notes = [
        _part("Check", stage.finding and finding, "check"),
        _part("Remarks", _items(stage.remarks), "remarks"),
        _part(
            "Induction variables",
            _items(stage.inductions),
            "inductions",
        ),
    ]
    graph = stage.drawing and [element("p", _LEGEND, class_="legend"), stage.drawing]
    return element(
        "section",
        element("h2", stage.title, element("small", stage.purpose, "" if stage.lines else " It changed nothing here.")),
        element("div", notes, class_="notes"),
        _part("Schedules, as the model estimates them", stage.charts, "charts"),
        element(
            "div", _part("Code", _listing(stage.lines), "listing"), _part("Flow graph", graph, "graph"), class_="panes"
        ),
        id=anchor,
    )


def page_of(title: str, histories: Mapping[str, History], assembly: str | None, failure: str = "") -> str:
    """The stage `N` of the function `F`, both counted from 0, has the anchor `fF-N`."""
    menus: list[Markup] = []
    sections: list[Markup] = []
    for number, history in enumerate(histories.values()):
        stages = {f"f{number}-{position}": stage for position, stage in enumerate(history.stages)}
        menus.append(element("nav", [_link(stage, anchor) for anchor, stage in stages.items()]))
        sections += [_section(stage, anchor) for anchor, stage in stages.items()]
    choices = [f"@{name}" for name in histories]
    if assembly is not None:
        final = Stage("assembly", "The whole module.", lines=[Line("same", text) for text in assembly.splitlines()])
        menus.append(element("nav", _link(final, "assembly")))
        sections.append(_section(final, "assembly"))
        choices.append("assembly")
    side = element(
        "aside",
        element("h1", title),
        element("p", failure, class_="failure") if failure else None,
        element("select", [element("option", choice) for choice in choices], aria_label="function"),
        element("label", Markup('<input type="checkbox" id="brief" checked>'), " Fold the facts on each op"),
        menus,
    )
    head = element("title", f"stretto explain {title}") + element("style", _asset("page.css"))
    return f"{_HEAD}{head}{_ARROW}{side}{element('main', sections)}{element('script', _asset('page.js'))}\n"
