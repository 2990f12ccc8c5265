"""The conformance suite: what every engine promises, checked on small generated tables.

The docstring of each check is its failure message. The first line states the promise, and the
rest says how to keep it. The checks raise their own errors, so they need no test framework.
"""

import inspect
import os
import pickle
import re
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property, partial
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

from tidyboost.arguments import flag
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Mode
from tidyboost.data.weights import importance_weights
from tidyboost.engines.registry import ENGINES, show_engines
from tidyboost.errors import (
    DataError,
    MissingExtraError,
    SpecError,
    TidyboostError,
    UnseenLevelWarning,
    warn,
)
from tidyboost.evaluation import control_grid
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.preprocessing import preprocess
from tidyboost.fitting.validation import read_table
from tidyboost.models.specs import ModelSpec
from tidyboost.params import grid_regular
from tidyboost.params.placeholders import tune
from tidyboost.protocols.booster import Booster
from tidyboost.resampling import initial_time_split, vfold_cv
from tidyboost.runtime.context import CancelledError, FitContext
from tidyboost.saving import archive, load
from tidyboost.saving.codec import Decoder
from tidyboost.scoring import accuracy, brier_class, rmse

_CLASSES = {"two": ["no", "yes"], "three": ["a", "b", "c"]}
_MODES: dict[str, Mode] = {
    "number": "regression",
    "count": "regression",
    "two": "classification",
    "three": "classification",
    "quantiles": "quantile regression",
    "times": "censored regression",
}
_QUANTILE_LEVELS = (0.1, 0.5, 0.9)
_EVAL_TIME = (1.5, 0.7)  # an engine must not assume that they are in order
# Any other path parameter is tried at three values from its tuning range.
_PATH_VALUES: dict[str, list[float]] = {
    "trees": [1, 4, 12],
    "epochs": [1, 4, 12],
    "times": [1, 3, 5],
    "neighbors": [1, 4, 9],
    "num_terms": [1, 3, 12],
    "penalty": [0.0, 0.003, 0.1, 50.0],
    "min_n": [3, 20],
    "tree_depth": [1, 4],
    "cost_complexity": [0.0, 0.05],
}


class EngineCheckError(TidyboostError, AssertionError):
    """An engine failed one or more of the checks of `check_engine`."""


def check_engine(spec: ModelSpec, *, multiclass: bool = True) -> None:
    """Check that an engine keeps the promises that the rest of tidyboost relies on.

    This is the counterpart of scikit-learn's `check_estimator`, and the built-in engines pass the
    same checks. It fits the model a few dozen times on tables of 150 rows, in each mode that the
    engine has. It checks that the model learns and is reproducible, that its predictions do not
    depend on how rows arrive, that it handles case weights, offsets, missing values and rare
    classes as it declares, that it reads sparse rows as dense ones if it takes them, and that it
    can be pickled and saved.

    Args:
        spec: A model that uses the engine, with no `tune()` placeholder. Give it arguments that
            make it quick to fit. If it has a mode, only that mode is checked.
        multiclass: False for a classifier that takes only two classes. Default: True.

    Raises:
        EngineCheckError: If any check fails. It lists each broken promise, and how to mend it.

    Examples:
        >>> tb.extend.check_engine(tb.linear_reg())
    """
    failures: dict[str, EngineCheckError] = {}
    for name, check in engine_checks(spec, multiclass=multiclass).items():
        try:
            check()
        except EngineCheckError as error:
            # One fault is reported once, though it may fail many checks for many outcomes.
            if str(error.__cause__) not in [str(each.__cause__) for each in failures.values()]:
                failures.setdefault(name.partition("-")[0], error)
    if failures:
        title = f"The {spec.engine} engine of {spec.model}() failed its checks."
        message = "\n\n".join([title, *map(str, failures.values())])
        first = next(iter(failures.values()))
        raise EngineCheckError(message) from first.__cause__


