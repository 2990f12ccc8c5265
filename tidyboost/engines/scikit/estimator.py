"""Any scikit-learn estimator or pipeline as an engine."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from tidyboost.data.columns import Floats
from tidyboost.data.design import Design
from tidyboost.data.encoding import Encoder
from tidyboost.data.levels import from_codes, locate
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.errors import SpecError
from tidyboost.protocols.engine import Args, Engine
from tidyboost.running.run import Run

ESTIMATOR = ".estimator"
"""The key in `Args` of the unfitted estimator. No parameter of its own can have this name."""


class Estimator(Engine[Any, Any]):
    """Fits a clone. What it takes (levels, gaps, weights) is read from the estimator's parts."""

    name = "sklearn"

    def __init__(self, estimator: Any) -> None:
        parts, (prefix, last) = list(_parts(estimator)), _last_step(estimator)
        kinds = [type(part).__name__ for part in parts]
        own_coding = any(
            isinstance(part, ColumnTransformer)
            or (kind.endswith("Encoder") or getattr(part, "categorical_features", None) is not None)
            for part, kind in zip(parts, kinds, strict=True)
        )
        self.encoding = "codes" if own_coding else "one_hot"
        imputes = any(kind.endswith("Imputer") for kind in kinds)
        self.takes_gaps = imputes or get_tags(last).input_tags.allow_nan
        self.takes_weights = has_fit_parameter(last, "sample_weight")
        self.float32 = any(k in kind for kind in kinds for k in ("Tree", "Forest", "Boost"))
        self.weights_name = f"{prefix}sample_weight"
        own = type(estimator).__module__.startswith("sklearn.")
        self.ignores_names = own and len(parts) == 1 and not own_coding

    def gives_probabilities(self, args: Args) -> bool:
        """If the estimator has `predict_proba` with these parameters."""
        return hasattr(_configured(args), "predict_proba")

    def prepare(self, train: Design, args: Args, run: Run) -> Any:
        """A frame. It is slow to validate, so where no one will read the names, a matrix."""
        return train.matrix(order="F") if self.ignores_names and not run.keep else _frame(train)

    def fit(self, data: Any, train: Design, args: Args, run: Run) -> Any:
        """Seed each part that has no seed, and keep each within the thread budget."""
        estimator = _configured(args)
        for part in _parts(estimator):
            if getattr(part, "random_state", 0) is None:
                part.random_state = run.seed
            if getattr(part, "n_jobs", None) is not None:
                part.n_jobs = run.threads_within(part.n_jobs)
        y = _labels(train.outcome)[train.y] if train.classes else train.y.copy()
        weights = {} if train.weights is None else {self.weights_name: train.weights.copy()}
        # An estimator with copy=False may write to its input, which later fits share.
        estimator.fit(deepcopy(data) if run.cancel else data, y, **weights)
        return estimator

    def predict(self, state: Any, rows: Design, run: Run) -> Prediction:
        """The class is the estimator's own, which need not be the likeliest."""
        named = hasattr(state, "feature_names_in_") or not self.ignores_names
        x = partial(_frame, rows) if named else partial(rows.matrix, order="F")
        if not rows.classes:
            return Prediction(np.asarray(state.predict(x()), float).reshape(len(rows)))
        levels, prob, decision = rows.outcome.levels, None, None
        order = np.argsort(locate(np.asarray(state.classes_).tolist(), levels))
        if hasattr(state, "predict_proba"):
            if run.wanted != "class":
                prob = np.asarray(state.predict_proba(x()), float)[:, order]
            if run.wanted == "prob" and prob is not None:
                return Prediction.of_probabilities(prob)
        elif run.wanted is None and hasattr(state, "decision_function"):
            scores = np.asarray(state.decision_function(x()), float)
            scores = np.outer(scores, [-1, 1]) if scores.ndim == 1 else scores
            decision = scores[:, order] if scores.shape[1] == rows.classes else None
        classes = pd.Index(_labels(rows.outcome)).get_indexer(np.ravel(state.predict(x())))
        return Prediction(classes, prob, decision)

    def own_classes(self, state: Any) -> list[Any] | None:
        """Sorted, as scikit-learn has them."""
        return list(state.classes_.tolist()) if hasattr(state, "classes_") else None

    def importance(self, state: Any, columns: Encoder) -> Floats:
        """`feature_importances_` or the sizes of `coef_`, if a pipeline keeps the columns."""
        _, last = _last_step(state)
        values = getattr(last, "feature_importances_", getattr(last, "coef_", None))
        if values is None:
            raise SpecError(f"{type(last).__name__} has no measure of importance of its own.")
        names = columns.names
        if isinstance(state, Pipeline) and len(state) > 1:
            names = [str(name).rpartition("__")[2] for name in state[:-1].get_feature_names_out()]
        sizes = np.abs(np.atleast_2d(values)).sum(axis=0)
        if sorted(names) != sorted(columns.names) or len(sizes) != len(names):
            raise SpecError(
                "The pipeline's last step sees other columns than the model's. Read their "
                "importance from extract_fit_engine()."
            )
        return np.asarray(pd.Series(sizes, names)[columns.names])


def _configured(args: Args) -> Any:
    params = {k: v for k, v in args.items() if k not in (ESTIMATOR, "event_level")}
    return clone(args[ESTIMATOR]).set_params(**clone(params, safe=False))


def _parts(estimator: Any) -> Iterator[Any]:
    yield estimator
    # get_params takes a while, which adds up over a bag's small fits.
    if not all(isinstance(value, str | int | float | None) for value in vars(estimator).values()):
        yield from (part for part in estimator.get_params().values() if hasattr(part, "get_params"))


def _last_step(estimator: Any) -> tuple[str, Any]:
    """A pipeline's final estimator, after the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, last = _last_step(step)
    return f"{name}__{prefix}", last


def _labels(outcome: Outcome) -> Any:
    """The user's own classes, which a `class_weight` names. The library takes no fractions."""
    labels = np.array(outcome.levels)
    return labels.astype(str) if labels.dtype.kind in "fO" else labels


def _frame(rows: Design) -> pd.DataFrame:
    encoder = rows.encoder
    frame = pd.DataFrame(rows.matrix(order="F"), columns=encoder.names, copy=False)
    for name, count in zip(encoder.names, encoder.level_counts, strict=True):
        if count:
            frame[name] = from_codes(rows.sample.x[name], encoder.levels[name])
    return frame
