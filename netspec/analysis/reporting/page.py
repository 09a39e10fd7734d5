"""An HTML page that needs no network and runs no script. Whatever is not `Markup` is shown as text."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

from renderer.text import number, printable
from renderer.themes import THEMES

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); margin: 0 auto;
  padding: 2rem 1.25rem 4rem; max-width: 82rem; overflow-wrap: anywhere }
h1 { font-size: 1.9rem; margin: 0 }
h2 { font-size: 1.25rem; margin: 2.5rem 0 .5rem; padding-top: .8rem; border-top: 1px solid var(--rule) }
h3 { font-size: 1rem; margin: 1.5rem 0 .3rem }
p, ul { margin: .5rem 0; max-width: 52rem }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; margin: 1rem 0 }
a { color: var(--positive); text-decoration: none }
.aside, th { color: var(--muted) }
.proved { color: var(--accent) }
.failed { color: var(--negative) }
.scroll { overflow-x: auto }
table { border-collapse: collapse; margin: .6rem 0; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .25rem 1.3rem .25rem 0; text-align: right; border-bottom: 1px solid var(--rule) }
th { font-size: .85rem }
.left { text-align: left }
pre { background: var(--wash); padding: .6rem .8rem; border-radius: 4px; font-size: .85rem; white-space: pre-wrap }
.figures { display: flex; flex-wrap: wrap; gap: 1rem 2rem; align-items: flex-start }
figure { margin: .5rem 0; max-width: 100%; break-inside: avoid }
figure svg { max-width: 100%; height: auto; display: block }
summary { cursor: pointer }
"""


class Markup(str):
    """Text that is HTML already."""


def _escaped(part: object) -> str:
    return part if isinstance(part, Markup) else html.escape(printable(part))


def tag(name: str, *parts: object, **attributes: str) -> Markup:
    """An attribute named like a keyword takes a trailing underscore."""
    pairs = "".join(
        f' {key.rstrip("_")}="{html.escape(value)}"' for key, value in attributes.items() if value
    )
    return Markup(f"<{name}{pairs}>{''.join(map(_escaped, parts))}</{name}>")


def aside(text: str) -> Markup:
    return tag("p", text, class_="aside")


def bullets(items: Iterable[object]) -> Markup:
    return tag("ul", *(tag("li", item) for item in items))


def table(head: Sequence[str], rows: Sequence[Sequence[Any]], left: int = 1, most: int = 30) -> Markup:
    """The first `left` columns are aligned left. A column that is all None is left out."""
    shown = [at for at in range(len(head)) if any(row[at] is not None for row in rows)]

    def line(kind: str, row: Sequence[Any]) -> Markup:
        return tag("tr", *(tag(kind, _cell(row[at]), class_="left" * (at < left)) for at in shown))

    grid = tag("table", line("th", head), *(line("td", row) for row in rows[:most]))
    more = [aside(f"And {len(rows) - most:,} more.")] if len(rows) > most else []
    return tag("div", grid, *more, class_="scroll")


def _cell(value: Any) -> object:
    if value is None or value != value:
        return "–"
    return value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else number(value, 4)


def figures(*drawings: Any) -> Markup:
    """Diagrams and plots, side by side where there is room."""
    return tag("div", *(tag("figure", Markup(d.render("svg").decode())) for d in drawings), class_="figures")


def document(title: str, opening: Iterable[object], sections: dict[str, list[Markup]], theme: str) -> str:
    """A section with nothing in it is left out."""
    look = THEMES[theme]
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