def engine_checks(spec: ModelSpec, *, multiclass: bool = True) -> dict[str, Callable[[], None]]:
    """List the checks of `check_engine`, so that a test suite can run each as a test of its own.

    Args:
        spec: A model that uses the engine, as for `check_engine`.
        multiclass: False for a classifier that takes only two classes. Default: True.

    Returns:
        The checks that apply to the engine, by name. Each takes no arguments, and raises
        `EngineCheckError` if it fails.

    Examples:
        >>> checks = tb.extend.engine_checks(tb.linear_reg())
        >>> list(checks)[:2]
        ['learns-number', 'is_reproducible_and_quiet-number']
        >>> checks["learns-number"]()
    """
    if not isinstance(spec, ModelSpec) or spec.tunables():
        raise SpecError(
            "`spec` must be a model that uses the engine and has no tune() placeholder, such as "
            f"linear_reg(engine='mine'), not {spec!r}."
        )
    modes = [spec.require_mode()] if spec.mode else set(spec.modes) & set(spec.load_engine().modes)
    number = "count" if spec.model == "poisson_reg" else "number"
    outcomes = [number] if "regression" in modes else []
    if "classification" in modes:
        is_multiclass = flag("multiclass", multiclass) and spec.model != "logistic_reg"
        outcomes += ["two", "three"] if is_multiclass else ["two"]
    others = [each for each in ("quantiles", "times") if _MODES[each] in modes]
    cases = [_Case(in_mode(spec, each), each, outcomes or others) for each in outcomes + others]
    return {
        f"{check.__name__[1:]}-{case.outcome}": partial(_run, check, case)
        for case in cases
        for check, applies in _CHECKS.items()
        if applies(case)
    }


@dataclass
class _Case:
    """A spec and one kind of outcome, with the fitted model that its checks share."""

    spec: ModelSpec
    outcome: str
    all_outcomes: list[str]

    def __post_init__(self) -> None:
        self.engine: Any = self.spec.load_engine()
        self.args = self.spec.engine_args()

    def table(self, rows: int = 150, seed: int = 0) -> pd.DataFrame:
        """Generate a table with this case's kind of outcome."""
        return example_table(self.outcome, rows, seed)

    def amounts(self, predicted: pd.DataFrame) -> "pd.Series[float]":
        """One number for each row that rises with `y`, from the result of `all_predictions`."""
        name = next((n for n in (".pred", ".pred_0.5", ".pred_time") if n in predicted), None)
        if name is not None:
            return predicted[name]
        first = _CLASSES[self.outcome][0]
        return 1.0 - predicted.get(f".pred_{first}", predicted[".pred_class"] == first)

    def fit(self, data: pd.DataFrame, **args: Any) -> FittedModel:
        """Fit the spec with a fixed seed, and with any of its arguments changed."""
        return self.spec.set_args(**args).fit(example_formula(self.outcome), data, seed=0)

    def design_matrix(self, rows: int) -> DesignMatrix:
        """Encode a table, for checks that call the engine's methods directly."""
        workflow = self.model.workflow
        _, dataset = read_table(workflow, self.table(rows), RowMetadata.plain(rows))
        outcome = self.model.engine_fit.input_pipeline.outcome
        return preprocess(workflow, dataset, outcome, 0, FitContext()).train

    @cached_property
    def model(self) -> FittedModel:
        return self.fit(self.table())

    @cached_property
    def new(self) -> pd.DataFrame:
        return self.table(60, seed=1)

    @cached_property
    def predicted(self) -> pd.DataFrame:
        return all_predictions(self.model, self.new)


_Check = Callable[[_Case], None]
_CHECKS: dict[_Check, Callable[[_Case], object]] = {}


def _check(applies: Callable[[_Case], object] = lambda case: True) -> Callable[[_Check], _Check]:
    """Add a function to the suite, for the cases that it applies to."""

    def add(check: _Check) -> _Check:
        _CHECKS[check] = applies
        return check

    return add


def _once(case: _Case) -> bool:
    """Select one case, for a promise that does not depend on the outcome."""
    return case.outcome == case.all_outcomes[-1]


