"""Expand the right side of a formula into terms, by R's rules."""

from collections import deque
from collections.abc import Collection, Sequence
from typing import TypeAlias

from tidyboost.data.encoding import MAX_COLUMNS
from tidyboost.errors import FormulaError

Term: TypeAlias = frozenset[str]

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "%in%": 3, ":": 4, "^": 6, "**": 6}
_SIGN = 5
_MAX_REPEATS = 20
_UNREADABLE = "check its brackets and operators, and put an unusual column name in backticks."


def expand(words: Sequence[str], dot: Sequence[str]) -> tuple[list[list[str]], bool]:
    """Expand a formula's right side into its terms, and say whether it has an intercept.

    Each word is an operator, a bracket, a number, `.` or a variable, whose name starts with a
    letter. `dot` has the variables that `.` stands for. Main effects come before interactions, and
    within a term the variables are in the order in which they were first written.
    """
    parser = _Parser(words, dot)
    try:
        terms = parser.terms(0, adding=True)
    except (IndexError, RecursionError) as error:
        raise FormulaError(_UNREADABLE) from error
    if parser.words:
        raise FormulaError(_UNREADABLE)
    written = (name for word in words for name in (dot if word == "." else [word]))
    rank = {name: at for at, name in enumerate(dict.fromkeys(written))}
    products = [sorted(term, key=rank.__getitem__) for term in terms]
    return sorted(products, key=len), parser.intercept


class _Parser:
    """A precedence-climbing parser. A 0 or a 1, however deep in brackets, sets the intercept."""

    def __init__(self, words: Sequence[str], dot: Sequence[str]) -> None:
        self.words, self.intercept, self._dot = deque(words), True, dot

    def terms(self, above: int, *, adding: bool) -> dict[Term, None]:
        """Parse terms up to the next operator whose precedence is not greater than `above`."""
        left = self._operand(adding)
        while self.words and _PRECEDENCE.get(self.words[0], 0) > above:
            operator = self.words.popleft()
            if operator in ("^", "**"):
                left = self._power(left)
                continue
            right = self.terms(_PRECEDENCE[operator], adding=adding != (operator == "-"))
            if operator == "+":
                left |= right
            elif operator == "-":
                for term in right:
                    left.pop(term, None)
            elif operator == ":":
                left = self._products(left, right)
            elif operator == "%in%":
                left = self._products(left, [Term().union(*right)])
            elif not left:  # as in R, `1 * a` and `1 / a` have no terms
                continue
            elif operator == "*":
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
        count = float(power) if power.isdecimal() else 0  # int() refuses very many digits
        if not count or (self.words and self.words[0] in ("^", "**")):
            raise FormulaError("a power must be a whole number, of 1 or more.")
        terms = base
        for _ in range(int(min(count, len(Term().union(*base)) + 1)) - 1):
            terms = self._products(base, terms)
        return terms

    def _products(self, left: Collection[Term], right: Collection[Term]) -> dict[Term, None]:
        products: dict[Term, None] = {}
        limit = max(MAX_COLUMNS, len(self._dot))
        for term in left:
            products |= dict.fromkeys(term | other for other in right)
            if len(products) > limit or len(left) * len(right) > _MAX_REPEATS * limit:
                raise FormulaError(
                    f"it expands to more than {MAX_COLUMNS:,} columns. List fewer terms."
                )
        return products
