"""The `Recipe` class: the roles of a table's columns, and a list of preprocessing steps."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import kind_of
from tidyboost.data.dataset import Dataset, RowMetadata
from tidyboost.data.formulas import read_formula, read_terms, split_formula
from tidyboost.data.frames import Table, as_frame, free_name, require_columns, with_text_names
from tidyboost.data.periods import PERIOD_ARG, Period, checked_period
from tidyboost.data.reading import Inputs
from tidyboost.data.schema import Schema
from tidyboost.data.selectors import Selection, as_selectors, select
from tidyboost.data.variables import Surv, Variable, columns_of
from tidyboost.display import as_html
from tidyboost.docstrings import shared_args
from tidyboost.errors import FormulaError, SpecError, listing
from tidyboost.params import sets
from tidyboost.params.placeholders import Tunable, as_values
from tidyboost.r_names import refusing_r_arguments, suggest_alternative
from tidyboost.recipes import custom, required_columns, source_code, withheld
from tidyboost.recipes.arguments import listed, text
from tidyboost.recipes.base import BaseStep, RowStep
from tidyboost.recipes.history import TimeIndex
from tidyboost.recipes.learned import LearnedSteps
from tidyboost.recipes.learning import learn_steps
from tidyboost.recipes.prepared import PreparedRecipe, as_baked, find_step, role_table, step_table
from tidyboost.recipes.preprocessing import learn_for_model
from tidyboost.recipes.steps import (
    bins,
    dates,
    dummies,
    factors,
    filters,
    harmonic,
    holidays,
    ica,
    impute_model,
    impute_simple,
    interactions,
    lags,
    mutate,
    order_norm,
    pca,
    pls,
    rose,
    sampling,
    scaling,
    select_vip,
    spatial_sign,
    splines,
    strings,
    target,
    term_counts,
    tokens,
    transforms,
    umap,
)
from tidyboost.recipes.training import TrainingData
from tidyboost.runtime.context import FitContext
from tidyboost.seeds import derive_seed, resolve_seed

if TYPE_CHECKING:
    from tidyboost.recipes.sklearn_adapter import RecipeTransformer

LEFT_OUT = "left out: "
"""The start of a role that gives the reason why a column is no predictor."""


@dataclass(frozen=True, repr=False)
class Recipe:
    """A list of preprocessing steps, like a scikit-learn `Pipeline` of column transformers.

    `recipe()` makes one. Each `step_*` method returns a new recipe with one more step, and computes
    nothing. The steps are estimated when a workflow is fitted, or by `prep`.

    Attributes:
        roles: Each column's roles, such as "predictor", "outcome" or "id".
        steps: The steps, in order.
        data: The data frame that `prep` learns from by default. It is None in a workflow.
        offsets: The `offset()` terms of its formula. Their columns have the role "offset".
        surv: The formula's `Surv()` term, if it has one. Its columns have the role "outcome".
        time: The columns that `set_time` named, if it was called.
    """

    roles: Mapping[str, tuple[str, ...]]
    steps: tuple[BaseStep, ...] = ()
    data: pd.DataFrame | None = field(default=None, compare=False)
    offsets: tuple[Variable, ...] = ()
    surv: Surv | None = None
    time: TimeIndex | None = None

    _repr_html_ = as_html

    if not TYPE_CHECKING:
        __getattr__ = suggest_alternative

    def __repr__(self) -> str:
        counts, reasons = Counter[str](), dict[str, list[str]]()
        for name, held in self.roles.items():
            for role in held or ["no role"]:
                if role.startswith(LEFT_OUT):
                    reasons.setdefault(role.removeprefix(LEFT_OUT), []).append(name)
                else:
                    counts[role] += 1
        counts += Counter({"left out": sum(map(len, reasons.values()))})
        roles = ", ".join(f"{count:,} {role}" for role, count in counts.items())
        left_out = [f"  Left out {listing(names)}: {why}" for why, names in reasons.items()]
        steps = [f"  {number}. {step!r}" for number, step in enumerate(self.steps, 1)]
        time = [f"  {self.time!r}"] if self.time else []
        return "\n".join([f"Recipe ({roles})", *left_out, *time, *steps])

    def update_role(
        self, *columns: Selection, new_role: str = "predictor", old_role: str | None = None
    ) -> Self:
        """Change the role of some columns.

        Only columns with the role "predictor" or "outcome" reach a model. Give any other role, such
        as "id", to a column that should stay in the data but out of the model. A column with the
        role "offset" is added to the model's prediction, on the scale of its link, and no step
        may read or change it.

        Args:
            *columns: Names or selectors of the columns.
            new_role: The role to give. Default: "predictor".
            old_role: The role to replace, which is needed if a column has several. Default: the
                column's only role.

        Returns:
            A new recipe.

        Examples:
            >>> train = pd.DataFrame({"key": [7, 8, 9], "x": [10, 20, 30], "y": [1, 0, 1]})
            >>> tb.recipe("y ~ .", train).update_role("key", new_role="id")
            Recipe (1 id, 1 predictor, 1 outcome)
        """
        roles = dict(self.roles)
        for name in self._chosen(columns, new_role):
            if old_role is None and len(roles[name]) > 1:
                raise SpecError(
                    f"{name!r} has the roles {listing(roles[name])}. Choose one with `old_role`."
                )
            if old_role is not None and str(old_role) not in roles[name]:
                raise SpecError(f"{name!r} has the role {listing(roles[name])}, not {old_role!r}.")
            kept = [role for role in roles[name] if old_role not in (None, role)]
            roles[name] = tuple(dict.fromkeys([*kept, new_role]))
        return replace(self, roles=roles)

    def add_role(self, *columns: Selection, new_role: str = "predictor") -> Self:
        """Give some columns one more role, by which `has_role` can select them.

        Args:
            *columns: Names or selectors of the columns.
            new_role: The role to add. Default: "predictor".

        Returns:
            A new recipe.

        Examples:
            >>> train = pd.DataFrame({"x": [10, 20, 30], "y": [1, 0, 1]})
            >>> tb.recipe("y ~ .", train).add_role("x", new_role="size").summary()
              variable     type       role    source
            0        x  numeric  predictor  original
            1        x  numeric       size  original
            2        y  numeric    outcome  original
        """
        chosen = self._chosen(columns, new_role)
        added = {name: tuple(dict.fromkeys([*self.roles[name], new_role])) for name in chosen}
        return replace(self, roles={**self.roles, **added})

    @shared_args({"period": PERIOD_ARG})
    def set_time(
        self, time: str, *, by: str | Sequence[str] | None = None, period: Period = None
    ) -> Self:
        """Name the column of times, and the columns that tell series apart, to forecast.

        Lags then count periods within a series, in whatever order the rows come. A model trains
        only on the past, and predicts later rows from its own forecasts of the earlier ones.

        Args:
            time: The name of a column of dates, times, ISO 8601 text or numbers. A series may have
                each time once. Dates do not reach the model, but `step_date` can describe them.
            by: The name of the column that identifies each series, or several names. It is a
                predictor only if the formula says so. Default: all the rows are one series.

        Returns:
            A new recipe.

        Examples:
            >>> tb.recipe("sales ~ .", tb.datasets.txhousing()).set_time("month", by="city")
            Recipe (2 predictor, 1 outcome)
              set_time('month', by='city')
        """
        series = () if by is None else tuple(text("by", name) for name in listed("by", by))
        index = TimeIndex(text("time", time), series, checked_period(period))
        present = self.roles if self.data is None else self.data.columns
        require_columns(present, index.columns, "set_time()")
        taken = self._withheld.union(n for n, held in self.roles.items() if "outcome" in held)
        if time in series or taken.intersection(index.columns):
            raise SpecError(
                "The time and the series need columns of their own, which are neither the outcome "
                "nor an offset. Copy the column under another name."
            )
        added = {**dict.fromkeys(series, ("series",)), time: ("time",)}
        roles = {name: role for name, role in added.items() if name not in self.roles}
        return replace(self, roles={**roles, **self.roles}, time=index)

    def update_role_requirements(self, role: str, *, bake: bool | None = None) -> Self:
        """Say that new data need not have the columns of a role, as R needs to be told.

        That is always so here: new data needs only the columns from which predictors are made.
        So this checks the role, and changes nothing.

        Args:
            role: A role that some column has, other than "predictor" and "outcome".
            bake: Whether new data must have those columns. True is refused. Default: None, which
                is the same as False.

        Returns:
            The same recipe.

        Examples:
            >>> train = pd.DataFrame({"key": [7, 8, 9], "x": [10, 20, 30], "y": [1, 0, 1]})
            >>> rec = tb.recipe("y ~ .", train).update_role("key", new_role="id")
            >>> rec.update_role_requirements("id", bake=False).prep().bake(train[["x"]]).shape
            (3, 1)
        """
        one_of("role", role, dict.fromkeys(each for held in self.roles.values() for each in held))
        if role in ("predictor", "outcome", withheld.OFFSET):
            raise SpecError(
                f"What new data needs of the role {role!r} is fixed. Give the columns another role "
                "with update_role()."
            )
        if bake is not None and flag("bake", bake):
            raise SpecError(
                f"New data needs a column with the role {role!r} only if a predictor is made from "
                "it, so `bake=True` cannot be kept. Leave it out, and check the columns yourself."
            )
        return self

    @refusing_r_arguments
    def prep(
        self, training: Table | None = None, *, retain: bool = True, seed: int | None = None
    ) -> PreparedRecipe:
        """Estimate every step from training data, like `fit` in scikit-learn.

        A workflow does this itself, in each fold, so call it only to use or inspect a recipe
        outside a workflow.

        Args:
            training: The data frame to learn from. Default: the one given to `recipe`.
            retain: If True, keep the transformed training rows for `juice` and `bake(None)`.
                Default: True.
            seed: Seed for the steps that use random numbers. Default: the last value given to
                `set_seed`.

        Returns:
            A `PreparedRecipe`, whose `bake` transforms new data.

        Examples:
            >>> train = pd.DataFrame({"x": [10, 20, 30], "y": [1, 0, 1]})
            >>> tb.recipe("y ~ .", train).step_center(tb.all_predictors()).prep()
            Prepared recipe, giving 1 predictor
              1. step_center(all_predictors()): 'x'
        """
        flag("retain", retain)
        frame = self._table() if training is None else with_text_names(as_frame(training))
        require_columns(dict.fromkeys(frame.columns.tolist()), self.roles, "the recipe")
        frame = self.time.with_dates(frame) if self.time else frame
        roles = self._roles_for_steps(frame)
        unread = self._withheld.intersection(self.roles)
        aside = unread.union(required_columns.set_aside(self.steps, frame, roles))
        aside = aside.difference(self.time.columns if self.time else ())
        free_text = required_columns.free_text(self.steps, frame, roles)
        schema, columns = Schema.learn(frame, [n for n in self.roles if n not in aside], free_text)
        text = frozenset(name for name, known in schema.fields.items() if known.text)
        row_metadata = RowMetadata.plain(len(frame))
        train = TrainingData(
            columns, dict(self.roles), text, row_metadata, aside=aside, withheld=self._withheld
        )
        context = FitContext(seed=derive_seed(resolve_seed(seed), "prep"))
        learned, end = learn_steps(self.steps, train, context, self.time)
        learned.refuse_skipped_predictors()
        learned = replace(learned, kinds={n: kind_of(frame[n]) for n in aside} | {**learned.kinds})
        if not retain:
            return PreparedRecipe(learned, schema)
        if end.row_metadata is not train.row_metadata:
            frame = frame[list(aside)].take(end.row_metadata.source)
        return PreparedRecipe(learned, schema, as_baked(end.columns, frame, learned))

    def tidy(self, number: int | None = None, *, id: str | None = None) -> pd.DataFrame:
        """List the steps, or the terms that one of them selects.

        Args:
            number: The position of a step, counted from 1. Default: list all the steps.
            id: The `id` of a step, in place of `number`.

        Returns:
            A data frame with a row for each step, or for each term of the chosen step.

        Examples:
            >>> train = pd.DataFrame({"x": [10, 20, 30], "y": [1, 0, 1]})
            >>> tb.recipe("y ~ .", train).step_log("x").step_center("x").tidy()
               number operation    type  trained   skip        id
            0       1      step     log    False  False     log_1
            1       2      step  center    False  False  center_2
        """
        if number is None and id is None:
            return step_table(self.steps, trained=False)
        step = self.steps[find_step(self.steps, number, id)]
        return pd.DataFrame({"terms": step.terms(), "id": step.id})

    def summary(self) -> pd.DataFrame:
        """List the type and role of each column.

        Returns:
            A data frame with the columns `variable`, `type`, `role` and `source`, and a row for
            each role of each column.

        Examples:
            >>> train = pd.DataFrame({"x": [10, 20, 30], "y": [1, 0, 1]})
            >>> tb.recipe("y ~ .", train).summary()
              variable     type       role    source
            0        x  numeric  predictor  original
            1        y  numeric    outcome  original
        """
        data = self.data
        kinds = {} if data is None else {name: kind_of(data[name]) for name in self.roles}
        return role_table(self.roles, kinds, self.roles)

    def finalize_recipe(self, parameters: pd.DataFrame | Mapping[str, Any]) -> Self:
        """Replace the `tune()` placeholders with values.

        Args:
            parameters: The values by id: a dict, or a data frame of one row, such as `select_best`
                returns.

        Returns:
            A new recipe.

        Examples:
            >>> rec = tb.recipe("Y ~ X", tb.datasets.sine()).step_ns("X", deg_free=tb.tune())
            >>> rec.finalize_recipe({"deg_free": 3}).prep().juice().columns.tolist()
            ['Y', 'X_ns_1', 'X_ns_2', 'X_ns_3']
        """
        return self.with_values(as_values(parameters))

    def extract_parameter_set_dials(self) -> sets.ParameterSet:
        """Collect the steps' `tune()` placeholders, with their ranges.

        Returns:
            A `ParameterSet`, from which a grid can be made.

        Examples:
            >>> rec = tb.recipe("Y ~ X", tb.datasets.sine()).step_ns("X", deg_free=tb.tune())
            >>> tb.grid_regular(rec.extract_parameter_set_dials(), levels=3)["deg_free"].tolist()
            [1, 8, 15]
        """
        return sets.ParameterSet.of(self.tunables())

    extract_parameter_dials = sets.extract_parameter_dials

    def tunables(self) -> list[Tunable]:
        """The `tune()` placeholders that have no value yet."""
        return [tunable for step in self.steps for tunable in step.tunables()]

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with the placeholders of these ids filled in."""
        steps = (step.with_values(values) if step.tunables() else step for step in self.steps)
        return replace(self, steps=tuple(steps))

    def with_step(self, step: BaseStep) -> Self:
        """A copy with one more step."""
        ids = [earlier.id for earlier in self.steps]
        if step.id in ids:
            raise SpecError(f"Two steps have the id {step.id!r}. Give one another.")
        id = step.id or free_name(f"{step.name}_{len(ids) + 1}", ids)
        return replace(self, steps=(*self.steps, replace(step, id=id)))

    @property
    def synthesizes_rows(self) -> bool:
        """Whether a step makes rows from several others, which no later split can separate."""
        return any(isinstance(step, RowStep) and step.synthesizes for step in self.steps)

    @property
    def reveals_outcome(self) -> bool:
        """Whether a step transforms training rows with what it learned from their own outcomes."""
        return any(step.cross_fit is False for step in self.steps)

    @property
    def columns_depend_on_rows(self) -> bool:
        """Whether other training rows may give other columns, through their levels or a filter."""
        chooses = any(step.encodes_levels or step.learns_columns for step in self.steps)
        return chooses or self.reveals_outcome

    @property
    def changes_class_rates(self) -> bool:
        """Whether a step changes the distribution of the outcome in the training rows."""
        outcomes = [name for name, held in self.roles.items() if "outcome" in held]
        return any(isinstance(s, RowStep) and s.changes_rates(outcomes) for s in self.steps)

    def as_sklearn(self) -> "RecipeTransformer":
        """Wrap the recipe as a scikit-learn transformer, for use in a `Pipeline`.

        Its `set_params` takes the ids of the `tune()` placeholders. Steps that add or drop rows are
        refused, because a transformer cannot change `y`.

        Returns:
            A transformer whose output is a data frame of the predictors.

        Examples:
            >>> train = pd.DataFrame({"x": [10, 20, 30], "y": [1, 0, 1]})
            >>> transformer = tb.recipe("y ~ .", train).step_center("x").as_sklearn()
            >>> transformer.fit_transform(train[["x"]])["x"].tolist()
            [-10.0, 0.0, 10.0]
        """
        from tidyboost.recipes.sklearn_adapter import RecipeTransformer

        return RecipeTransformer(replace(self, data=None), random_state=resolve_seed(None))

    def predictor_names(self) -> list[str]:
        """The names of the input columns that are predictors."""
        return [name for name, held in self.roles.items() if "predictor" in held]

    def outcome_name(self) -> str:
        """The name of the outcome. It is an error to have none, or several."""
        outcomes = [name for name, held in self.roles.items() if "outcome" in held]
        if self.surv:
            outcomes = [self.surv.text, *(n for n in outcomes if n not in self.surv.columns)]
        if len(outcomes) != 1:
            raise SpecError(
                f"A model needs one outcome, but the recipe has {listing(outcomes)}. Name it in "
                'the formula, or with update_role("y", new_role="outcome").'
            )
        return outcomes[0]

    def inputs(self, data: pd.DataFrame, reserved: Collection[str]) -> Inputs:
        """The columns that a workflow reads. `reserved` ones hold weights, not predictors."""
        require_columns(data.columns, sorted(self._withheld), "the recipe")
        roles, outcome = self._roles_for_steps(data), self.outcome_name()
        inputs = required_columns.inputs(self.steps, roles, outcome, data, reserved)
        if self.time:
            require_columns(data.columns, placing := self.time.columns, "set_time()")
            inputs = replace(
                inputs,
                columns=tuple(dict.fromkeys([*inputs.columns, *placing])),
                optional=inputs.optional.difference(placing),
                declared_categorical=inputs.declared_categorical.union(placing),
            )
        derived = {outcome: self.surv} if self.surv else {}
        return replace(inputs, derived=derived, offsets=self._offsets)

    def learn(self, train: Dataset, context: FitContext) -> tuple[LearnedSteps, Dataset]:
        """Learn from a workflow's training rows, and give the rows that its model trains on."""
        return learn_for_model(self.steps, self.roles, self._withheld, train, context, self.time)

    @property
    def has_offset(self) -> bool:
        """Whether it gives the model an offset."""
        return bool(self._offsets)

    @property
    def _offsets(self) -> tuple[Variable, ...]:
        """The variables whose sum is the offset: the formula's, and those with that role."""
        return withheld.all_offsets(self.offsets, self.roles)

    @property
    def _withheld(self) -> frozenset[str]:
        """The columns that no step sees."""
        return frozenset(columns_of(*self._offsets, *filter(None, [self.surv])))

    def _roles_for_steps(self, table: pd.DataFrame) -> Mapping[str, tuple[str, ...]]:
        """The roles of the columns that steps may see. Raise if a step asks for another."""
        offsets, hidden = self._offsets, self._withheld
        withheld.check_roles(self.roles, offsets, self.surv)
        withheld.check_steps(self.steps, table, self.roles, offsets, self.surv)
        return {name: held for name, held in self.roles.items() if name not in hidden}

    def _table(self) -> pd.DataFrame:
        if self.data is None:
            raise SpecError(
                "A recipe from a workflow no longer holds its table. Use prep(training=...), and "
                "set roles before adding it."
            )
        return self.data

    def _chosen(self, columns: tuple[Selection, ...], new_role: str) -> list[str]:
        text("new_role", new_role)
        if not columns:
            raise SpecError("Name the columns whose role changes, or give a selector.")
        return select(self._table()[list(self.roles)], as_selectors(*columns), self.roles)

    add_step = custom.add_step
    code = source_code.code
    show_tokens = tokens.show_tokens
    step_BoxCox = transforms.step_BoxCox
    step_YeoJohnson = transforms.step_YeoJohnson
    step_bs = splines.step_bs
    step_center = scaling.step_center
    step_clean_levels = strings.step_clean_levels
    step_corr = filters.step_corr
    step_cut = bins.step_cut
    step_date = dates.step_date
    step_diff = lags.step_diff
    step_discretize = bins.step_discretize
    step_downsample = sampling.step_downsample
    step_dummy = dummies.step_dummy
    step_dummy_hash = dummies.step_dummy_hash
    step_filter = sampling.step_filter
    step_harmonic = harmonic.step_harmonic
    step_holiday = holidays.step_holiday
    step_ica = ica.step_ica
    step_impute_bag = impute_model.step_impute_bag
    step_impute_knn = impute_model.step_impute_knn
    step_impute_linear = impute_model.step_impute_linear
    step_impute_mean = impute_simple.step_impute_mean
    step_impute_median = impute_simple.step_impute_median
    step_impute_mode = impute_simple.step_impute_mode
    step_indicate_na = impute_simple.step_indicate_na
    step_integer = dummies.step_integer
    step_interact = interactions.step_interact
    step_lag = lags.step_lag
    step_lencode_glm = target.step_lencode_glm
    step_lencode_mixed = target.step_lencode_mixed
    step_lincomb = filters.step_lincomb
    step_log = transforms.step_log
    step_mutate = mutate.step_mutate
    step_naomit = sampling.step_naomit
    step_ngram = tokens.step_ngram
    step_normalize = scaling.step_normalize
    step_novel = factors.step_novel
    step_ns = splines.step_ns
    step_num2factor = factors.step_num2factor
    step_nzv = filters.step_nzv
    step_orderNorm = order_norm.step_orderNorm
    step_other = factors.step_other
    step_pca = pca.step_pca
    step_pca_truncated = pca.step_pca_truncated
    step_pls = pls.step_pls
    step_poly = splines.step_poly
    step_range = scaling.step_range
    step_regex = dummies.step_regex
    step_relevel = factors.step_relevel
    step_rm = filters.step_rm
    step_rose = rose.step_rose
    step_scale = scaling.step_scale
    step_select = filters.step_select
    step_select_vip = select_vip.step_select_vip
    step_smote = sampling.step_smote
    step_spatialsign = spatial_sign.step_spatialsign
    step_spline_natural = splines.step_spline_natural
    step_sqrt = transforms.step_sqrt
    step_stem = tokens.step_stem
    step_stopwords = tokens.step_stopwords
    step_string2factor = factors.step_string2factor
    step_text_normalization = strings.step_text_normalization
    step_textfeature = strings.step_textfeature
    step_texthash = term_counts.step_texthash
    step_tf = term_counts.step_tf
    step_tfidf = term_counts.step_tfidf
    step_time = dates.step_time
    step_tokenfilter = tokens.step_tokenfilter
    step_tokenize = tokens.step_tokenize
    step_tokenmerge = tokens.step_tokenmerge
    step_umap = umap.step_umap
    step_unknown = factors.step_unknown
    step_upsample = sampling.step_upsample
    step_window = lags.step_window
    step_zv = filters.step_zv