def _run(check: _Check, case: _Case) -> None:
    try:
        for step in (_fits, check):
            step(case)
    except Exception as error:
        promise, _, remedy = (inspect.getdoc(step) or step.__name__).partition("\n\n")
        found = str(error) if type(error) is AssertionError else f"{type(error).__name__}: {error}"
        is_class = case.outcome in _CLASSES
        where = f"With {case.outcome} classes" if is_class else f"In {case.spec.mode}"
        lines = [promise, f"{where}: {found}", " ".join(remedy.split())]
        raise EngineCheckError("\n  ".join(lines)) from error


def _fits(case: _Case) -> None:
    """The engine must fit a small table without an error.

    The fault is in `prepare` or `fit`, or in a booster's `rounds`. The traceback shows the line.
    """
    _ = case.model


@_check()
def _learns(case: _Case) -> None:
    """The model must learn a simple signal, and any probabilities must be valid.

    `predict` returns `Prediction(numbers)` in regression. In classification, `train.y` holds the
    classes as 0, 1, 2..., and `Prediction.of_probabilities` takes a column for each in that order.
    """
    predicted, y = case.predicted, case.new["y"]
    if case.outcome not in _CLASSES:
        r = np.corrcoef(case.amounts(predicted), y)[0, 1]
        _require(r > 0.6, f"the correlation of its predictions with the outcome is {r:.2f}.")
        return
    baseline, classes = 1.4 / y.nunique(), predicted[[".pred_class"]]
    _require((classes[".pred_class"] == y).mean() > baseline, "it does little better than a guess.")
    _require_equal(case.model.predict(case.new), classes, "predict() and augment() disagree.")
    if case.engine.gives_probabilities(case.args):
        prob = case.model.predict(case.new, type="prob")
        _require(np.allclose(prob.sum(axis=1), 1, 1e-7, 1e-6), "probabilities do not sum to 1.")
        _require((prob >= 0).all(axis=None), "some probabilities are negative.")
        is_right = prob.idxmax(axis=1) == ".pred_" + y
        _require(is_right.mean() > baseline, "the true class is seldom the most probable one.")


@_check(lambda case: case.outcome == "quantiles")
def _predicts_each_quantile(case: _Case) -> None:
    """More of the outcomes must fall below a high quantile than below a low one.

    Give `estimate` a column for each of `rows.outcome.quantile_levels`.
    """
    low, _, high = case.predicted.gt(case.new["y"], axis="index").mean()
    found = f"{low:.0%} are below its 0.1 quantile, and {high:.0%} below its 0.9 quantile."
    _require(low < 0.4 and high > 0.6, found)


@_check(lambda case: case.outcome == "times")
def _predicts_survival(case: _Case) -> None:
    """The probability of survival must fall with time, and rise with the other predictions.

    Give `survival` a column for each of `context.eval_time`, in that order. A larger `linear_pred`
    means longer survival.
    """
    predicted = case.predicted
    late, early = (predicted[f".pred_survival_{time}"] for time in _EVAL_TIME)
    _require((late <= early).all() and late.mean() < early.mean(), "it does not fall with time.")
    for name in predicted.columns.intersection([".pred_time", ".pred_linear_pred"]):
        r = predicted[name].rank().corr(late.rank())
        _require(r > 0.6, f"its rank correlation with {name} is {r:.2f}.")


@_check(lambda case: case.outcome == "times")
def _respects_censoring(case: _Case) -> None:
    """A censored time must count as a lower bound, and not as the time of an event.

    `split_times(train.y)` gives the times, and whether each ended in the event.
    """
    data = case.table()
    censored, ended = (
        all_predictions(case.fit(data.assign(event=event)), case.new)[".pred_time"].median()
        for event in (data.index % 2, 1)
    )
    _require(censored > 1.02 * ended, "censoring half the rows does not lengthen its times.")


@_check()
def _is_reproducible_and_quiet(case: _Case) -> None:
    """Two fits with one seed must be identical, and must print nothing and leave no file.

    Take all randomness from `context.seed`, and turn off the library's logs and output files.
    """
    expected = case.predicted
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with _no_output():
            again = all_predictions(case.fit(case.table()), case.new)
        _require(not os.listdir(), f"it wrote {os.listdir()}.")
    _require_equal(again, expected, "a second fit predicts differently.", check_exact=True)


