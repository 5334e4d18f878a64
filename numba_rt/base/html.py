"""The pieces of HTML that notebooks are shown. Every text that they are given is escaped."""

from collections.abc import Iterable, Sequence
from html import escape


def paragraph(text: str) -> str:
    return f"<p>{_escaped(text)}</p>"


def preformatted(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], *, align: str = "right") -> str:
    """The first cell of a row is its heading."""

    def cell(tag: str, text: str) -> str:
        return f'<{tag} style="text-align: {align}">{_escaped(text)}</{tag}>'

    head = "".join(cell("th", text) for text in headings)
    body = "".join(
        f"<tr>{cell('th', first)}{''.join(cell('td', text) for text in rest)}</tr>"
        for first, *rest in rows
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _escaped(text: str) -> str:
    """Jupyter would take what lies between two dollar signs of one element for a formula."""
    return escape(text).replace("$", "<span>$</span>")
