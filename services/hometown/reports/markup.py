"""Pages as trees of elements. Text is escaped when a tree is written, so it stays text."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

_NOTHING_BUT_STYLE = "default-src 'none'; style-src 'unsafe-inline'"
_CREDIT = "Made by hometown. Towns are from GeoNames, under CC BY 4.0."


def tag(name: str, /, *content: Element | str, **attributes: str | float) -> Element:
    """An element with text, then children. `class_` gives `class`; `text_anchor`, `text-anchor`."""
    element = Element(name)
    for key, value in attributes.items():
        written = value if isinstance(value, str) else f"{round(value, 1):g}"
        element.set(key.rstrip("_").replace("_", "-"), written)
    element.text = "".join(part for part in content if isinstance(part, str))
    element.extend(part for part in content if not isinstance(part, str))
    return element


def picture(description: str, width: float, height: float, *shapes: Element) -> Element:
    box = f"0 0 {width:.0f} {height:.0f}"
    return tag("svg", *shapes, viewBox=box, role="img", aria_label=description)


def panel(title: str, note: str, *content: Element) -> Element:
    return tag("section", tag("h2", title), tag("p", note), *content)


def legend(*entries: tuple[str, str]) -> Element:
    """Each entry is a style class and what it stands for."""
    items = (tag("li", meaning, class_=style) for style, meaning in entries)
    return tag("ul", *items, class_="legend")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], *, figures: int) -> Element:
    """A table that scrolls when long. Its last `figures` columns are aligned as numbers."""
    styles = ["words"] * (len(headings) - figures) + ["figure"] * figures

    def row(cell: str, texts: Sequence[str]) -> Element:
        return tag("tr", *(tag(cell, t, class_=s) for t, s in zip(texts, styles, strict=True)))

    head, body = tag("thead", row("th", headings)), tag("tbody", *(row("td", r) for r in rows))
    return tag("div", tag("table", head, body), class_="scroll", tabindex="0")


def page(title: str, summary: str, *content: Element) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_NOTHING_BUT_STYLE),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", (files(__package__) / "page.css").read_text("utf-8")),
    )
    header = tag("header", tag("h1", title), tag("p", summary))
    body = tag("body", header, tag("main", *content), tag("footer", _CREDIT))
    written = tostring(tag("html", head, body, lang="en"), "us-ascii", method="html")
    # Character references keep the page right in whatever encoding it is saved.
    return f"<!doctype html>\n{written.decode()}\n"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