@_check()
def _reuses_prepared_data(case: _Case) -> None:
    """`fit` must not change the result of `prepare`, which the candidates of a search share.

    Copy an array before you change it in place.
    """
    engine, train, context = case.engine, case.design_matrix(80), FitContext()
    data = engine.prepare(train, case.args, context)
    first, second = (
        engine.predict(engine.fit(data, train, case.args, context), train, context).estimate
        for _ in range(2)
    )
    _require(np.allclose(first, second), "a second fit on the same `data` predicts differently.")


@_check()
def _predicts_each_row_alone(case: _Case) -> None:
    """A row's prediction must not depend on the other rows, or on the order of the columns.

    Compute every statistic, such as a mean, from the training rows, and keep it in the state.
    """
    model, new, predicted = case.model, case.new, case.predicted
    reordered = new.iloc[::-1, ::-1].assign(extra=1)
    reordered["kind"] = pd.Categorical(reordered["kind"], ["top", "other", "low", "mid"])
    _require_equal(all_predictions(model, reordered), predicted[::-1], "reordering changes them.")
    _require_equal(all_predictions(model, new[7:8]), predicted[7:8], "one row alone differs.")
    _require_equal(all_predictions(model, new[:0]), predicted[:0], "an empty table differs.")


@_check()
def _pickles(case: _Case) -> None:
    """A fitted model must survive pickling, which is how it returns from a worker process.

    Keep open files, locks and the like out of the state.
    """
    import cloudpickle

    # A user's class may have no importable name, so it goes by cloudpickle, as for workers.
    is_built_in = type(case.engine).__module__.startswith("tidyboost.")
    copy = pickle.loads((pickle if is_built_in else cloudpickle).dumps(case.model))
    _require_equal(
        all_predictions(copy, case.new), case.predicted, "the copy predicts differently."
    )


@_check(_once)
def _saves(case: _Case) -> None:
    """A fitted model must predict the same after `save` and `load`.

    Make the state of numbers, text, arrays, lists, tuples and dicts, or of dataclasses that you
    list in `register_engine(..., state_classes=)`. It may also hold scikit-learn estimators.
    """
    with tempfile.TemporaryDirectory() as folder:
        try:
            case.model.save(path := os.path.join(folder, "model.zip"))
        except MissingExtraError as error:
            warn(f"Saving was not checked. {error}")
            return
        # The file was written just above, so every type in it can be trusted.
        _, members = archive.read(path, archive.MAX_BYTES)
        loaded = load(path, trusted=Decoder(members).untrusted())
    _require_equal(all_predictions(loaded, case.new), case.predicted, "it predicts differently.")


@_check()
def _uses_or_refuses_weights(case: _Case) -> None:
    """Case weights must affect the fit, unless the engine refuses them.

    Use `train.weights`, which is None if there are none, or set `takes_weights = False`.
    """
    # Each row has a copy with a conflicting outcome, so even a model that memorizes its rows must
    # choose between the two by their weights.
    data = case.table()
    is_class = case.outcome in _CLASSES
    copies = data.assign(y=data["y"].min() if is_class else data["y"] + 5)

    def mean(copy_weight: float) -> Any:
        both = pd.concat([data.assign(w=1.0), copies.assign(w=copy_weight)], ignore_index=True)
        formula, weights = example_formula(case.outcome), importance_weights("w")
        model = case.spec.fit(formula, both, case_weights=weights, seed=0)
        return case.amounts(all_predictions(model, data)).mean() * (-1 if is_class else 1)

    if not case.engine.takes_weights:
        _require_error(partial(mean, 4), SpecError, "cannot use case weights")
        return
    moved = mean(4) > mean(1 / 4) + 0.01
    _require(moved, "its predictions did not move towards the rows with large weights.")


