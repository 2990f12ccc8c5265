"""Column selectors: choose columns by name, type or role, as tidyselect does.

Combine selectors with `&` (both) and `|` (either), and put `-` in front of one to exclude.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import pandas as pd

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import kind_of
from tidyboost.data.frames import require_columns
from tidyboost.errors import SpecError, abridged

Roles: TypeAlias = Mapping[str, Collection[str]]
AnyTable: TypeAlias = pd.DataFrame | Mapping[str, Any]

_TYPES = ("numeric", "nominal", "ordered", "logical", "date", "tokens")


@dataclass(frozen=True)
class Selector:
    """A rule for choosing columns, which is resolved later against a table.

    Attributes:
        rule: The kind of rule, such as "starts_with", "has_type", "not" or "and".
        terms: Its arguments, or the selectors that it combines.
    """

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
        if self.rule == "has_type":
            return "all_tokenized()" if self.terms[0] == "tokens" else f"all_{self.terms[0]}()"
        if self in (all_predictors(), all_outcomes()):
            return f"all_{self.terms[0]}s()"
        of_predictors = self.rule == "and" and self.terms[1:] == (all_predictors(),)
        if of_predictors and self.terms[0].rule == "has_type":
            return repr(self.terms[0]).replace("()", "_predictors()")
        if self.rule in ("and", "or"):
            return f"({(' & ' if self.rule == 'and' else ' | ').join(map(repr, self.terms))})"
        if self.rule == "name":
            return repr(self.terms[0])
        return f"{self.rule}({abridged(repr(t) for t in self.terms if isinstance(t, str))})"

    def after_loading(self) -> "Selector":
        """Check that it has the terms that its rule needs."""
        repr(self)
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that this selector names one by one."""
        return self.terms if self.rule in ("name", "all_of", "any_of") else ()

    def without(self, absent: Collection[str]) -> "Selector":
        """The selector with no mention of some columns by name, so that they need not exist."""
        if self.rule in ("not", "and", "or"):
            return Selector(self.rule, tuple(term.without(absent) for term in self.terms))
        kept = tuple(name for name in self.names if name not in absent)
        return Selector(self.rule, kept) if self.names else self

    def resolve(self, table: AnyTable, roles: Roles | None) -> list[str]:
        """List the selected columns. `roles` has each column's roles, in a recipe."""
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
    """Convert names, selectors and lists of them to a flat tuple of selectors."""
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
    """Apply selectors in turn, and list the columns. A leading exclusion starts from all."""
    chosen: dict[str, None] = {}
    for position, selector in enumerate(selectors):
        names = dict.fromkeys(selector.resolve(table, roles))
        if selector.rule == "not" and position:
            chosen = {name: None for name in chosen if name in names}
        else:
            chosen |= names
    return list(chosen)


def all_of(*names: str | Iterable[str]) -> Selector:
    """Select columns by name. It is an error if any of them is absent.

    Use it to exclude a column: `-all_of("id")` is R's `-id`.

    Args:
        *names: Column names, or lists of them.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"bill_mm": [39], "bill_area": [7], "wing_mm": [181], "y": [1]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_of(["bill_mm", "wing_mm"])).prep()
        >>> list(prepared.bake(data).columns)
        ['bill_area', 'y']
    """
    return Selector("all_of", _texts(names))


def any_of(*names: str | Iterable[str]) -> Selector:
    """Select columns by name, and ignore the names that are absent.

    Args:
        *names: Column names, or lists of them.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"bill_mm": [39], "bill_area": [7], "wing_mm": [181], "y": [1]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.any_of("bill_mm", "tail_mm")).prep()
        >>> list(prepared.bake(data).columns)
        ['bill_area', 'wing_mm', 'y']
    """
    return Selector("any_of", _texts(names))


def everything() -> Selector:
    """Select every column, including the outcome.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"bill_mm": [39], "bill_area": [7], "wing_mm": [181], "y": [1]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.everything(), -tb.all_of("y")).prep()
        >>> list(prepared.bake(data).columns)
        ['y']
    """
    return Selector("everything")


