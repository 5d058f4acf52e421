"""Builds HTML and SVG so that text from the input cannot become markup: a plain `str` is always escaped."""

from collections.abc import Iterable
from html import escape


class Markup(str):
    """Text that is markup already."""


Content = str | Iterable["Content"] | None


def joined(content: Content) -> Markup:
    if isinstance(content, Markup):
        return content
    return Markup(escape(content, quote=False) if isinstance(content, str) else "".join(map(joined, content or ())))


def element(tag: str, *content: Content, **attributes: str | float | bool | None) -> Markup:
    """`class_` gives `class`, and `data_x` gives `data-x`. An attribute that is None or False is left out."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{"" if value is True else escape(_text_of(value))}"'
        for name, value in attributes.items()
        if value is not None and value is not False
    )
    return Markup(f"<{tag}{written}>{joined(content)}</{tag}>")


def _text_of(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.0f}"