@_check(lambda case: case.outcome != "three" if case.engine.supports_offset else _once(case))
def _uses_or_refuses_offsets(case: _Case) -> None:
    """An engine with `supports_offset = True` must add an offset in both `fit` and `predict`.

    Add `train.offset` and `rows.offset` on the scale of the link. They are None if there is none.
    Raise in `check_offset` for the modes and arguments that cannot take one.
    """
    formula = example_formula(case.outcome, "signal + noise + kind + offset(shift)")

    def fit(shift: float) -> FittedModel:
        return case.spec.fit(formula, case.table().assign(shift=shift), seed=0)

    def mean(model: FittedModel, shift: float) -> float:
        return float(case.amounts(all_predictions(model, case.new.assign(shift=shift))).mean())

    try:
        plain = fit(0.0)
    except SpecError as error:
        _require("offset" in str(error), f"it raised the wrong error: {error}")
        return
    start = mean(plain, 0.0)
    change = abs(mean(plain, 1.0) - start)
    _require(change > 0.01, "the offset of new rows does not change their predictions.")
    left = abs(mean(fit(1.0), 1.0) - start)
    _require(left < change / 2, "the fit does not make up for the offset of the training rows.")


@_check(lambda case: case.outcome == "three" and case.engine.takes_weights)
def _ignores_a_class_with_no_weight(case: _Case) -> None:
    """A class whose rows all have a weight of zero must never be predicted.

    Such rows never reach the engine, so take the number of classes from `train.classes`.
    """
    data = case.table()
    x, y = data.drop(columns="y"), data["y"]
    model = case.spec.fit_xy(x, y, case_weights=1.0 * (y != "b"), seed=0)
    predicted = model.predict(data)[".pred_class"]
    _require("b" not in set(predicted), "it predicted that class.")
    _require((predicted == y)[y != "b"].mean() > 0.8, "it confuses the other classes.")


@_check(lambda case: case.outcome == "three")
def _keeps_an_absent_class(case: _Case) -> None:
    """A class that a training fold lacks must get a probability of zero.

    Predict only the `train.classes` classes that `fit` saw. tidyboost adds the others.
    """
    data = case.table().sort_values("y", key=lambda y: y == "b", ignore_index=True)
    split, control = initial_time_split(data, prop=0.6), control_grid(seed=0, verbose=False)
    results = case.spec.last_fit("y ~ .", split, metrics=accuracy, control=control)
    predicted, y = all_predictions(results.extract_workflow(), data), data["y"]
    classes = predicted[".pred_class"]
    _require(list(classes.cat.categories) == ["a", "b", "c"], "a class is not listed.")
    _require((classes == y)[y != "b"].mean() > 0.8, "it confuses the other classes.")
    _require((predicted.get(".pred_b", np.zeros(1)) == 0).all(), "its probability is not zero.")


@_check(lambda case: case.outcome == "two")
def _takes_either_event(case: _Case) -> None:
    """The predicted classes must not depend on which of two classes is the event.

    If the library gives the probability of `train.event`, use `Prediction.of_event`.
    """
    classes = case.fit(case.table(), event_level="yes").predict(case.new)[".pred_class"]
    _require((classes == case.predicted[".pred_class"]).mean() > 0.9, "the classes change.")


@_check(_once)
def _uses_or_refuses_missing_values(case: _Case) -> None:
    """An engine with `supports_missing = True` must fit and predict rows that hold NaN.

    Handle NaN in `matrix()`, or set `supports_missing = False`, and it never reaches the engine.
    """

    def with_missing(data: pd.DataFrame) -> pd.DataFrame:
        signal, kind = data["signal"], data["kind"]
        return data.assign(
            signal=signal.mask(data.index % 9 == 0), kind=kind.mask(data.index % 11 == 0)
        )

    train, new = with_missing(case.table()), with_missing(case.new)
    is_complete, predicted = new.notna().all(axis=1), all_predictions(case.model, new)
    _require_equal(predicted[is_complete], case.predicted[is_complete], "complete rows change.")
    expected = case.engine.supports_missing or new["signal"].notna()
    _require((predicted.notna().all(axis=1) == expected).all(), "the wrong rows are predicted.")
    if case.engine.supports_missing:
        _require(all_predictions(case.fit(train), new).notna().all(axis=None), "it predicts NaN.")
    else:
        _require_error(partial(case.fit, train), DataError, "'signal'.*missing")