def starts_with(match: str | Iterable[str], *, ignore_case: bool = True) -> Selector:
    """Select the columns whose names start with a prefix.

    Args:
        match: The prefix, or a list of prefixes.
        ignore_case: Whether upper and lower case count as the same. Default: True.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"bill_mm": [39], "bill_area": [7], "wing_mm": [181], "y": [1]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.starts_with("bill")).prep()
        >>> list(prepared.bake(data).columns)
        ['wing_mm', 'y']
    """
    return Selector("starts_with", (*_texts([match]), flag("ignore_case", ignore_case)))


def ends_with(match: str | Iterable[str], *, ignore_case: bool = True) -> Selector:
    """Select the columns whose names end with a suffix.

    Args:
        match: The suffix, or a list of suffixes.
        ignore_case: Whether upper and lower case count as the same. Default: True.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"bill_mm": [39], "bill_area": [7], "wing_mm": [181], "y": [1]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.ends_with("_mm")).prep()
        >>> list(prepared.bake(data).columns)
        ['bill_area', 'y']
    """
    return Selector("ends_with", (*_texts([match]), flag("ignore_case", ignore_case)))


def contains(match: str | Iterable[str], *, ignore_case: bool = True) -> Selector:
    """Select the columns whose names contain some text.

    Args:
        match: The literal text, or a list of alternatives.
        ignore_case: Whether upper and lower case count as the same. Default: True.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"bill_mm": [39], "bill_area": [7], "wing_mm": [181], "y": [1]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.contains("area")).prep()
        >>> list(prepared.bake(data).columns)
        ['bill_mm', 'wing_mm', 'y']
    """
    return Selector("contains", (*_texts([match]), flag("ignore_case", ignore_case)))


def matches(match: str | Iterable[str], *, ignore_case: bool = True) -> Selector:
    """Select the columns whose names match a regular expression.

    Args:
        match: A pattern for `re.search`, or a list of alternatives.
        ignore_case: Whether upper and lower case count as the same. Default: True.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"bill_mm": [39], "bill_area": [7], "wing_mm": [181], "y": [1]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.matches("^wing|area$")).prep()
        >>> list(prepared.bake(data).columns)
        ['bill_mm', 'y']
    """
    return Selector("matches", (*_texts([match]), flag("ignore_case", ignore_case)))


def has_role(match: str = "predictor") -> Selector:
    """Select the columns that have a role in a recipe.

    Args:
        match: "predictor" (default), "outcome", or a role that you gave with `update_role`.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "job": ["nurse"], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.has_role("predictor")).prep()
        >>> list(prepared.bake(data).columns)
        ['y']
    """
    return Selector("has_role", _texts([[match]]))


def has_type(match: str = "numeric") -> Selector:
    """Select the columns of one type.

    Args:
        match: "numeric" (default), "nominal", "ordered", "logical", "date" or "tokens".

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "job": ["nurse"], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.has_type("nominal")).prep()
        >>> list(prepared.bake(data).columns)
        ['age', 'y']
    """
    return Selector("has_type", (one_of("match", match, _TYPES),))


def all_predictors() -> Selector:
    """Select a recipe's predictors, including those that earlier steps have made.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "job": ["nurse"], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_predictors()).prep()
        >>> list(prepared.bake(data).columns)
        ['y']
    """
    return has_role("predictor")


def all_outcomes() -> Selector:
    """Select a recipe's outcome.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "job": ["nurse"], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_numeric(), -tb.all_outcomes()).prep()
        >>> list(prepared.bake(data).columns)
        ['job', 'y']
    """
    return has_role("outcome")


def all_numeric() -> Selector:
    """Select the numeric columns, including a numeric outcome.

    Durations count as numeric, and booleans do not. To leave the outcome alone, use
    `all_numeric_predictors`.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "job": ["nurse"], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_numeric(), -tb.all_of("y")).prep()
        >>> list(prepared.bake(data).columns)
        ['job', 'y']
    """
    return has_type("numeric")


