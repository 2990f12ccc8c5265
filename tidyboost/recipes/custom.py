"""Steps that users write, which work on data frames."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, Unpack

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Ints, is_text, missing_mask, standardize
from tidyboost.data.frames import with_text_names
from tidyboost.data.schema import Field
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, FitError, SpecError, abridged, counted, listing
from tidyboost.params.placeholders import Tunable, Tune, fill, find_tunables
from tidyboost.recipes.arguments import RoleOptions
from tidyboost.recipes.base import BaseStep, NewColumns, R, State, step_args
from tidyboost.recipes.training import TrainingData
from tidyboost.recipes.user_code import missing_column, user_frame
from tidyboost.resampling.inner import inner_folds
from tidyboost.saving.registry import register_external

_FOLDS = 5


class Step:
    """The base class for a recipe step of your own.

    Write `learn`, which estimates what the step needs from the training rows, and `apply`, which
    transforms any rows. They correspond to `fit` and `transform` in scikit-learn, except that
    `learn` returns its state and does not store it. Add the step to a recipe with `add_step`.

    Make the class a frozen dataclass. Any of its fields can then be `tune()`, and after
    `register_step` a model that uses it can be saved.

    To learn from the outcome, write `learn(self, x, y)` and set `cross_fit`. `apply` never sees
    the outcome, so new data needs none.

    Attributes:
        cross_fit: For a step that learns from the outcome, how the training rows are transformed.
            With True, each is transformed by a state that was learned from the other four of five
            inner folds, so no row sees its own outcome. Use that for a step that could memorize
            the outcome, such as target encoding. With False, all are transformed by the one state
            that new data gets. Use that when states from different folds would give columns that
            are not comparable, as in partial least squares or feature selection. Out-of-bag
            scores, and ensembles that hold rows out after the step, are then refused.

    Examples:
        >>> class MeanEncode(tb.Step):
        ...     cross_fit = True
        ...
        ...     def learn(self, x, y):
        ...         return {name: y.groupby(x[name]).mean() for name in x}
        ...
        ...     def apply(self, x, means):
        ...         return pd.DataFrame({name: x[name].map(means[name]) for name in x})
        >>> train = pd.DataFrame({"city": ["Oslo", "Rome"] * 5, "y": [1.0, 3.0] * 5})
        >>> prepared = tb.recipe("y ~ city", train).add_step(MeanEncode(), "city").prep()
        >>> prepared.bake(pd.DataFrame({"city": ["Rome", "Oslo"]}))["city"].tolist()
        [3.0, 1.0]
    """

    cross_fit: ClassVar[bool | None] = None

    if TYPE_CHECKING:  # so that a checker accepts an override that takes `y` or `weights`
        learn: Callable[..., Any]
    else:

        def learn(self, x: pd.DataFrame) -> Any:
            """Estimate what `apply` needs from the training rows. By default, nothing is learned.

            An override may also take `y`, `weights` or both, by those names. `y` is the outcome as
            a Series, and rows whose outcome is missing are then left out. `weights` is a Series of
            the case weights, or None if there are none.

            Args:
                x: The selected columns of the training rows.

            Returns:
                The state, which is passed to `apply`.
            """
            return None

    def apply(self, x: pd.DataFrame, state: Any, /) -> pd.DataFrame:
        """Transform some rows. Each row's values must depend only on that row and the state.

        Args:
            x: The selected columns, of training rows or of new data.
            state: What `learn` returned.

        Returns:
            The columns that replace those of `x`, with the same rows and index.
        """
        raise SpecError(f"{type(self).__name__} needs a method apply(self, x, state).")


class CustomStepAdapter(BaseStep):
    """Runs a user's `Step` as a recipe step.

    The state holds the user's own (`learned`), and the types of the columns that go in (`takes`)
    and come out (`gives`).
    """

    name = "custom"
    reads_levels = True
    options: ClassVar = {**BaseStep.options, "role": "predictor"}

    def __repr__(self) -> str:
        step = repr(self.args["step"]) if self._fields else f"{self.call}()"
        return f"add_step({abridged([step, *self.terms()])})"

    @property
    def call(self) -> str:
        """The name of the user's class."""
        return type(self.args["step"]).__name__

    @property
    def _fields(self) -> dict[str, Any]:
        step = self.args["step"]
        if not is_dataclass(step) and any(isinstance(v, Tune) for v in vars(step).values()):
            raise SpecError(f"To tune {self.call}, make it a dataclass with that value as a field.")
        return {f.name: getattr(step, f.name) for f in fields(step)} if is_dataclass(step) else {}

    @property
    def runs_code(self) -> bool:
        """Always true."""
        return True

    @property
    def cross_fit(self) -> bool | None:
        """The user's choice."""
        choice = self.args["step"].cross_fit
        return None if choice is None else bool(choice)

    def tunables(self) -> list[Tunable]:
        """The `tune()` placeholders among the fields of the user's dataclass."""
        return find_tunables(self._fields, {}, "recipe", self.call)

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with those placeholders filled in."""
        if not self.tunables():
            return self
        step = replace(self.args["step"], **fill(self._fields, values))
        return replace(self, args={"step": step})

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        """Learn, and record the column types, to which all later data is converted."""
        takes = {name: Field.of(values, text=name in train.text) for name, values in x.items()}
        learned = self._learn(x, train, np.arange(len(train)))
        result = self._apply(x, takes, learned, len(train))
        made = {name: standardize(name, values) for name, values in result.items()}
        if taken := [n for n in made if n not in x and (n in train.columns or n in train.aside)]:
            raise DataError(f"{self.call} makes {listing(taken)}, which exists already. Rename it.")
        gives = {n: Field.of(values, text=is_text(result[n])) for n, values in made.items()}
        state = {"learned": learned, "takes": takes, "gives": gives}
        return state, self._out_of_fold(x, train, state) if self.cross_fit else made.items()

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        """Transform rows. A column that they lack is passed to the user's code as missing values.

        In that case, only the columns that the step changes in place are kept.
        """
        takes = state["takes"]
        absent = {n: missing_column(n, field, rows) for n, field in takes.items() if n not in x}
        gives = {n: field for n, field in state["gives"].items() if not absent or n in x}
        if not rows or not gives:
            return [(name, missing_column(name, field, rows)) for name, field in gives.items()]
        filled = {name: x.get(name, absent.get(name)) for name in takes}
        result = self._apply(filled, takes, state["learned"], rows)
        if result.keys() != state["gives"].keys():
            raise SpecError(
                f"{self.call} gave the columns {listing(state['gives'])} in training, but now "
                f"gives {listing(result)}. Decide the columns in learn()."
            )
        return [(name, field.conform(name, result[name])) for name, field in gives.items()]

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        """The columns that the user's `apply` did not return."""
        return [name for name in x if name not in state["gives"]]

    def takes_unseen(self, name: str, state: State) -> bool:
        """Text is passed on as it is, but a categorical keeps the levels that it declares."""
        return bool(state["takes"][name].text)

    def text_in(self, made: Columns, state: State, train: TrainingData) -> Iterable[str]:
        """The columns that the user's `apply` returned as text."""
        return [name for name, field in state["gives"].items() if field.text]

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        """The user's state if it is a table, and otherwise the selected columns."""
        if isinstance(state["learned"], pd.DataFrame | pd.Series):
            return pd.DataFrame(state["learned"]).copy()
        return super().tidy(columns, state)

    def _learn(self, x: Columns, train: TrainingData, rows: Ints) -> Any:
        """Call the user's `learn` on some training rows, with the arguments that it asks for."""
        extra: dict[str, Any] = {}
        if self.cross_fit is not None:
            name = self._outcome(x, train)
            rows = rows[~missing_mask(train.columns[name])[rows]]
            extra["y"] = user_frame({name: train.columns[name][rows]}, train.text, len(rows))[name]
        if "weights" in inspect.signature(self.args["step"].learn).parameters:
            extra["weights"] = None if train.weights is None else pd.Series(train.weights[rows])
        frame = user_frame({n: values[rows] for n, values in x.items()}, train.text, len(rows))
        return self._call("learn", frame, **extra)

    def _outcome(self, x: Columns, train: TrainingData) -> str:
        """The name of the outcome, which must not be among the columns that `apply` gets."""
        outcomes = train.with_role("outcome")
        if len(outcomes) != 1:
            raise SpecError(
                f"{self.call} learns from one outcome, but the recipe has {listing(outcomes)}. "
                "Name it in the formula."
            )
        if outcomes[0] in x:
            raise SpecError(
                f"{self.call} gets the outcome {outcomes[0]!r} as `y`, so its columns must not "
                "include it. Select predictors only, as all_numeric_predictors() does."
            )
        return outcomes[0]

    def _out_of_fold(self, x: Columns, train: TrainingData, state: State) -> NewColumns:
        """Transform each training row with a state that was learned without it."""
        y = train.columns[self._outcome(x, train)]
        strata = None if isinstance(y, np.ndarray) else pd.factorize(y)[0]
        folds = inner_folds(train.row_metadata, strata, v=_FOLDS, seed=train.seed)
        covered = np.sort(np.concatenate([held for _, held in folds]))
        # With a time order, no fold holds out the earliest rows, so they learn from the later ones.
        if len(earliest := np.setdiff1d(np.arange(len(train)), covered)):
            folds.append((covered, earliest))
        parts = []
        for rows, held in folds:
            learned = self._learn(x, train, rows)
            result = self._apply({n: x[n][held] for n in x}, state["takes"], learned, len(held))
            if result.keys() != state["gives"].keys():
                raise SpecError(
                    f"{self.call} gives other columns when it learns from other rows, so it cannot "
                    "be cross-fitted. Set `cross_fit = False` in its class."
                )
            parts.append(pd.DataFrame(result).set_axis(held))
        table = pd.concat(parts).sort_index()
        return [(name, field.conform(name, table[name])) for name, field in state["gives"].items()]

    def _apply(self, x: Columns, takes: Mapping[str, Field], learned: Any, rows: int) -> Columns:
        """Call the user's `apply`, and check that it kept the rows."""
        text = {name for name, field in takes.items() if field.text}
        result = self._call("apply", user_frame(x, text, rows), learned)
        if not isinstance(result, pd.DataFrame) or not result.index.equals(pd.RangeIndex(rows)):
            raise FitError(
                f"{self.call}.apply() must return a data frame of the {counted(rows, 'row')} that "
                "it is given, in order, with their index."
            )
        return {str(name): values for name, values in with_text_names(result).items()}

    def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return getattr(self.args["step"], method)(*args, **kwargs)
        except Exception as error:
            raise FitError(f"{self.call}.{method}() failed: {error!r}") from error


