"""Choose the roles and the steps that turn described columns into what a model needs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from tidyboost.automl.conversions import FEW_LEVELS, quoted
from tidyboost.automl.descriptions import MANY_LEVELS, Description
from tidyboost.automl.needs import Needs, needs_of
from tidyboost.data.frames import free_name
from tidyboost.data.selectors import (
    all_logical_predictors,
    all_numeric_predictors,
    all_of,
    any_of,
    starts_with,
)
from tidyboost.errors import DataError
from tidyboost.models.specs import ModelSpec
from tidyboost.recipes.spec import LEFT_OUT, Recipe

MUTATE_OPTIONS = ("id", "role", "skip")
"""The arguments of `step_mutate`, which it cannot take for the names of columns."""

_MIN_LEVEL_ROWS = 5
_MAX_KEPT_LEVELS = 1000
_MAX_TOKENS = 2000
_MAX_DENSE_COLUMNS = 500
_COMPONENTS = 30
_LABEL_COMPONENTS = 8
_TEXT_FEATURES = ("n_words", "n_charS", "n_digits", "n_caps", "n_puncts", "n_exclaims")
_NUMBERS = Description("numbers")


def recipe_for(descriptions: Mapping[str, Description], recipe: Recipe, model: ModelSpec) -> Recipe:
    """Add to a recipe the roles and the steps that one model needs for these predictors."""
    plan = _Plan(recipe, dict(descriptions), needs_of(model.load_engine()))
    plan.leave_out()
    plan.convert()
    plan.expand_dates()
    plan.number_ordered_levels()
    plan.read_codes()
    plan.encode_many_levels()
    plan.declare_labels()
    plan.measure_text()
    plan.fill_and_scale()
    plan.count_words()  # last, so that no step makes its sparse columns dense
    return plan.recipe


class _Plan:
    """A recipe as it is being built, and the predictors that its steps so far would give."""

    def __init__(self, recipe: Recipe, columns: dict[str, Description], needs: Needs) -> None:
        self.recipe, self.columns, self.needs = recipe, columns, needs
        self.taken = {*recipe.roles, *columns}
        self.max_levels = MANY_LEVELS if needs.trees or needs.linear else FEW_LEVELS

    def where(self, test: Callable[[Description], object]) -> list[str]:
        """The names of the columns that pass a test."""
        return [name for name, column in self.columns.items() if test(column)]

    def add(self, step: Callable[..., Recipe], names: list[str], **args: object) -> None:
        """Add a step, unless it has no columns."""
        if names:
            self.recipe = step(self.recipe, *names, **args)

    def made(self, name: str, column: Description) -> str:
        """Record a new column, under the name that a step would give it."""
        name = free_name(name, self.taken)
        self.taken.add(name)
        self.columns[name] = column
        return name

    def mutate(self, formulas: Mapping[str, Any]) -> None:
        """Compute columns, if there are any."""
        if formulas:
            self.recipe = self.recipe.step_mutate(**formulas)

    def leave_out(self) -> None:
        """Give each useless column a role that says why it is no predictor."""
        reasons = {n: self.columns.pop(n).reason for n in self.where(lambda c: c.reason)}
        if not self.columns:
            why = "; ".join(f"{name!r} is {reason}" for name, reason in [*reasons.items()][:8])
            raise DataError(f"The table has no column to predict from: {why}. Give it one.")
        given = self.recipe.roles
        roles = {name: (LEFT_OUT + reason,) for name, reason in reasons.items() if name in given}
        self.recipe = replace(self.recipe, roles={**given, **roles})
        self.add(Recipe.step_rm, [name for name in reasons if name not in given])

    def convert(self) -> None:
        """Read text as the dates or numbers that it spells, and infinite values as missing."""
        names = self.where(lambda c: c.conversion)
        formulas = {name: self.columns[name].conversion for name in names}
        reserved = [name for name in names if name in MUTATE_OPTIONS]
        for name in reserved:  # step_mutate() cannot make a column of that name
            formulas[self.made(name, self.columns.pop(name))] = formulas.pop(name)
        self.mutate(formulas)
        self.add(Recipe.step_rm, reserved)

    def expand_dates(self) -> None:
        """Replace dates with a trend, and with those of their parts that the model can use."""
        trees = self.needs.trees
        for name in self.where(lambda c: c.content == "dates"):
            column = self.columns.pop(name)
            number = replace(_NUMBERS, rows=column.rows, missing=column.missing)
            unused = ("decimal_day",) if trees else ("decimal_day", "doy", "mday")
            parts = [part for part in column.parts if part not in unused]
            if "decimal_day" in column.parts:
                self.recipe = self.recipe.step_time(
                    name, features="decimal_day", keep_original_cols=bool(parts)
                )
                hour = self.made(f"{name}_decimal_day", number)
                self.mutate({} if trees else self._waves(name, hour))
            if parts:
                self.recipe = self.recipe.step_date(
                    name, features=parts, label=not trees, keep_original_cols=False
                )
            for part in parts:
                labelled = part in ("dow", "month") and not trees
                self.made(
                    f"{name}_{part}", replace(number, content="labels") if labelled else number
                )

    def _waves(self, name: str, hour: str) -> dict[str, str]:
        """Sines and cosines of the time of day, in which 23:59 is next to 00:00."""
        return {
            self.made(f"{name}_{wave}{cycles}", _NUMBERS): f"{wave}({quoted(hour)} * {radians})"
            for cycles, radians in ((1, 0.2618), (2, 0.5236))
            for wave in ("sin", "cos")
        }

    def number_ordered_levels(self) -> None:
        """Replace ordered levels with their positions. A linear model's contrasts do for a few."""
        most = FEW_LEVELS if self.needs.linear else 0
        names = self.where(lambda c: c.content == "ordered" and c.levels > most)
        self.add(Recipe.step_integer, names)
        for name in names:
            self.columns[name] = replace(self.columns[name], content="numbers")

    def read_codes(self) -> None:
        """Make labels of codes. Trees get the numbers, since near codes are often alike."""
        names, trees = self.where(lambda c: c.content == "codes"), self.needs.trees
        formulas = {}
        for name in names:
            column = self.columns.pop(name)
            if trees:
                self.columns[name] = replace(column, content="numbers")
            if not trees or column.levels > self.max_levels:
                labels = self.made(f"{name}_label", replace(column, content="labels"))
                formulas[labels] = f"factor({quoted(name)})"
        self.mutate(formulas)
        self.add(Recipe.step_rm, [] if trees else names)

    def encode_many_levels(self) -> None:
        """Encode many levels by the outcome, and keep the frequent ones where they help."""
        names = self.where(lambda c: c.content == "labels" and c.levels > self.max_levels)
        needs, rows = self.needs, max((self.columns[name].rows for name in names), default=0)
        pooled = names if needs.wide or (needs.trees and needs.categories) else []
        copies, encoded, incomplete = {}, [], []
        for name in names:
            column, effect = self.columns[name], name
            if column.words:
                copies[self.made(f"{name}_words", replace(column, content="text"))] = quoted(name)
            if pooled:
                effect = self.made(f"{name}_effect", _NUMBERS)
                copies[effect] = quoted(name)
            self.columns[effect] = _NUMBERS
            encoded.append(effect)
            incomplete += [effect] * column.missing
        self.mutate(copies)
        self.add(Recipe.step_unknown, incomplete)
        self.add(Recipe.step_lencode_mixed, encoded)
        self.add(
            Recipe.step_other, pooled, threshold=max(_MIN_LEVEL_ROWS, rows // _MAX_KEPT_LEVELS)
        )

    def declare_labels(self) -> None:
        """Say that labels such as "3" and "4+", or "a" and "A", are not a misread file."""
        names = self.where(
            lambda c: c.content == "labels" and c.suspect and c.levels <= self.max_levels
        )
        self.add(Recipe.step_string2factor, names)

    def measure_text(self) -> None:
        """Count the words, digits and punctuation of free text."""
        names = self.where(lambda c: c.content == "text" and not c.words)
        self.add(
            Recipe.step_textfeature,
            names,
            extract_functions=_TEXT_FEATURES,
            keep_original_cols=True,
        )
        for name in names:
            self.made(f"textfeature_{name}_{_TEXT_FEATURES[0]}", _NUMBERS)

    def fill_and_scale(self) -> None:
        """Shorten long tails, mark and fill missing values, and scale, if the model needs it."""
        needs, numbers = self.needs, self.where(lambda c: c.content == "numbers")
        sparse = self.where(lambda c: c.content == "sparse")
        dense = all_numeric_predictors() & -all_of(sparse) if sparse else all_numeric_predictors()
        skewed = self.where(lambda c: c.skewed and not c.scarce)
        if skewed and not needs.trees and not needs.linear:
            # A workflow withholds its column of case weights, which may be among them.
            self.recipe = self.recipe.step_YeoJohnson(any_of(skewed))
        if needs.complete:
            levels = self.where(lambda c: c.missing and c.content in ("labels", "ordered"))
            self.add(Recipe.step_unknown, levels)
            marked = self.where(lambda c: c.missing and c.content in ("numbers", "booleans"))
            self.add(Recipe.step_indicate_na, marked)
            self.add(Recipe.step_impute_mode, self.where(lambda c: c.content == "booleans"))
            if numbers:  # even complete ones, since new data may not be
                self.recipe = self.recipe.step_impute_median(dense)
            if any(self.columns[name].scarce for name in self.where(lambda c: c.content != "text")):
                self.recipe = self.recipe.step_zv(dense, all_logical_predictors())
        if needs.scaled and numbers:
            self.recipe = self.recipe.step_normalize(dense)
        if len(sparse) > _MAX_DENSE_COLUMNS and not needs.wide:
            self.recipe = self.recipe.step_pca_truncated(all_of(sparse), num_comp=_COMPONENTS)

    def count_words(self) -> None:
        """Replace text with the TF-IDF of its words, reduced if the model wants few columns."""
        # A longer name goes later, since a shorter one's prefix may match its columns too.
        for name in sorted(self.where(lambda c: c.content == "text"), key=len):
            column = self.columns[name]
            if column.words and not column.spaced:
                recipe = self.recipe.step_tokenize(name, token="character_shingles")
            else:
                recipe = self.recipe.step_tokenize(name)
            recipe = recipe.step_tokenfilter(name, min_times=2, max_tokens=_MAX_TOKENS)
            self.recipe = recipe.step_tfidf(name, norm="l2")
            if not self.needs.wide or (self.needs.trees and column.words):
                self.recipe = self.recipe.step_pca_truncated(
                    starts_with(f"tfidf_{name}_", ignore_case=False),
                    num_comp=_LABEL_COMPONENTS if column.words else _COMPONENTS,
                    prefix=f"{name}_PC",
                )
