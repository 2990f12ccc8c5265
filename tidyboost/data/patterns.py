"""R's regular expressions, with limits so that a pattern in a saved model cannot hang it."""

import math
import re
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tidyboost.errors import FormulaError

_SECONDS = 2.0
_SECONDS_PER_TEXT = 1e-4
_SECONDS_PER_CHARACTER = 5e-6
_MAX_UNROLLED = 1_000_000
_ADDED_CHARACTERS = 10_000_000
_ADDED_CHARACTERS_PER_TEXT = 10_000

_PIECE = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*+\]?|\$", re.DOTALL)
_POSIX_SPELLING = {r"\<": r"\m", r"\>": r"\M", "$": r"\Z"}


class Pattern:
    """A pattern for one batch of texts. It has two seconds, and a little more for each text.

    What its replacements add is limited in the same way, since nested ones grow exponentially.
    """

    def __init__(self, written: str, *, ignore_case: bool, perl: bool, fixed: bool) -> None:
        import regex

        self._written, self._fixed = written, fixed
        source = regex.escape(written) if fixed else _checked(written)
        flags = regex.V0 | (regex.IGNORECASE if ignore_case else 0)
        if not fixed and not perl:
            source = _PIECE.sub(lambda piece: _POSIX_SPELLING.get(piece[0], piece[0]), source)
            flags |= regex.DOTALL
        try:
            self._compiled = regex.compile(source, flags)
        except (regex.error, KeyError) as error:
            raise FormulaError(
                f"{written!r} is not a regular expression ({error}). For plain text, add fixed=TRUE"
            ) from error
        self._deadline = time.thread_time() + _SECONDS
        self._room = _ADDED_CHARACTERS

    def occurs_in(self, text: str) -> bool:
        """Whether the pattern matches anywhere in a text."""
        return self._in_time(self._compiled.search, text) is not None

    def replace(self, text: str, replacement: str, count: int) -> str:
        r"""Replace the first `count` matches, or with 0 all. `\1` stands for the first group."""
        last_end = -1
        parts = [replacement] if self._fixed else _parts(replacement, self._compiled.groups)
        self._room += _ADDED_CHARACTERS_PER_TEXT

        def replaced(match: Any) -> str:
            nonlocal last_end
            # R finds no empty match at the end of another match.
            start, end = match.span()
            adjoins, last_end = end == last_end, end
            if adjoins:
                return ""
            pieces = [each if type(each) is str else match[each] or "" for each in parts]
            self._room -= sum(map(len, pieces)) - (end - start)
            if self._room < 0:
                raise FormulaError(f"replacing {self._written!r} makes the text too long")
            return "".join(pieces)

        return str(self._in_time(self._compiled.sub, replaced, text, count=count))

    def _in_time(self, method: Callable[..., Any], *args: Any, **options: Any) -> Any:
        allowance = _SECONDS_PER_TEXT + _SECONDS_PER_CHARACTER * len(args[-1])
        self._deadline += allowance
        try:
            if time.thread_time() > self._deadline:
                raise TimeoutError
            return method(*args, **options, concurrent=False, timeout=_SECONDS + allowance)
        except (TimeoutError, MemoryError):
            raise FormulaError(
                f"the pattern {self._written!r} takes too long. Simplify it, above all where one "
                "repeat is inside another, as in (a+)+"
            ) from None


def _checked(pattern: str) -> str:
    """Refuse counted repeats too large to compile, a stage that has no time limit."""
    if re.search(r"\(\?[\w-]*x", re.sub(r"\\.", "_", pattern)):
        raise FormulaError("a pattern cannot use the flag (?x). Leave out its spaces and comments")
    counts = [(group, max(int(n), 1)) for group, n in re.findall(r"(\)?)\{(\d+)", pattern)]
    nested = math.prod(count for group, count in counts if group)
    if nested * (len(pattern) + sum(n for group, n in counts if not group)) > _MAX_UNROLLED:
        raise FormulaError(f"the counts in {pattern!r} are too large. Use + or * in their place")
    return pattern


@lru_cache(maxsize=16)
def _parts(replacement: str, groups: int) -> list[str | int]:
    """Split a replacement into plain text and the numbers of groups. Other numbers give nothing."""
    pieces = enumerate(re.split(r"\\(.)", replacement))
    parts = (int(text) if at % 2 and text.isdecimal() else text for at, text in pieces if text)
    return [part for part in parts if isinstance(part, str) or part <= groups]