@_check(lambda case: _once(case) and case.engine.supports_sparse and case.outcome != "times")
def _predicts_the_same_from_either_storage(case: _Case) -> None:
    """An engine with `supports_sparse = True` must read sparse rows as it reads dense ones.

    A cell that `sparse()` leaves out is a zero, and is not missing. New rows can be dense though
    the training rows were sparse, so record in the state any choice that `is_sparse` decided.
    """
    x, y = sparse_example(case.outcome)
    model, new, y = case.spec.fit_xy(x[100:], y[100:], seed=0), x[:100], y[:100]

    def predict(rows: Any) -> pd.DataFrame:
        has_prob = case.outcome in _CLASSES and case.engine.gives_probabilities(case.args)
        return model.predict(rows, type="prob" if has_prob else None)

    predicted = predict(new)
    _require_equal(predict(new.toarray()), predicted, "dense rows predict differently.")
    _require_equal(predict(new[:1]), predicted[:1], "one row alone differs.")
    found = model.predict(new).iloc[:, int(case.outcome == "quantiles")]
    right = (found == y).mean() if case.outcome in _CLASSES else np.corrcoef(found, y)[0, 1]
    _require(right > 0.7, "it does not learn a simple signal from sparse rows.")


@_check(_once)
def _treats_an_unseen_level_as_missing(case: _Case) -> None:
    """A level that the training rows lack must be predicted as a missing one is, with one warning.

    Read the predictors from `rows.matrix()`, which encodes both in the same way.
    """
    model, new = case.model, case.new
    is_unseen = new.index < 5
    with warnings.catch_warnings(record=True, action="always") as caught:
        predicted = all_predictions(model, new.assign(kind=new["kind"].mask(is_unseen, "odd")))
    given = [(each.category, "'odd'" in str(each.message)) for each in caught]
    _require(given == [(UnseenLevelWarning, True)], f"it warned {[w.message for w in caught]}.")
    expected = all_predictions(model, new.assign(kind=new["kind"].mask(is_unseen)))
    _require_equal(predicted, expected, "the predictions differ.")


@_check(_once)
def _takes_any_column_name(case: _Case) -> None:
    """Unusual column names, and categoricals in place of text, must not change the model.

    Give the library the columns by position. `extract` must return the model, or its state.
    """
    names = {"signal": 'a [b] <{"c": 1}, $', "noise": "a_z\n", "kind": "é z"}
    model = case.fit(case.table().astype({"kind": "category"}).rename(columns=names))
    predicted = all_predictions(model, case.new.rename(columns=names))
    _require_equal(predicted, case.predicted, "the predictions differ.")
    _require(model.extract_fit_engine() is not None, "extract_fit_engine() gives None.")


@_check(_once)
def _gives_or_refuses_importance(case: _Case) -> None:
    """Variable importance, if the engine has any, must rank the strongest predictor first.

    `importance` returns one number for each column of `matrix()`, in the same order.
    """
    try:
        first = case.model.vi()["Variable"][0]
    except SpecError as error:
        _require("importance" in str(error), f"vi() raised: {error}")
    else:
        _require(first == "signal", f"it ranks {first!r} above 'signal'.")


@_check(lambda case: _once(case) and case.spec.model in ENGINES)
def _has_tunable_arguments(case: _Case) -> None:
    """Each main argument that the engine takes must have a range, and typos must be refused.

    Give the range in `register_model`, or in the engine's `ranges`. `native_args` lists only
    the names that the library knows.
    """
    spec = case.spec
    usable = [name for name in spec.args if name in case.engine.native_names]
    tunables = spec.set_args(**dict.fromkeys(usable, tune())).tunables()
    no_range = [tunable.id for tunable in tunables if not tunable.parameter]
    _require(not no_range, f"{no_range} has no range.")
    _require(spec.engine in set(show_engines(spec.model)["engine"]), "show_engines() omits it.")
    _require_error(partial(spec.set_args, num_treees=3), SpecError, "no argument 'num_treees'")


