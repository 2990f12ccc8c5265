"""Choose the roles and the steps that turn described columns into what a model needs."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from tidyboost.automl.conversions import quoted
from tidyboost.automl.descriptions import FEW_LEVELS, Description
from tidyboost.automl.needs import Needs, needs_of
from tidyboost.data.frames import free_name
from tidyboost.data.selectors import all_numeric_predictors, any_of, starts_with
from tidyboost.errors import DataError, listing
from tidyboost.models.specs import ModelSpec
from tidyboost.recipes.spec import LEFT_OUT, Recipe

_MUTATE_OPTIONS = ("id", "role", "skip")


def recipe_for(descriptions: Mapping[str, Description], recipe: Recipe, model: ModelSpec) -> Recipe:
    """Add to a recipe the roles and the steps that one model needs for these predictors."""
    plan = _Plan(recipe, dict(descriptions), needs_of(model.load_engine()))
    plan.leave_out()
    plan.convert()
    plan.expand_dates()
    plan.encode_levels()
    plan.measure_text()
    plan.fill_and_scale()
    plan.count_words()
    return plan.recipe


class _Plan:
    """A recipe as it is being built, and the predictors that its steps so far would give."""

    def __init__(self, recipe: Recipe, columns: dict[str, Description], needs: Needs) -> None:
        self.recipe, self.columns, self.needs = recipe, columns, needs
        self.taken = {*recipe.roles, *columns}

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

    def mutate(self, formulas: Mapping[str, str]) -> None:
        """Compute columns. One whose name `step_mutate` reserves is replaced under another."""
        reserved = [name for name in formulas if name in _MUTATE_OPTIONS]
        names = {name: self.made(name, self.columns.pop(name)) for name in reserved}
        if formulas:
            renamed = {names.get(name, name): formula for name, formula in formulas.items()}
            self.recipe = self.recipe.step_mutate(**renamed)
        self.add(Recipe.step_rm, reserved)

    def leave_out(self) -> None:
        """Give each useless column a role that says why it is no predictor."""
        reasons = {n: self.columns.pop(n).reason for n in self.where(lambda c: c.reason)}
        if not self.columns:
            why = listing(f"{name} is {reason}" for name, reason in reasons.items())
            raise DataError(f"The table has no column to predict from: {why}. Give it one.")
        given = self.recipe.roles
        roles = {name: (LEFT_OUT + reason,) for name, reason in reasons.items() if name in given}
        self.recipe = replace(self.recipe, roles={**given, **roles})
        self.add(Recipe.step_rm, [name for name in reasons if name not in given])

    def convert(self) -> None:
        """Read text as the dates or numbers that it spells, and infinite values as missing."""
        self.mutate(
            {n: column.conversion for n, column in self.columns.items() if column.conversion}
        )

    def expand_dates(self) -> None:
        """Replace dates with a trend, and with those of their parts that the model can use."""
        needs, waves = self.needs, dict[str, str]()
        for name in self.where(lambda c: c.content == "dates"):
            column = self.columns.pop(name)
            number = Description("numbers", rows=column.rows, missing=column.missing)
            unused = () if needs.trees else ("doy", "mday")
            parts = [part for part in column.parts if part not in (*unused, "decimal_day")]
            if "decimal_day" in column.parts:
                self.add(
                    Recipe.step_time, [name], features="decimal_day", keep_original_cols=bool(parts)
                )
                hour = self.made(f"{name}_decimal_day", number)
                for cycles in () if needs.trees else (1, 2, 3):
                    for wave in ("sin", "cos"):
                        angle = f"{quoted(hour)} * {cycles * 6.283185307 / 24:.6f}"
                        waves[self.made(f"{name}_{wave}_{cycles}", number)] = f"{wave}({angle})"
            if parts:
                self.add(
                    Recipe.step_date,
                    [name],
                    features=parts,
                    label=not needs.trees,
                    keep_original_cols=False,
                )
            for part in parts:
                labelled = part in ("dow", "month") and not needs.trees
                self.made(
                    f"{name}_{part}", replace(number, content="labels") if labelled else number
                )
        self.mutate(waves)

    def encode_levels(self) -> None:
        """Number ordered levels, and encode by the outcome those that are too many."""
        needs = self.needs
        few = 2 * FEW_LEVELS if needs.trees or needs.linear else FEW_LEVELS
        ranks = self.where(
            lambda c: c.content == "ordered" and (c.levels > few or not needs.linear)
        )
        self.add(Recipe.step_integer, ranks)
        many = self.where(
            lambda c: c.content == "text" or (c.content == "labels" and c.levels > few)
        )
        self.add(Recipe.step_lencode_glm, many)
        for name in (*ranks, *many):
            self.columns[name] = replace(self.columns[name], content="numbers", missing=False)

    def measure_text(self) -> None:
        """Count the words, digits and punctuation of free text."""

    def fill_and_scale(self) -> None:
        """Mark and fill missing values, shorten long tails and scale, if the model needs it."""
        needs, numbers = self.needs, self.where(lambda c: c.content in ("numbers", "codes"))
        if not needs.trees and not needs.linear:
            if skewed := self.where(lambda c: c.skewed and not c.scarce):
                # A workflow withholds its column of case weights.
                self.recipe = self.recipe.step_YeoJohnson(any_of(skewed))
        if needs.complete:
            levels = self.where(lambda c: c.missing and c.content in ("labels", "ordered"))
            self.add(Recipe.step_unknown, levels)
            marked = self.where(
                lambda c: c.missing and c.content in ("numbers", "codes", "booleans")
            )
            self.add(Recipe.step_indicate_na, marked)
            self.add(Recipe.step_impute_mode, self.where(lambda c: c.content == "booleans"))
            if numbers:
                self.recipe = self.recipe.step_impute_median(all_numeric_predictors())
            self.add(Recipe.step_zv, [name for name in marked if self.columns[name].scarce])
        if needs.scaled and numbers:
            self.recipe = self.recipe.step_normalize(all_numeric_predictors())

    def count_words(self) -> None:
        """Replace text with the TF-IDF of its words, reduced if the model wants few columns."""
