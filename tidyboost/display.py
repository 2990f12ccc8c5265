"""How objects look in a notebook: their `repr`, laid out as a table."""

from html import escape

_BOX = "display:inline-block;border:1px solid #8886;border-radius:4px;padding:6px 10px"
_CELL = "text-align:left;vertical-align:top;padding:2px 12px 2px 0;white-space:pre-wrap"


def as_html(self: object) -> str:
    """The first line of the `repr` as a heading, and a row for each `name: value` under it."""
    heading, *lines = escape(repr(self)).split("\n")
    rows = "".join(_row(line.removeprefix("  ")) for line in lines)
    table = f'<table style="margin:4px 0 0">{rows}</table>' if rows else ""
    # The classes keep MathJax from reading the text between a user's dollar signs.
    classes = "tidyboost tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}" style="{_BOX}"><b>{heading}</b>{table}</div>'


def _row(line: str) -> str:
    name, colon, value = line.partition(": ")
    if colon and not any(mark in name for mark in ("(", "&#x27;", "&quot;")):
        return f'<tr><th style="{_CELL}">{name}</th>{_cell(value, 1)}</tr>'
    return f"<tr>{_cell(line, 2)}</tr>"


def _cell(text: str, span: int) -> str:
    return f'<td colspan="{span}" style="{_CELL};font-family:monospace">{text}</td>'
