"""An HTML page that needs no network and runs no script. Whatever is not `Markup` is shown as text."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from netspec.analysis.legible import legible
from netspec.analysis.wording import how_to_read, terms_in
from renderer import Diagram
from renderer.plots import Plot
from renderer.text import printable
from renderer.themes import THEMES

_STYLE = """
* { box-sizing: border-box }
body { font: 16px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); margin: 0 auto;
  padding: 1.5rem 1rem 4rem; max-width: 78rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin: 0 }
h2 { font-size: 1.25rem; margin: 2.5rem 0 .5rem; padding-top: .8rem; border-top: 1px solid var(--rule) }
h3 { font-size: 1rem; margin: 1.5rem 0 .3rem }
h2, h3, h2 + p { break-after: avoid }
p, ul, figcaption { margin: .5rem 0; max-width: 46rem }
ul { padding-left: 1.2rem }
li { margin: .25rem 0 }
nav { display: flex; flex-wrap: wrap; gap: .3rem 1.2rem; margin: 1rem 0 }
a, label { color: var(--positive); text-decoration: none }
.aside, small, figcaption, th { color: var(--muted); font-size: .875rem }
.aside b, figcaption b { color: var(--ink) }
.summary { padding: .6rem 1rem .6rem 2rem; border-radius: .5rem; background: var(--wash) }
.proved { color: var(--accent) }
.failed { color: var(--negative) }
table { border-collapse: collapse; margin: .6rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .3rem 0 .3rem 1.4rem; text-align: right; vertical-align: top; border-bottom: 1px solid var(--rule) }
th { vertical-align: bottom }
td:not(.left), th:not(.long) { overflow-wrap: normal }
td.left { min-width: 5.5rem }
td small { display: block }
tr { break-inside: avoid }
tr > :first-child { padding-left: 0 }
.left { text-align: left }
.bar { display: inline-block; height: .7rem; margin-right: .4rem; background: var(--positive);
  print-color-adjust: exact }
pre { background: var(--wash); padding: .6rem .8rem; border-radius: 4px; font-size: .85rem; white-space: pre-wrap }
figure { margin: .8rem 0; min-width: 0; break-inside: avoid }
figure svg { display: block; width: 100%; height: auto }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(340px, 100%), 1fr)); gap: 0 2rem }
.plots svg { max-width: 400px }
.scroll { overflow-x: auto }
.scroll svg { width: var(--legible) }
.diagram :is(input, label, .hint), .outline { display: none }
.diagram.wider .hint { display: block }
summary, label { cursor: pointer }
@media screen and (max-width: 78rem) { .diagram.wide .hint { display: block } }
@media screen and (max-width: 40rem) {
  table { width: 100%; font-size: .875rem }
  th, td { padding-left: .6rem }
  td small { font-size: .75rem }
  .stacked thead { display: none }
  .stacked tr { display: block; padding: .4rem 0; border-bottom: 1px solid var(--rule) }
  .stacked td { display: flex; gap: .6rem; padding: 0; border: 0; text-align: right }
  .stacked td:first-child { font-weight: 600; text-align: left }
  .stacked td + td::before { content: attr(data-head); margin-right: auto; color: var(--muted); text-align: left;
    overflow-wrap: anywhere }
  .outline { display: block }
  .diagram.wide :is(input, label) { display: inline; margin: 0 .4rem 0 0 }
  .diagram.wide input:not(:checked) ~ :not(label) { display: none }
}
@page { margin: 14mm }
@media print {
  body { font-size: 14px; padding: 0 }
  nav, details:not([open]), #spec:has(details:not([open])), .diagram.wider .hint { display: none }
  h2 { margin-top: 1.4rem }
  .aside, small, figcaption, th { font-size: 12px }
  .plots { grid-template-columns: 1fr 1fr; gap: 0 2px }
  .plots figcaption { padding-right: 1rem }
  .scroll svg { max-width: 100%; max-height: 200mm }
  section:has(.wider) .outline { display: block }
}
"""
_PHONE, _LAPTOP = 358, 1216  # pixels between the margins
_MOST_COLUMNS = 4  # of a table on a phone
_LONG_WORD = 11


class Markup(str):
    """Text that is HTML already."""


def _escaped(part: object) -> str:
    return part if isinstance(part, Markup) else html.escape(printable(part))


def tag(name: str, *parts: object, **attributes: str) -> Markup:
    """An attribute named like a keyword takes a trailing underscore."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(value)}"'
        for key, value in attributes.items()
        if value
    )
    return Markup(f"<{name}{pairs}>{''.join(map(_escaped, parts))}</{name}>")