@_check(lambda case: case.engine.path_params(case.args))
def _path_equals_separate_fits(case: _Case) -> None:
    """Scores read off one fit by `predict_path` must equal those of separate fits.

    Leave an argument out of `path_params` if its other values cannot be read off exactly. The
    engine must also keep nothing on `self`, since threads share it.
    """
    names = case.engine.path_params(case.args)
    spec = case.spec.set_args(**dict.fromkeys(names, tune()))
    ranges: Any = spec.extract_parameter_set_dials()
    grid = {
        name: _PATH_VALUES.get(name) or grid_regular(ranges[name], levels=3).iloc[:, 0].tolist()
        for name in names
    }
    folds = vfold_cv(case.table(), v=2, seed=0)
    for_classes = brier_class if case.engine.gives_probabilities(case.args) else accuracy
    metric = for_classes if case.outcome in _CLASSES else {"regression": rmse}.get(str(spec.mode))
    formula, times = example_formula(case.outcome), _EVAL_TIME if case.outcome == "times" else None

    def scores(**options: Any) -> pd.DataFrame:
        control = control_grid(seed=0, verbose=False, **options)
        results = spec.tune_grid(
            formula, folds, grid=grid, metrics=metric, eval_time=times, control=control
        )
        return results.collect_metrics(summarize=False)

    separate = scores(n_jobs=1, extract=bool)  # with `extract`, each candidate has its own fit
    _require_equal(scores(n_jobs=2), separate, "the scores differ.", rtol=1e-6)


@_check(lambda case: isinstance(case.engine, Booster))
def _stops_at_the_best_round(case: _Case) -> None:
    """Early stopping must give the model of the round with the lowest validation loss.

    `cut(state, n)` must equal a fit of `n` rounds. `rounds` must yield the same growing state
    object each time, with the count so far.
    """
    data, rounds = case.table(), case.engine.rounds_arg
    fast = {"learn_rate": 0.6} if "learn_rate" in case.engine.native_names else {}
    with _no_output():
        model = case.fit(data, stop_iter=4, validation=0.3, **{rounds: 150}, **fast)
        best, losses = model.best_iteration or 0, model.validation_log["loss"]
        shorter = case.fit(data, validation=0.3, **{rounds: best}, **fast)
    _require(len(losses) == min(best + 4, 150), f"it evaluated {len(losses)} rounds.")
    _require(losses.argmin() + 1 == best, f"round {best} does not have the lowest loss.")
    found = "a fit of that many rounds predicts differently."
    _require_equal(all_predictions(model, data), all_predictions(shorter, data), found, atol=1e-6)


@_check(lambda case: isinstance(case.engine, Booster))
def _predicts_while_growing(case: _Case) -> None:
    """A booster must predict while it is still being fitted, and must stop when it is cancelled.

    `rounds` yields the same state object after each round, and `staged_predictor` reads the
    rounds that have been added to it since. If you override `fit`, call `context.check()` in it.
    """
    engine, train, context = case.engine, case.design_matrix(80), FitContext(keep_model=False)
    args = case.spec.set_args(**{engine.rounds_arg: 100}).engine_args()
    data, predict, staged = engine.prepare(train, args, context), None, {}
    for state, count in engine.rounds(data, train, args, context):
        predict = predict or engine.staged_predictor(state, train, context)
        staged[count] = predict(count).estimate
    _require(max(staged) == 100, f"it fitted {max(staged)} rounds of 100.")
    fitted = engine.fit(data, train, args, context)
    for count in (min(staged), 100):
        expected = engine.predict(engine.cut(fitted, count), train, context).estimate
        _require(np.allclose(staged[count], expected, 1e-7, 1e-6), f"round {count} differs.")
    (cancel := threading.Event()).set()
    endless = {**args, engine.rounds_arg: 100_000}
    fit = partial(engine.fit, data, train, endless, replace(context, cancel=cancel))
    _require_error(fit, CancelledError, "")


def in_mode(spec: ModelSpec, outcome: str) -> ModelSpec:
    """Give a spec the mode of one kind of outcome."""
    return spec.set_mode(_MODES[outcome], _QUANTILE_LEVELS if outcome == "quantiles" else None)


def example_formula(outcome: str, terms: str = ".") -> str:
    """The formula for a table with one kind of outcome."""
    return f"{'Surv(y, event)' if outcome == 'times' else 'y'} ~ {terms}"


