"""Split the text of a formula or an expression into tokens."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# An unclosed quote or a broken number is one bad token, so no text is scanned many times.
_TOKEN = re.compile(
    r"""\s*(?:
      (?P<quoted>`(?:[^`\\]|\\.)+`)
    | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<number>(?:[0-9]++\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))
    | (?P<name>(?:[^\W\d]|\.(?=[\w.]))[\w.\u0300-\u036f]*)
    | (?P<operator>%in%|%/%|%%|\*\*|//|[<>=!]=|&&|\|\||[`"'].*|[0-9][\w.]*|\S)
    )""",
    re.VERBOSE | re.DOTALL,
)
_SPECIALS = ("%%", "%/%", "%in%")
_PRODUCTS = ("*", "/", "//", "%")
_ARITHMETIC = (*_PRODUCTS, "+", "-", "<", "<=", ">", ">=", "==", "!=")
_LOOSE = (*_ARITHMETIC, ",", "=", "~", "!", "&", "&&", "|", "||", "and", "or", "not", "in")


class Token(NamedTuple):
    """A token and its position in the text. `value` has no quotes or escapes."""

    kind: str
    value: str
    start: int
    end: int


def tokens(text: str) -> Iterator[Token]:
    """Split text into names, quoted names, constants and operators."""
    for found in _TOKEN.finditer(text.rstrip()):
        kind = str(found.lastgroup)
        value = found[kind]
        if kind in ("quoted", "text"):
            value = re.sub(rf"\\([\\{value[0]}])", r"\1", value[1:-1])
        yield Token(kind, value, *found.span(kind))


def bracketed(text: str) -> str:
    """Add the brackets that R implies: `%%`, `%/%` and `%in%` bind tighter than `*`."""
    pieces = list(tokens(text))
    ops = [
        p.value if p.kind == "operator" or (p.kind == "name" and p.value in _LOOSE) else ""
        for p in pieces
    ]
    for at, op in enumerate(ops):
        if op in ("+", "-") and (not at or ops[at - 1] not in ("", ")", "]")):
            ops[at] = "sign"
    spans = set()
    for at in (at for at, op in enumerate(ops) if op in _SPECIALS):
        first, last = _reach(ops, at, -1), _reach(ops, at, 1)
        before, after = ops[:first][-1:], ops[last + 1 :][:1]
        if {*before} & {*_PRODUCTS} or (ops[at] == "%in%" and {*before, *after} & {*_ARITHMETIC}):
            spans |= {(pieces[first].start, "("), (pieces[last].end, ")")}
    for place, bracket in sorted(spans, reverse=True):
        text = text[:place] + bracket + text[place:]
    return text


def _reach(ops: Sequence[str], at: int, step: int) -> int:
    """The position of the farthest token on one side that comes before any looser operator."""
    depth = 0
    while 0 <= at + step < len(ops):
        op = ops[at + step]
        depth += step * ((op in ("(", "[")) - (op in (")", "]")))
        if depth < 0 or (not depth and op in _LOOSE):
            break
        at += step
    return at
