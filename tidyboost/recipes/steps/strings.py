"""Steps on whole strings: counts of what a text contains, Unicode normalization and clean names."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Literal, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of, require_known
from tidyboost.data.columns import Floats
from tidyboost.data.documents import map_documents, per_document
from tidyboost.data.levels import UNSEEN, are_levels, from_codes, label, levels_of, locate, recode
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, SpecError
from tidyboost.recipes.arguments import ColumnCreatorOptions, Options, listed, optional, text
from tidyboost.recipes.base import Columnwise, Expander, NewColumns, R, Report, State, step_args
from tidyboost.recipes.text_features import FEATURES, count_features
from tidyboost.recipes.text_steps import TextStep, function
from tidyboost.recipes.training import TrainingData

_FORMS: Mapping[str, Literal["NFC", "NFD", "NFKC", "NFKD"]] = {
    "nfc": "NFC",
    "nfd": "NFD",
    "nfkd": "NFKD",
    "nfkc": "NFKC",
    "nfkc_casefold": "NFKC",
}
_SPELLED_OUT = str.maketrans({"%": "_percent_", "#": "_number_", "'": "", '"': ""})


def _extract_functions(name: str, value: Any) -> Any:
    if isinstance(value, Mapping) and value:
        return {text(name, key): function(f"{name}[{key!r}]", value[key]) for key in value}
    names = tuple(text(name, each) for each in listed(name, value))
    require_known(names, FEATURES, "There is no text feature")
    return names


class TextFeature(TextStep, Expander):
    """Counts of words and characters, which have no state."""

    name = "textfeature"
    checks: ClassVar = {"extract_functions": optional(_extract_functions), "prefix": text}

    def expand(self, name: str, values: pd.Categorical, state: State) -> NewColumns:
        wanted = self.args["extract_functions"] or FEATURES
        if isinstance(wanted, Mapping):
            key = self.name, *wanted.items()
            counts, rows = per_document(values, key, partial(_extracted, wanted))
        else:
            counts, rows = per_document(values, self.name, count_features)
        made = dict(zip(wanted if isinstance(wanted, Mapping) else FEATURES, counts, strict=True))
        return [(f"{self.args['prefix']}_{name}_{each}", made[each][rows]) for each in wanted]

    def report(self, state: State) -> Report:
        return {"functions": list(self.args["extract_functions"] or FEATURES)}


def _extracted(functions: Mapping[str, Callable[[str], Any]], documents: list[str]) -> Floats:
    """Call a user's functions on each document that is not empty."""
    found = [[extract(d) if d else 0 for d in documents] for extract in functions.values()]
    for feature, results in zip(functions, found, strict=True):
        if wrong := [each for each in results if not isinstance(each, Real | np.bool_)]:
            raise SpecError(f"The function {feature!r} must return a number, not {wrong[0]!r:.50}.")
    return np.array(found, dtype=np.float64)


class TextNormalization(Columnwise):
    """Unicode normalization, which has no state."""

    name = "text_normalization"
    kinds = ("nominal",)
    checks: ClassVar = {"normalization_form": partial(one_of, options=tuple(_FORMS))}

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> pd.Categorical:
        form = self.args["normalization_form"]
        change = (
            _casefold if form == "nfkc_casefold" else partial(unicodedata.normalize, _FORMS[form])
        )
        return map_documents(values, (self.name, form), change)

    def tolerates_unseen(self, name: str, state: State) -> bool:
        return True

    def report(self, state: State) -> Report:
        return {"normalization_form": self.args["normalization_form"]}


def _casefold(document: str) -> str:
    """Unicode's NFKC_Casefold, which also removes invisible characters such as soft hyphens."""
    import regex

    folded = unicodedata.normalize("NFKC", document).casefold()
    return unicodedata.normalize("NFKC", regex.sub(r"\p{Default_Ignorable_Code_Point}", "", folded))


