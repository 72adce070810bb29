"""HTML for notebooks, in which users' text stays text. It suits light and dark themes."""

import html
import zlib
from collections.abc import Iterable, Sequence

from bilstm_theano.terminal import printable


class Html(str):
    """Markup. Any other string is escaped where it is used."""


def escape(*parts: object) -> Html:
    return Html(
        "".join(p if isinstance(p, Html) else html.escape(printable(str(p))) for p in parts)
    )


def element(name: str, style: str, *parts: object) -> Html:
    return Html(f'<{name} style="{style}">{escape(*parts)}</{name}>')


def block(*parts: object) -> Html:
    """A whole display. Its classes keep MathJax from reading `$5 or $6` as a formula."""
    classes = "tex2jax_ignore mathjax_ignore"
    return Html(f'<div class="{classes}" style="white-space:pre-wrap">{escape(*parts)}</div>')


def aside(text: str) -> Html:
    return element("small", "opacity:.75;margin-left:.4em;white-space:nowrap", text)


def highlight(text: str, kind: str, probability: float | None) -> Html:
    """Each kind has its own colour, and a doubtful span a dashed border."""
    hue, is_sure = zlib.crc32(kind.encode(errors="replace")) % 360, (probability or 0) >= 0.5
    style = (
        f"background:hsl({hue} 80% 55% / .25);color:inherit;border-radius:.3em;line-height:2.1;"
        f"border:1px {'solid' if is_sure else 'dashed'} hsl({hue} 60% 50%);"
        "padding:.15em .3em;margin:0 .1em"
    )
    return element("mark", style, text, aside(f"{kind} {probability or 0:.0%}".strip()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left_columns: int = 1) -> Html:
    """As `terminal.table`."""

    def line(name: str, cells: Sequence[object]) -> Html:
        sides = ("left" if column < left_columns else "right" for column in range(len(cells)))
        styles = (f"text-align:{side};padding:.2em .6em" for side in sides)
        return element("tr", "", *map(element, [name] * len(cells), styles, cells))

    body = element("tbody", "", *(line("td", row) for row in rows))
    return element("table", "margin:.6em 0", element("thead", "", line("th", header)), body)


def frame(page: str, height: int) -> Html:
    """A whole page, whose styles and scripts cannot reach the notebook's."""
    style = f"width:100%;height:{height}px;border:0"
    opening = f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}">'
    return Html(f"{opening}</iframe>")