@refusing_r_arguments
def recipe(formula: str | Table | None = None, data: Table | str | None = None) -> Recipe:
    """Start a recipe, which is a list of preprocessing steps.

    The formula only gives the columns their roles. Add steps with the `step_*` methods, and then
    put the recipe in a `workflow`, or call `prep` and `bake` to use it by itself.

    Args:
        formula: The outcome and the predictors, such as `"y ~ ."`, or `"~ a + b"` for no outcome.
            It may not transform columns, except inside `offset(log(exposure))` and
            `Surv(time, event)`. Default: every column is included with no role, to be given one
            with `update_role`.
        data: The data frame. It may also come first, as in `frame.pipe(recipe, "y ~ .")`. It is
            required.

    Returns:
        A `Recipe` with no steps.

    Examples:
        >>> train = pd.DataFrame({"x": [10, 20, 30], "y": [1, 0, 1]})
        >>> tb.recipe("y ~ .", train).step_normalize(tb.all_numeric_predictors())
        Recipe (1 predictor, 1 outcome)
          1. step_normalize(all_numeric_predictors())
    """
    if formula is not None and not isinstance(formula, str):
        formula, data = data, formula
    frame = with_text_names(as_frame(data))
    names = frame.columns.tolist()
    if formula is None:
        return Recipe(dict.fromkeys(names, ()), data=frame)
    outcome, _, variables, offsets = split_formula(text("formula", formula))
    found = None if outcome is None else read_formula(str(formula), names).terms
    terms = found or read_terms(str(formula), names)
    plain = all(isinstance(variable, str | Surv | None) for variable in (outcome, *variables))
    if not plain or any(len(term) > 1 for term in terms.products):
        raise FormulaError(
            f"A recipe's formula only lists columns, but {formula!r} computes with them. Use "
            "steps for that, such as step_log(), step_mutate() or step_interact()."
        )
    roles: dict[str, tuple[str, ...]] = {name: ("predictor",) for (name,) in terms.products}
    surv, outcomes = (
        outcome if isinstance(outcome, Surv) else None,
        [] if outcome is None else [outcome],
    )
    for role, given in (withheld.OFFSET, offsets), ("outcome", outcomes):
        roles |= {name: (*roles.get(name, ()), role) for name in columns_of(*given)}
    withheld.check_roles(roles, offsets, surv)
    return Recipe(roles, data=frame, offsets=offsets, surv=surv)
