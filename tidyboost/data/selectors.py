"""Choose columns by name, type or role. Combine selectors with `&` and `|`; `-` excludes."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import pandas as pd

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import kind_of
from tidyboost.data.frames import require_columns
from tidyboost.errors import SpecError

Roles: TypeAlias = Mapping[str, Collection[str]]
AnyTable: TypeAlias = pd.DataFrame | Mapping[str, Any]

_TYPES = ("numeric", "nominal", "ordered", "logical", "date")


@dataclass(frozen=True)
class Selector:
    """A rule for choosing columns, resolved when it meets a table."""

    rule: str
    terms: tuple[Any, ...] = ()

    def __neg__(self) -> "Selector":
        return self.terms[0] if self.rule == "not" else Selector("not", (self,))

    __invert__ = __neg__

    def __and__(self, other: "Selector") -> "Selector":
        return Selector("and", (self, *as_selectors(other)))

    def __or__(self, other: "Selector") -> "Selector":
        return Selector("or", (self, *as_selectors(other)))

    def __repr__(self) -> str:
        if self.rule == "not":
            return f"-{self.terms[0]!r}"
        if self.rule == "has_type" or self in (all_predictors(), all_outcomes()):
            return f"all_{self.terms[0]}{'s' * (self.rule == 'has_role')}()"
        if (
            self.rule == "and"
            and self.terms[0].rule == "has_type"
            and self.terms[1:] == (all_predictors(),)
        ):
            return f"all_{self.terms[0].terms[0]}_predictors()"
        if self.rule in ("and", "or"):
            return f"({(' & ' if self.rule == 'and' else ' | ').join(map(repr, self.terms))})"
        if self.rule == "name":
            return repr(self.terms[0])
        return f"{self.rule}({', '.join(repr(t) for t in self.terms if isinstance(t, str))})"

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that this selector names one by one."""
        return self.terms if self.rule in ("name", "all_of", "any_of") else ()

    def resolve(self, table: AnyTable, roles: Roles | None) -> list[str]:
        """The columns chosen. `roles` maps each column to its roles, where there are any."""
        columns, terms = table.keys(), self.terms
        match self.rule:
            case "name" | "all_of" | "any_of":
                if self.rule != "any_of":
                    require_columns(columns, terms, "the selection")
                return [name for name in terms if name in columns]
            case "not":
                excluded = set(terms[0].resolve(table, roles))
                return [name for name in columns if name not in excluded]
            case "or":
                return list(dict.fromkeys(n for term in terms for n in term.resolve(table, roles)))
            case "and":
                first, *others = (term.resolve(table, roles) for term in terms)
                kept = set(first).intersection(*others)
                return [name for name in first if name in kept]
            case "has_role":
                if roles is None:
                    raise SpecError("Columns have roles only in a recipe. Select by name or type.")
                return [name for name in columns if terms[0] in roles.get(name, ())]
            case "has_type":
                return [name for name in columns if _has_type(table[name], terms[0])]
            case "everything":
                return list(columns)
        *texts, ignore_case = terms
        patterns = [_pattern(self.rule, text, ignore_case) for text in texts]
        return list(dict.fromkeys(n for p in patterns for n in columns if p.search(str(n))))


Selection: TypeAlias = str | Selector | Iterable[str | Selector]


def as_selectors(*selections: Selection) -> tuple[Selector, ...]:
    """Names, selectors and lists of them, as a flat tuple of selectors."""
    flat: list[Selector] = []
    for selection in selections:
        if isinstance(selection, Selector):
            flat.append(selection)
        elif isinstance(selection, str | int):
            flat.append(Selector("name", (str(selection),)))
        elif isinstance(selection, list | tuple | pd.Index):
            flat.extend(as_selectors(*selection))
        else:
            hint = " Call it, with ()." if callable(selection) else ""
            raise SpecError(
                f"Choose columns by name or with a selector, not {type(selection).__name__}.{hint}"
            )
    return tuple(flat)


def select(table: AnyTable, selectors: Iterable[Selector], roles: Roles | None = None) -> list[str]:
    """The columns that the selectors choose, in turn. A leading exclusion starts from all."""
    chosen: dict[str, None] = {}
    for position, selector in enumerate(selectors):
        names = dict.fromkeys(selector.resolve(table, roles))
        if selector.rule == "not" and position:
            chosen = {name: None for name in chosen if name in names}
        else:
            chosen |= names
    return list(chosen)


