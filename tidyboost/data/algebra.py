"""Expand the right side of a formula into terms, by R's rules."""

from collections import deque
from collections.abc import Collection, Sequence
from typing import TypeAlias

from tidyboost.data.encoding import MOST_COLUMNS
from tidyboost.errors import FormulaError

Term: TypeAlias = frozenset[str]

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "%in%": 3, ":": 4, "^": 6, "**": 6}
_SIGN = 5
_MOST_REPEATS = 20
_UNREADABLE = "check its brackets and operators, and put a name with spaces or marks in backticks."


def expand(words: Sequence[str], dot: Sequence[str]) -> tuple[list[list[str]], bool]:
    """The terms, smallest first, and whether there is an intercept.

    Each word is an operator, a bracket, a number, `.` or a variable, whose name starts with a
    letter. Within a term, variables come in the order in which they were first written.
    """
    reader = _Reader(words, dot)
    try:
        terms = reader.terms(0, adding=True)
    except (IndexError, RecursionError) as error:
        raise FormulaError(_UNREADABLE) from error
    if reader.words:
        raise FormulaError(_UNREADABLE)
    written = (name for word in words for name in (dot if word == "." else [word]))
    rank = {name: at for at, name in enumerate(dict.fromkeys(written))}
    products = [sorted(term, key=rank.__getitem__) for term in terms]
    return sorted(products, key=len), reader.intercept


class _Reader:
    """Reads words from the left. A 0 or a 1, however deep in brackets, sets the intercept."""

    def __init__(self, words: Sequence[str], dot: Sequence[str]) -> None:
        self.words, self.intercept, self._dot = deque(words), True, dot

    def terms(self, above: int, *, adding: bool) -> dict[Term, None]:
        """The terms up to the next operator whose precedence is not `above` this one."""
        left = self._operand(adding)
        while self.words and _PRECEDENCE.get(self.words[0], 0) > above:
            mark = self.words.popleft()
            if mark in ("^", "**"):
                left = self._power(left)
                continue
            right = self.terms(_PRECEDENCE[mark], adding=adding != (mark == "-"))
            if mark == "+":
                left |= right
            elif mark == "-":
                for term in right:
                    left.pop(term, None)
            elif mark == ":":
                left = self._products(left, right)
            elif mark == "%in%":
                left = self._products(left, [Term().union(*right)])
            elif not left:  # as in R, `1 * a` and `1 / a` have no terms
                continue
            elif mark == "*":
                left = left | right | self._products(left, right)
            else:
                left = left | self._products([Term().union(*left)], right)
        return left

    def _operand(self, adding: bool) -> dict[Term, None]:
        word = self.words.popleft()
        if word == "(":
            inside = self.terms(0, adding=adding)
            if self.words.popleft() != ")":
                raise FormulaError(_UNREADABLE)
            return inside
        if word in ("+", "-"):
            signed = self.terms(_SIGN, adding=adding != (word == "-"))
            return signed if word == "+" else {}
        if word in ("0", "1"):
            self.intercept = adding == (word == "1")
            return {}
        if word != "." and not word[0].isalpha():
            raise FormulaError(_UNREADABLE)
        return dict.fromkeys(Term([name]) for name in (self._dot if word == "." else [word]))

    def _power(self, base: dict[Term, None]) -> dict[Term, None]:
        power = self.words.popleft()
        if not power.isdecimal() or not int(power) or (self.words and self.words[0] in ("^", "**")):
            raise FormulaError("a power must be a whole number, of 1 or more.")
        terms = base
        for _ in range(min(int(power), len(Term().union(*base)) + 1) - 1):
            terms = self._products(base, terms)
        return terms

    def _products(self, left: Collection[Term], right: Collection[Term]) -> dict[Term, None]:
        products: dict[Term, None] = {}
        limit = max(MOST_COLUMNS, len(self._dot))
        for term in left:
            products |= dict.fromkeys(term | other for other in right)
            if len(products) > limit or len(left) * len(right) > _MOST_REPEATS * limit:
                raise FormulaError(
                    f"it expands to more than {MOST_COLUMNS:,} columns. List fewer terms."
                )
        return products
