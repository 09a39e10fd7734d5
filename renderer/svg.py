"""Finishing Graphviz's SVG."""

import html
import re
from collections.abc import Mapping

from renderer.text import printable

_TITLE = re.compile(r'(<g id="([^"]+)"[^>]*>\s*)<title>[^<]*</title>')


def finish(svg: bytes, tooltips: Mapping[str, str]) -> bytes:
    """An SVG that can also be pasted into a page, with tooltips where Graphviz puts the generated names.

    DOT's own tooltips cannot carry every text: they expand backslashes and entities, differently by version.
    """

    def retitle(found: re.Match[str]) -> str:
        tooltip = tooltips.get(found[2])
        return found[1] + (f"<title>{html.escape(printable(tooltip))}</title>" if tooltip else "")

    text = re.sub(r"<!--.*?-->\n?", "", svg.decode(), flags=re.DOTALL)
    return _TITLE.sub(retitle, text[text.index("<svg") :]).encode()