def all_of(*names: str | Iterable[str]) -> Selector:
    """These columns, which must all exist. `-all_of("id")` is R's `-id`."""
    return Selector("all_of", _texts(names))


def any_of(*names: str | Iterable[str]) -> Selector:
    """Those of these columns that exist."""
    return Selector("any_of", _texts(names))


def everything() -> Selector:
    """Every column."""
    return Selector("everything")


def starts_with(match: str | Iterable[str], *, ignore_case: bool = True) -> Selector:
    """Columns whose names start with this text."""
    return Selector("starts_with", (*_texts([match]), flag("ignore_case", ignore_case)))


def ends_with(match: str | Iterable[str], *, ignore_case: bool = True) -> Selector:
    """Columns whose names end with this text."""
    return Selector("ends_with", (*_texts([match]), flag("ignore_case", ignore_case)))


def contains(match: str | Iterable[str], *, ignore_case: bool = True) -> Selector:
    """Columns whose names contain this text."""
    return Selector("contains", (*_texts([match]), flag("ignore_case", ignore_case)))


def matches(match: str | Iterable[str], *, ignore_case: bool = True) -> Selector:
    """Columns whose names match this regular expression."""
    return Selector("matches", (*_texts([match]), flag("ignore_case", ignore_case)))


def has_role(match: str = "predictor") -> Selector:
    """Columns with this role in a recipe."""
    return Selector("has_role", _texts([[match]]))


def has_type(match: str = "numeric") -> Selector:
    """Columns of one type: numeric, nominal, ordered, logical or date."""
    return Selector("has_type", (one_of("match", match, _TYPES),))


def all_predictors() -> Selector:
    """A recipe's predictors."""
    return has_role("predictor")


def all_outcomes() -> Selector:
    """A recipe's outcome."""
    return has_role("outcome")


def all_numeric() -> Selector:
    """Columns of numbers."""
    return has_type("numeric")


def all_numeric_predictors() -> Selector:
    """A recipe's predictors of numbers."""
    return all_numeric() & all_predictors()


def all_nominal() -> Selector:
    """Columns of text or categories."""
    return has_type("nominal")


def all_nominal_predictors() -> Selector:
    """A recipe's predictors of text or categories."""
    return all_nominal() & all_predictors()


def all_ordered() -> Selector:
    """Columns of ordered categories."""
    return has_type("ordered")


def all_ordered_predictors() -> Selector:
    """A recipe's predictors of ordered categories."""
    return all_ordered() & all_predictors()


def all_logical() -> Selector:
    """Columns of True and False."""
    return has_type("logical")


def all_logical_predictors() -> Selector:
    """A recipe's predictors of True and False."""
    return all_logical() & all_predictors()


def all_date() -> Selector:
    """Columns of dates or times."""
    return has_type("date")


def all_date_predictors() -> Selector:
    """A recipe's predictors of dates or times."""
    return all_date() & all_predictors()


def _texts(items: Iterable[str | Iterable[str]]) -> tuple[str, ...]:
    lists = (item if pd.api.types.is_list_like(item) else [item] for item in items)
    texts: list[object] = [text for each in lists for text in each]
    if odd := [text for text in texts if not isinstance(text, str | Integral)]:
        raise SpecError(f"A selector takes text, or a list of it, not {type(odd[0]).__name__}.")
    return tuple(map(str, texts))


def _has_type(values: Any, wanted: str) -> bool:
    if wanted == "ordered":
        return bool(getattr(getattr(values.dtype, "pyarrow_dtype", values.dtype), "ordered", False))
    return kind_of(values) == wanted


def _pattern(rule: str, text: str, ignore_case: bool) -> re.Pattern[str]:
    literal = re.escape(text)
    patterns = {"starts_with": rf"\A{literal}", "ends_with": rf"{literal}\Z", "contains": literal}
    try:
        return re.compile(patterns.get(rule, text), re.IGNORECASE if ignore_case else 0)
    except re.error as error:
        raise SpecError(f"matches({text!r}) is not a regular expression: {error}.") from error