def aside(text: str) -> Markup:
    return tag("p", text, class_="aside")


def bullets(items: Iterable[object]) -> Markup:
    return tag("ul", *(tag("li", item) for item in items))


def terms(meanings: Mapping[str, str]) -> Markup:
    parts = (part for term, meaning in meanings.items() for part in (tag("b", term), f": {meaning}. "))
    return tag("p", *parts, class_="aside")


def table(head: Sequence[str], rows: Sequence[Sequence[Any]], left: int = 1, most: int = 30) -> Markup:
    """The first `left` columns are aligned left. A column that is all None is left out.

    On a phone, each row of a table with many columns becomes a list.
    """
    shown = [at for at in range(len(head)) if any(row[at] is not None for row in rows)]

    def heading(at: int) -> Markup:
        return tag("th", head[at], class_="left " * (at < left) + "long" * _has_long_word(head[at]))

    def line(row: Sequence[Any]) -> Markup:
        cells = (tag("td", cell(row[at]), class_="left" * (at < left), data_head=head[at]) for at in shown)
        return tag("tr", *cells)

    has_long_names = any(_has_long_word(cell(row[0])) for row in rows[:most])
    parts = tag("thead", tag("tr", *map(heading, shown))), tag("tbody", *map(line, rows[:most]))
    more = [aside(f"And {len(rows) - most:,} more.")] if len(rows) > most else []
    return tag(
        "div", tag("table", *parts, class_="stacked" * (len(shown) + has_long_names > _MOST_COLUMNS)), *more
    )


def _has_long_word(text: str) -> bool:
    return any(len(word) > _LONG_WORD for word in re.sub("<[^>]*>", " ", text).split())


def cell(value: Any) -> str:
    if value is None or value != value:
        return "–"
    if isinstance(value, str):
        return value
    return f"{value:,}" if isinstance(value, int) else legible(value).replace("-", "−")


def percent(share: float | None) -> str | None:
    return None if share is None or share != share else f"{share:.1%}"


def plot_figure(plot: Plot, title: str, caption: str = "") -> Markup:
    drawing = Markup(plot.render("svg").decode())
    return tag("figure", drawing, tag("figcaption", tag("b", title), " ", caption))


def side_by_side(figures: Iterable[Markup]) -> Markup:
    return tag("div", *figures, class_="plots")


def diagram_figure(diagram: Diagram, key: str, title: str, caption: str = "") -> Markup:
    """It is never shrunk on a screen. One that is too wide for a phone is shown there on request.

    Without a `caption`, the reader is told how to read it.
    """
    drawing, width = diagram.render("svg").decode(), diagram.least_width(11)
    return tag(
        "figure",
        Markup(f'<input type="checkbox" id="show-{key}">'),
        tag("label", f"Show the wide diagram: {title}", for_=f"show-{key}"),
        tag(
            "figcaption",
            tag("p", tag("b", title), " ", caption or how_to_read(drawing)),
            terms(terms_in(drawing)),
        ),
        tag("p", "If it is wider than the screen, scroll it sideways.", class_="aside hint"),
        tag("div", Markup(drawing), class_="scroll", style=f"--legible: {width}px", tabindex="0"),
        class_="diagram" + " wide" * (width > _PHONE) + " wider" * (width > _LAPTOP),
    )


def document(
    title: str, opening: Iterable[object], contents: Mapping[str, Iterable[Markup]], theme: str
) -> str:
    """A section with nothing in it is left out."""
    look, sections = THEMES[theme], {name: list(parts) for name, parts in contents.items()}
    colours = {key: value for key, value in vars(look).items() if isinstance(value, str)}
    colours |= {"rule": look.tint(look.line, 0.3), "wash": look.tint(look.line, 0.12)}
    root = f":root {{ color-scheme: {theme}; {'; '.join(f'--{k}: {v}' for k, v in colours.items())} }}"
    anchors = {name: name.lower().replace(" ", "-") for name, parts in sections.items() if parts}
    body = [
        tag("h1", title),
        *map(_escaped, opening),
        tag("nav", *(tag("a", name, href=f"#{anchor}") for name, anchor in anchors.items())),
        *(tag("section", tag("h2", name), *sections[name], id=anchor) for name, anchor in anchors.items()),
    ]
    head = [
        '<meta charset="utf-8">',
        '<meta name="generator" content="netspec">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy"'
        " content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">",
        tag("title", title),
        f"<style>{root}{_STYLE}</style>",
    ]
    return "\n".join(
        ["<!doctype html>", '<html lang="en"><head>', *head, "</head><body>", *body, "</body></html>\n"]
    )