def all_numeric_predictors() -> Selector:
    """Select a recipe's numeric predictors. Durations count as numeric, and booleans do not.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "job": ["nurse"], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_numeric_predictors()).prep()
        >>> list(prepared.bake(data).columns)
        ['job', 'y']
    """
    return all_numeric() & all_predictors()


def all_nominal() -> Selector:
    """Select the text and categorical columns, including such an outcome.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "job": ["nurse"], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_nominal()).prep()
        >>> list(prepared.bake(data).columns)
        ['age', 'y']
    """
    return has_type("nominal")


def all_nominal_predictors() -> Selector:
    """Select a recipe's text and categorical predictors.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "job": ["nurse"], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_nominal_predictors()).prep()
        >>> list(prepared.bake(data).columns)
        ['age', 'y']
    """
    return all_nominal() & all_predictors()


def all_ordered() -> Selector:
    """Select the ordered categorical columns, whatever their role.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> size = pd.Categorical(["S"], ["S", "M", "L"], ordered=True)
        >>> data = pd.DataFrame({"age": [31], "size": size, "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_ordered()).prep()
        >>> list(prepared.bake(data).columns)
        ['age', 'y']
    """
    return has_type("ordered")


def all_ordered_predictors() -> Selector:
    """Select a recipe's ordered categorical predictors.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> size = pd.Categorical(["S"], ["S", "M", "L"], ordered=True)
        >>> data = pd.DataFrame({"age": [31], "size": size, "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_ordered_predictors()).prep()
        >>> list(prepared.bake(data).columns)
        ['age', 'y']
    """
    return all_ordered() & all_predictors()


def all_logical() -> Selector:
    """Select the boolean columns, whatever their role.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "member": [True], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_logical()).prep()
        >>> list(prepared.bake(data).columns)
        ['age', 'y']
    """
    return has_type("logical")


def all_logical_predictors() -> Selector:
    """Select a recipe's boolean predictors.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "member": [True], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_logical_predictors()).prep()
        >>> list(prepared.bake(data).columns)
        ['age', 'y']
    """
    return all_logical() & all_predictors()


def all_date() -> Selector:
    """Select the date and datetime columns, whatever their role.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"day": pd.to_datetime(["2024-03-11"]), "age": [31], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_date()).prep()
        >>> list(prepared.bake(data).columns)
        ['age', 'y']
    """
    return has_type("date")


def all_date_predictors() -> Selector:
    """Select a recipe's date and datetime predictors.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"day": pd.to_datetime(["2024-03-11"]), "age": [31], "y": [1.5]})
        >>> prepared = tb.recipe("y ~ .", data).step_rm(tb.all_date_predictors()).prep()
        >>> list(prepared.bake(data).columns)
        ['age', 'y']
    """
    return all_date() & all_predictors()


def all_tokenized() -> Selector:
    """Select the columns that `step_tokenize` has split into tokens, whatever their role.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "note": ["paid late"], "y": [1.5]})
        >>> rec = tb.recipe("y ~ .", data).step_tokenize("note").step_rm(tb.all_tokenized())
        >>> list(rec.prep().bake(data).columns)
        ['age', 'y']
    """
    return has_type("tokens")


def all_tokenized_predictors() -> Selector:
    """Select a recipe's predictors that `step_tokenize` has split into tokens.

    Returns:
        A selector, to pass to a recipe step.

    Examples:
        >>> data = pd.DataFrame({"age": [31], "note": ["paid late"], "y": [1.5]})
        >>> rec = tb.recipe("y ~ .", data).step_tokenize("note")
        >>> list(rec.step_rm(tb.all_tokenized_predictors()).prep().bake(data).columns)
        ['age', 'y']
    """
    return all_tokenized() & all_predictors()


def _texts(items: Iterable[str | Iterable[str]]) -> tuple[str, ...]:
    lists = (item if pd.api.types.is_list_like(item) else [item] for item in items)
    texts: list[object] = [text for each in lists for text in each]
    if invalid := [text for text in texts if not isinstance(text, str | Integral)]:
        raise SpecError(f"A selector takes text, or a list of it, not {type(invalid[0]).__name__}.")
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