def example_table(outcome: str, rows: int = 150, seed: int = 0) -> pd.DataFrame:
    """Generate rows whose `y` is a "number" or a "count", or has "two" or "three" classes.

    `y` depends mostly on `signal`, and a little on `kind`. For "quantiles" it is a number, and for
    "times" it is a time with a column `event`.
    """
    generator = np.random.default_rng(seed)
    x = pd.DataFrame(generator.normal(size=(rows, 2)).round(3), columns=["signal", "noise"])
    x["kind"] = generator.choice(["low", "mid", "top"], rows)
    score = 2 * x["signal"] + (x["kind"] == "top") + generator.normal(size=rows)
    if outcome == "count":
        return x.assign(y=(3 * np.exp(score / 4)).round())
    if outcome == "times":
        event = generator.random(rows) < 0.8
        return x.assign(y=np.exp(score / 5) * np.where(event, 1, 0.8), event=event)
    labels = _CLASSES.get(outcome)
    return x.assign(y=pd.qcut(score, len(labels), labels).astype(str) if labels else score)


def sparse_example(outcome: str) -> tuple[Any, Any]:
    """Generate a sparse matrix that is large enough to be kept so, and an outcome.

    A tenth of the columns are informative. Each is positive for some rows of one class, or of one
    value of the number, and is otherwise 0 or negative.
    """
    from scipy import sparse

    generator, labels = np.random.default_rng(0), _CLASSES.get(outcome)
    rows, informative, noise = 2300, 48, 432
    y = generator.integers(len(labels or "abc"), size=rows)
    is_own = y[:, None] == np.arange(informative) % (y.max() + 1)
    signal = np.where(is_own, 1, -1) * generator.uniform(1, 2, is_own.shape)
    signal *= generator.random(is_own.shape) < np.where(is_own, 0.8, 0.1)
    rest = generator.random((rows, noise)) < 0.005
    return sparse.csr_array(np.hstack([signal, rest])), np.array(labels)[y] if labels else 1.0 * y


def all_predictions(model: FittedModel, new: pd.DataFrame) -> pd.DataFrame:
    """Return every column that the model predicts, with a column for each time of survival."""
    new = new.drop(columns="y", errors="ignore")
    if not model.outcome.is_censored:
        return model.augment(new).filter(regex=r"^\.pred")
    long, count = model.augment(new, eval_time=_EVAL_TIME).filter(regex=r"^\.pred"), len(_EVAL_TIME)
    survival = long.pop(".pred_survival").to_numpy().reshape(-1, count)
    columns = {f".pred_survival_{time}": survival[:, at] for at, time in enumerate(_EVAL_TIME)}
    return long[::count].set_axis(new.index).assign(**columns)


def _require(condition: object, found: str) -> None:
    if not condition:
        raise AssertionError(found)


def _require_equal(left: pd.DataFrame, right: pd.DataFrame, found: str, **tolerance: Any) -> None:
    try:
        assert_frame_equal(left, right, **tolerance)
    except AssertionError as error:
        raise AssertionError(found) from error


def _require_error(call: Callable[[], object], kind: type[Exception], pattern: str) -> None:
    try:
        call()
    except kind as error:
        _require(re.search(pattern, str(error)), f"it raised the wrong error: {error}")
    else:
        raise AssertionError(f"it did not raise {kind.__name__}.")


@contextmanager
def _no_output() -> Iterator[None]:
    """Fail if the block prints, from Python or from a compiled library. Warnings do not count."""
    sys.stdout.flush()
    with tempfile.TemporaryFile() as file:
        with ExitStack() as stack:
            for descriptor in (1, 2):
                stack.callback(os.close, original := os.dup(descriptor))
                stack.callback(os.dup2, original, descriptor)
                os.dup2(file.fileno(), descriptor)
            text = StringIO()
            with redirect_stdout(text), redirect_stderr(text), warnings.catch_warnings(record=True):
                yield
        file.seek(0)
        printed = text.getvalue() + file.read().decode(errors="replace")
    _require(not printed, f"it printed {printed[:200]!r}.")
