"""Write values as the Python code that makes them. Text is always quoted, so it stays text."""

import datetime
import keyword
import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import zone_name
from tidyboost.data.selectors import Selector, all_outcomes, all_predictors
from tidyboost.errors import SpecError
from tidyboost.params.placeholders import Tune
from tidyboost.protocols.ranker import Ranker


class Literals:
    """Writes values, and keeps the `imports` that they need."""

    def __init__(self) -> None:
        self.imports = {"import tidyboost as tb"}

    def arguments(self, positional: Iterable[Any], named: Mapping[str, Any]) -> list[str]:
        """The arguments of a call, in order."""
        keywords = (
            f"{name}={self.of(value)}" if is_name(name) else f"**{self.of({name: value})}"
            for name, value in named.items()
        )
        return [*map(self.of, positional), *keywords]

    def of(self, value: Any) -> str:
        """The code of one value."""
        match value:
            case None | bool() | bytes():
                return repr(value)
            case np.str_() | np.bool_() | np.integer() | np.floating():
                return self.of(value.item())
            case str():
                return _quoted(value)
            case int():
                return int.__repr__(value)
            case float():
                return float.__repr__(value) if math.isfinite(value) else f'float("{value}")'
            case list():
                return f"[{', '.join(map(self.of, value))}]"
            case tuple():
                return f"({', '.join(map(self.of, value))}{',' * (len(value) == 1)})"
            case dict():
                return f"{{{', '.join(f'{self.of(k)}: {self.of(v)}' for k, v in value.items())}}}"
            case Selector():
                return self._selector(value)
            case Tune():
                values = value.values and list(value.values)
                named = {"range": value.range, "log": value.log, "values": values}
                given = {name: each for name, each in named.items() if each}
                return self._call("tb.tune", *[value.id] * bool(value.id), **given)
        return self._library_value(value)

    def _library_value(self, value: Any) -> str:
        match value:
            case datetime.datetime() | np.datetime64():
                moment = pd.Timestamp(value)
                zone = {"tz": name} if (name := zone_name(moment.tzinfo)) else {}
                return self._pandas("Timestamp", str(moment).removesuffix(" 00:00:00"), **zone)
            case datetime.timedelta():
                return self._pandas("Timedelta", str(pd.Timedelta(value)))
            case pd.Period():
                return self._pandas("Period", str(value), value.freqstr)
            case pd.Interval():
                return self._pandas("Interval", value.left, value.right, value.closed)
            case datetime.date() | datetime.time():
                self.imports.add("import datetime")
                kind = "date" if isinstance(value, datetime.date) else "time"
                return self._call(f"datetime.{kind}.fromisoformat", value.isoformat())
            case Decimal():
                self.imports.add("import decimal")
                return self._call("decimal.Decimal", str(value))
        if isinstance(value, Ranker):
            raise SpecError("it holds a model. Call code() before that step, and add it by hand")
        if callable(value):
            name = getattr(value, "__name__", type(value).__name__)
            raise SpecError(
                f"it holds your function {name!r}. Write that as an expression in quotes, such as "
                '"a / b"'
            )
        raise SpecError(f"it holds a {type(value).__name__}. Use plain text or numbers")

    def _selector(self, selector: Selector) -> str:
        rule, terms = selector.rule, selector.terms
        if rule == "name":
            return self.of(terms[0])
        if rule == "has_type" or selector in (all_predictors(), all_outcomes()):
            return f"tb.{selector!r}" if is_name(terms[0]) else self._call("tb.has_type", *terms)
        if _is_of_predictors(selector):
            return f"tb.{selector!r}"
        if rule == "not":
            return f"-{self._operand(terms[0])}"
        if rule in ("and", "or"):
            first, *others = terms
            left = self.of(first) if first.rule == rule else self._operand(first)
            right = self._operand(others[0]) if len(others) == 1 else self.of(others)
            return f"{left} {'&' if rule == 'and' else '|'} {right}"
        if rule in ("starts_with", "ends_with", "contains", "matches"):
            *texts, ignore_case = terms
            case = {} if ignore_case else {"ignore_case": False}
            return self._call(f"tb.{rule}", texts[0] if len(texts) == 1 else texts, **case)
        if rule in ("all_of", "any_of", "has_role", "everything"):
            return self._call(f"tb.{rule}", *terms)
        raise SpecError(f"it has a selector of the unknown kind {rule!r}")

    def _operand(self, selector: Selector) -> str:
        joined = selector.rule in ("and", "or") and not _is_of_predictors(selector)
        return f"({self.of(selector)})" if joined else self.of(selector)

    def _pandas(self, function: str, *positional: Any, **named: Any) -> str:
        self.imports.add("import pandas as pd")
        return self._call(f"pd.{function}", *positional, **named)

    def _call(self, function: str, *positional: Any, **named: Any) -> str:
        return f"{function}({', '.join(self.arguments(positional, named))})"


def is_name(text: str) -> bool:
    """Whether text can be a variable or an argument. Python respells some non-ASCII names."""
    plain = text.isascii() and text.isidentifier()
    return plain and not keyword.iskeyword(text) and text != "__debug__"


def _is_of_predictors(selector: Selector) -> bool:
    """Whether it is one such as `all_numeric_predictors()`."""
    if selector.rule != "and" or selector.terms[1:] != (all_predictors(),):
        return False
    return selector.terms[0].rule == "has_type" and is_name(selector.terms[0].terms[0])


def _quoted(text: str) -> str:
    written = str.__repr__(text)
    return written if '"' in text else f'"{written[1:-1]}"'