class CleanLevels(Columnwise):
    """Levels in snake case. A column's state is its levels and their new names."""

    name = "clean_levels"
    kinds = ("nominal",)

    def learn_column(self, name: str, values: pd.Categorical, train: TrainingData) -> State:
        levels = levels_of(values)
        return levels, tuple(_numbered(_clean_name(label(level)) for level in levels))

    def check_state(self, state: State) -> None:
        if not all(len(old) == len(new) and are_levels(new) for old, new in state.values()):
            raise DataError("The cleaned levels do not match the original ones.")

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> pd.Categorical:
        found, position = values.categories.tolist(), {n: at for at, n in enumerate(state[1])}
        codes = [
            position.setdefault(_clean_name(label(level)), len(position))
            if code == UNSEEN
            else code
            for level, code in zip(found, locate(found, state[0]), strict=True)
        ]
        return from_codes(recode(values.codes, codes), list(position), bool(values.ordered))

    def tolerates_unseen(self, name: str, state: State) -> bool:
        return True

    def report(self, state: State) -> Report:
        return {"original": list(state[0]), "value": list(state[1])}


def _clean_name(level: str) -> str:
    """Write a level in snake case, without the accents of Latin letters."""
    import regex

    plain = regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFKD", level))
    spaced = regex.sub(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})", "_", plain)
    parts = regex.findall(r"[\p{L}\p{M}\p{N}]+", spaced.translate(_SPELLED_OUT).casefold())
    name = unicodedata.normalize("NFC", "_".join(parts))
    return f"x{name}" if re.match(r"\d|$", name) else name


def _numbered(names: Iterable[str]) -> list[str]:
    """Make names distinct: the second "a" becomes "a_2"."""
    taken: dict[str, int] = {}
    for name in names:
        free = name
        while free in taken:
            taken[name] += 1
            free = f"{name}_{taken[name]}"
        taken[free] = 1
    return list(taken)


@step_args(TextFeature)
def step_textfeature(
    recipe: R,
    /,
    *columns: Selection,
    extract_functions: Iterable[str] | Mapping[str, Callable[[str], float]] | None = None,
    prefix: str = "textfeature",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace text with 26 counts, such as those of its words, capitals, links and pronouns.

    The new columns are named `<prefix>_<column>_<feature>`, and `tidy` lists the features. A
    missing document is a row of zeros. To tokenize the text too, give `keep_original_cols=True`.

    Args:
        extract_functions: The names of the features to make, or a dict from a name to your own
            function of one document. A recipe with functions cannot be saved. Default: all 26.
        prefix: The start of the new columns' names. Default: "textfeature".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> rec = tb.recipe("~ text", pd.DataFrame({"text": ["SO good!!", "It is fine."]}))
        >>> rec.step_textfeature("text", extract_functions=["n_words", "n_caps"]).prep().juice()
           textfeature_text_n_words  textfeature_text_n_caps
        0                       2.0                      2.0
        1                       3.0                      1.0
    """
    step = TextFeature.of(columns, options, extract_functions=extract_functions, prefix=prefix)
    return recipe.with_step(step)


@step_args(TextNormalization)
def step_text_normalization(
    recipe: R, /, *columns: Selection, normalization_form: str = "nfc", **options: Unpack[Options]
) -> R:
    """Normalize Unicode text, so that two ways to encode a character such as "ö" become one.

    Args:
        normalization_form: "nfc", "nfd", "nfkc", "nfkd" or "nfkc_casefold". Those with a "k" also
            replace variants such as ligatures and full-width letters. Default: "nfc".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> rec = tb.recipe("~ text", pd.DataFrame({"text": ["ﬁne", "fine"]}))
        >>> rec = rec.step_text_normalization("text", normalization_form="nfkc")
        >>> rec.prep().juice()["text"].tolist()
        ['fine', 'fine']
    """
    step = TextNormalization.of(columns, options, normalization_form=normalization_form)
    return recipe.with_step(step)


@step_args(CleanLevels)
def step_clean_levels(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Rename levels with only lower-case letters, digits and underscores.

    This gives tidy names to the columns of `step_dummy`. Training levels stay distinct: if two get
    the same name, the second ends in `_2`. An unseen level is cleaned by the same rules.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"city": ["São Paulo", "New York!", "100%"]})
        >>> tb.recipe("~ city", train).step_clean_levels("city").prep().juice()["city"].tolist()
        ['sao_paulo', 'new_york', 'x100_percent']
    """
    return recipe.with_step(CleanLevels.of(columns, options))
