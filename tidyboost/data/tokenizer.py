"""Split the text of a formula or an expression into its pieces."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\s*(?:
      (?P<quoted>`(?:[^`\\]|\\.)+`)
    | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))
    | (?P<name>(?:[^\W\d]|\.(?=[\w.]))[\w.\u0300-\u036f]*)
    | (?P<mark>%in%|%/%|%%|\*\*|//|[<>=!]=|&&|\|\||\S)
    )""",
    re.VERBOSE | re.DOTALL,
)
_SPECIALS = ("%%", "%/%", "%in%")
_PRODUCTS = ("*", "/", "//", "%")
_ARITHMETIC = (*_PRODUCTS, "+", "-", "<", "<=", ">", ">=", "==", "!=")
_LOOSE = (*_ARITHMETIC, ",", "=", "!", "&", "&&", "|", "||", "and", "or", "not", "in")


class Token(NamedTuple):
    """A piece of a formula or an expression. `value` has no quotes or escapes."""

    kind: str
    value: str
    start: int
    end: int


def tokens(text: str) -> Iterator[Token]:
    """Split text into names, quoted names, constants and marks."""
    for found in _TOKEN.finditer(text.rstrip()):
        kind = str(found.lastgroup)
        value = found[kind]
        if kind in ("quoted", "text"):
            value = re.sub(rf"\\([\\{value[0]}])", r"\1", value[1:-1])
        yield Token(kind, value, *found.span(kind))


def bracketed(text: str) -> str:
    """Text with the brackets that R implies: `%%`, `%/%` and `%in%` bind tighter than `*`."""
    pieces = list(tokens(text))
    marks = [
        p.value if p.kind == "mark" or (p.kind == "name" and p.value in _LOOSE) else ""
        for p in pieces
    ]
    for at, mark in enumerate(marks):
        if mark in ("+", "-") and (not at or marks[at - 1] not in ("", ")", "]")):
            marks[at] = "sign"
    spans = set()
    for at in (at for at, mark in enumerate(marks) if mark in _SPECIALS):
        first, last = _reach(marks, at, -1), _reach(marks, at, 1)
        before, after = marks[:first][-1:], marks[last + 1 :][:1]
        if {*before} & {*_PRODUCTS} or (marks[at] == "%in%" and {*before, *after} & {*_ARITHMETIC}):
            spans |= {(pieces[first].start, "("), (pieces[last].end, ")")}
    for place, bracket in sorted(spans, reverse=True):
        text = text[:place] + bracket + text[place:]
    return text


def _reach(marks: Sequence[str], at: int, step: int) -> int:
    """The farthest piece on one side that comes before any looser operator."""
    depth = 0
    while 0 <= at + step < len(marks):
        mark = marks[at + step]
        depth += step * ((mark in ("(", "[")) - (mark in (")", "]")))
        if depth < 0 or (not depth and mark in _LOOSE):
            break
        at += step
    return at