def _check_learn(step: Step) -> None:
    """Raise unless `learn` can be called with what the step asks for."""
    name, signature = type(step).__name__, inspect.signature(step.learn)
    y = signature.parameters.get("y")
    if step.cross_fit is None and y is not None and y.default is y.empty:
        raise SpecError(
            f"{name} learns from the outcome, so its class must set `cross_fit`. With True, "
            "training rows get out-of-fold values, as target encoding needs. With False, they are "
            "transformed as new rows are, as partial least squares or feature selection needs."
        )
    extra = ["y"] * (step.cross_fit is not None) + ["weights"] * ("weights" in signature.parameters)
    try:
        signature.bind("x", **dict.fromkeys(extra))
    except TypeError as error:
        raise SpecError(
            f"Cannot call {name}.learn{signature}. Write learn(self, x), or with `cross_fit` set, "
            "learn(self, x, y). Either may also take `weights`."
        ) from error


@step_args(CustomStepAdapter)
def add_step(recipe: R, step: Step, /, *columns: Selection, **options: Unpack[RoleOptions]) -> R:
    """Add a step of your own to the recipe.

    Args:
        step: An instance of a subclass of `Step`.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> class Square(tb.Step):
        ...     def apply(self, x, state):
        ...         return x**2
        >>> train = pd.DataFrame({"x": [2, 3]})
        >>> tb.recipe("~ x", train).add_step(Square(), "x").prep().bake(train)["x"].tolist()
        [4.0, 9.0]
    """
    if not isinstance(step, Step):
        raise SpecError(f"add_step() takes an instance of a Step subclass first, not {step!r}.")
    _check_learn(step)
    return recipe.with_step(CustomStepAdapter.of(columns, options, step=step))


