"""Pages as trees of elements. Text is escaped when a tree is written, so it stays text."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from hashlib import sha256
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

import msgspec

_CREDIT = (
    "Made by hometown, with Plotly. Towns are from GeoNames, under CC BY 4.0; "
    "coasts and borders from GSHHG, under the LGPL. Borders may be out of date."
)


def tag(name: str, /, *content: Element | str, **attributes: str) -> Element:
    """An element with text, then children. `class_` gives `class`; `aria_label`, `aria-label`."""
    element = Element(name, {k.rstrip("_").replace("_", "-"): v for k, v in attributes.items()})
    element.text = "".join(part for part in content if isinstance(part, str))
    element.extend(part for part in content if not isinstance(part, str))
    return element


def panel(title: str, note: str, *content: Element, **attributes: str) -> Element:
    return tag("section", tag("h2", title), tag("p", note), *content, **attributes)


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


def page(
    title: str, summary: str, *content: Element, script: str, data: object, is_live: bool = False
) -> str:
    """One file that needs no network. `script` names the asset that draws `data`."""
    from plotly.offline import get_plotlyjs

    scripts = [get_plotlyjs(), _asset("atlas.js"), _asset(script)]
    hashes = (b64encode(sha256(each.encode()).digest()).decode() for each in scripts)
    allowed = " ".join(f"'sha256-{each}'" for each in hashes)
    policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src {allowed}"
    policy += "; connect-src 'self'" if is_live else ""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),
        tag("title", title),
        tag("style", _asset("page.css")),
    )
    # A script element's text is not escaped, so no "<" may stand in it.
    inert = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    body = tag(
        "body",
        tag("header", tag("h1", title), tag("p", summary, id="summary")),
        tag("noscript", "The map and the charts need JavaScript."),
        tag("main", *content),
        tag("footer", _CREDIT),
        tag("script", inert, type="application/json", id="data"),
        *(tag("script", each) for each in scripts),
    )
    written = tostring(tag("html", head, body, lang="en"), "unicode", method="html")
    return f"<!doctype html>\n{written}\n"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")