def register_step(name: str, step_class: type[Step]) -> None:
    """Register a step of your own, so that recipes and models that use it can be saved.

    The file holds the name, the step's dataclass fields and its state, but no code. So a program
    that loads the file must first define the class and register it under the same name. The
    fields and the state may hold numbers, text, lists, dicts, numpy arrays, and pandas Series and
    data frames. A step needs no registration to be fitted or tuned, even on worker processes.

    Args:
        name: The name under which saved files know the step. Registering a name again replaces
            the earlier class.
        step_class: A subclass of `Step`, which is a dataclass or has no attributes.

    Examples:
        >>> class Center(tb.Step):
        ...     def learn(self, x):
        ...         return x.mean()
        ...
        ...     def apply(self, x, means):
        ...         return x - means
        >>> from tidyboost.extend import register_step
        >>> register_step("my_center", Center)
        >>> train = pd.DataFrame({"x": [1.0, 3.0]})
        >>> tb.recipe("~ x", train).add_step(Center(), "x").prep().save("centered.zip")
        >>> tb.load("centered.zip").bake(train)["x"].tolist()
        [-1.0, 1.0]
    """
    is_step = isinstance(step_class, type) and issubclass(step_class, Step)
    if not (isinstance(name, str) and name and is_step):
        raise SpecError(
            'register_step() takes a name and a Step subclass, as in register_step("clip", Clip), '
            f"not {name!r} and {step_class!r}."
        )
    register_external("step", name, step_class)
