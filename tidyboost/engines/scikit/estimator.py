"""Any scikit-learn estimator or pipeline as an engine."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from tidyboost.data.columns import Floats
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Invariance
from tidyboost.engines.catboost.tree_export import read_tree as read_catboost_tree
from tidyboost.engines.lightgbm.tree_export import read_tree as read_lightgbm_tree
from tidyboost.engines.scikit import parts
from tidyboost.engines.scikit.inputs import InputFormatter
from tidyboost.engines.scikit.parts import boxed, last_step, library_of, parts_of, unboxed
from tidyboost.engines.scikit.tree_export import read_tree
from tidyboost.engines.scikit.unseen_levels import predict_with_unseen
from tidyboost.engines.scikit.weighting import fit_weighted, without_weights
from tidyboost.engines.storage import has_stored_nan, trains_sparse
from tidyboost.engines.xgboost.tree_export import read_tree as read_xgboost_tree
from tidyboost.errors import SpecError
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import FitContext

ESTIMATOR = ".estimator"
"""The key in `Args` of the unfitted estimator. No parameter of its own can have this name."""

_TREE_READERS = {
    "xgboost": read_xgboost_tree,
    "lightgbm": read_lightgbm_tree,
    "catboost": read_catboost_tree,
}


class Estimator(Engine[Any, Any]):
    """The engine of `from_sklearn`. It fits a clone, and reads what that accepts from its parts."""

    name = "sklearn"

    def __init__(self, estimator: Any) -> None:
        every_part = list(parts_of(estimator))
        self._estimator, self._formatter = estimator, InputFormatter(estimator)
        self.encoding = self._formatter.encoding
        self.supports_missing = parts.takes_missing(estimator)
        self.supports_sparse = self.encoding == "one_hot" and parts.takes_sparse(estimator)
        self._unweighted = without_weights(estimator)
        self.takes_weights = self._unweighted is None
        self.float32 = parts.rounds_to_float32(estimator)
        own = type(estimator).__module__.startswith("sklearn.")
        self.ignores_names = own and len(every_part) == 1 and self.encoding == "one_hot"
        self._codes_classes = any(
            library_of(part) == "xgboost" or type(part).__name__ == "SelfTrainingClassifier"
            for part in every_part
        )

    @property
    def fills_levels(self) -> bool:
        """Whether recipes should fill unknown levels: true unless the last step takes NaN."""
        return not (self.supports_missing and parts.takes_missing(last_step(self._estimator)[1]))

    def require_weights(self) -> None:
        """Raise if some part of the estimator takes no case weights, and name that part."""
        if self._unweighted is not None:
            name = type(self._unweighted).__name__
            raise SpecError(f"{name} cannot use case weights. Choose another estimator.")

    @cached_property
    def _only_trees(self) -> bool:
        return parts.is_only_trees(self._estimator)

    def predictor_invariance(self, args: Args) -> Invariance:
        """Any rescaling for trees with no step before them, and otherwise none."""
        return "shift_and_scale" if self.float32 and self._only_trees else "none"

    def outcome_invariance(self, args: Args) -> Invariance:
        """Any rescaling for trees, whose libraries use 32 bits or fixed tolerances."""
        return "shift_and_scale" if parts.fits_trees_by_squared_error(self._estimator) else "none"

    def text_columns(self, rows: Dataset) -> Collection[str]:
        """The columns that go to a vectorizer, or to a transformer of the user's own."""
        if self.encoding != "labels":
            return ()
        return self._formatter.text_columns(pd.DataFrame({n: x[:1] for n, x in rows.x.items()}))

    def gives_probabilities(self, args: Args) -> bool:
        """Whether the estimator has `predict_proba` with these parameters."""
        estimator = configured(args)
        for part in parts_of(estimator):
            if getattr(part, "final_estimator", 0) is None and is_classifier(part):
                part.final_estimator = LogisticRegression()  # which it would make when fitted
        return hasattr(estimator, "predict_proba")

    def data_key(self, args: Args, context: FitContext) -> str:
        """The cache key: whether `prepare` gives a matrix. A frame is built for each fit."""
        return repr(self.ignores_names and not context.keep_model)

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Floats | None:
        """Build a matrix if no one will read the names, since a frame is slow to validate."""
        shared = self.ignores_names and not context.keep_model and not trains_sparse(train)
        return train.matrix(order="F") if shared else None

    def fit(self, data: Floats | None, train: DesignMatrix, args: Args, context: FitContext) -> Any:
        """Fit a clone, with a seed for each part that has none, and within the thread budget."""
        estimator = configured(args)
        for part in parts_of(estimator):
            _set_seed_and_threads(part, context)
        y = train.y.copy() if train.mode == "regression" else self._labels(train.outcome)[train.y]
        if not parts.tags_of(last_step(estimator)[1]).target_tags.single_output:
            y = y[:, None]
        # An estimator with copy=False may write to its input, which later fits share.
        if data is not None and context.cancel:
            data = deepcopy(data)
        sparse = self.supports_sparse and trains_sparse(train) and parts.takes_sparse(estimator)
        if sparse:
            x = _sparse_predictors(estimator, train)
        else:
            x = self._formatter.table(train) if data is None else data
        if train.weights is None:
            estimator.fit(x, y)
        else:
            fit_weighted(estimator, x, y, train.weights.copy())
        return boxed(estimator, sparse=sparse)

    def predict(self, state: Any, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict. Unseen levels are passed on as they are, unless the estimator refuses them."""
        try:
            return self._predict(state, rows, context)
        except Exception:
            if rows.encoder.encoding != "labels":
                raise
            predict = partial(self._predict, state, context=replace(context, prediction_type=None))
            prediction = predict_with_unseen(rows, predict, self.text_columns(rows.dataset))
            if prediction is None:
                raise
            return prediction

    def _predict(self, state: Any, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Call the estimator. The class is its own choice, and need not be the most probable."""
        sparse, state = parts.was_fitted_sparse(state), unboxed(state)
        named = hasattr(state, "feature_names_in_") or not self.ignores_names

        def x() -> Any:
            if sparse:
                return _sparse_predictors(state, rows)
            return self._formatter.table(rows) if named else rows.matrix(order="F")

        if rows.mode == "regression":
            return Prediction(np.asarray(state.predict(x()), float).reshape(len(rows)))
        labels, prob, decision = self._fitted_labels(state, rows.outcome), None, None
        order = np.argsort(labels.get_indexer(getattr(state, "classes_", labels.sort_values())))
        if hasattr(state, "predict_proba"):
            if context.prediction_type != "class":
                prob = np.asarray(state.predict_proba(x()), float)[:, order]
            if context.prediction_type == "prob" and prob is not None:
                return Prediction.of_probabilities(prob)
        elif context.prediction_type is None and hasattr(state, "decision_function"):
            scores = np.asarray(state.decision_function(x()), float)
            scores = np.outer(scores, [-1, 1]) if scores.ndim == 1 else scores
            decision = scores[:, order] if scores.shape[1] == rows.classes else None
        return Prediction(labels.get_indexer(np.ravel(state.predict(x()))), prob, decision)

    def _labels(self, outcome: Outcome) -> Any:
        """The label to fit for each class. Some estimators take only ranks in sorted order."""
        labels = _user_labels(outcome)
        return labels.argsort().argsort() if self._codes_classes else labels

    def _fitted_labels(self, state: Any, outcome: Outcome) -> Any:
        """The labels that a fitted estimator was given, which its `classes_` reveal."""
        labels = _user_labels(outcome)
        given = np.asarray(getattr(state, "classes_", ())).dtype.kind in "UO"
        return pd.Index(labels if given and labels.dtype.kind == "U" else self._labels(outcome))

    def own_classes(self, state: Any) -> list[Any] | None:
        """The classes, sorted as scikit-learn has them."""
        classes = getattr(unboxed(state), "classes_", ())
        return np.asarray(classes).tolist() or None

    def tree_structure(self, state: Any, encoder: Encoder, tree: int) -> TreeStructure:
        """One tree, counted from 0, read as the library that fitted the estimator stores it."""
        estimator = unboxed(state)
        return _TREE_READERS.get(library_of(estimator), read_tree)(estimator, tree)

    def extract(self, state: Any, columns: Encoder) -> Any:
        """A copy of the fitted estimator."""
        return deepcopy(unboxed(state))

    def importance(self, state: Any, columns: Encoder) -> Floats:
        """`feature_importances_` or the sizes of `coef_`, if a pipeline keeps the columns."""
        state = unboxed(state)
        _, last = last_step(state)
        values = getattr(last, "feature_importances_", getattr(last, "coef_", None))
        if values is None:
            raise SpecError(f"{type(last).__name__} has no measure of importance of its own.")
        names = columns.names
        if isinstance(state, Pipeline) and len(state) > 1:
            given = None if hasattr(state, "feature_names_in_") else names
            made = state[:-1].get_feature_names_out(given)
            names = [str(name).rpartition("__")[2] for name in made]
        sizes = np.abs(
            np.atleast_2d(values.toarray() if hasattr(values, "toarray") else values)
        ).sum(axis=0)
        if sorted(names) != sorted(columns.names) or len(sizes) != len(names):
            raise SpecError(
                "The pipeline's last step sees other columns than the model's. Read their "
                "importance from extract_fit_engine()."
            )
        return np.asarray(pd.Series(sizes, names)[columns.names])


def configured(args: Args) -> Any:
    """A copy of the estimator, with these parameters."""
    params = {k: parts.cloned(v) for k, v in args.items() if k not in (ESTIMATOR, "event_level")}
    estimator = parts.cloned(unboxed(args[ESTIMATOR]))
    estimator.set_params(**params)
    return estimator


def _sparse_predictors(estimator: Any, rows: DesignMatrix) -> Any:
    """A sparse matrix for the estimator to keep or modify, or a dense one if its NaN needs that."""
    x = rows.sparse()
    if has_stored_nan(x) and not parts.takes_sparse_missing(estimator):
        return rows.matrix(order="F")
    return csr_matrix(x, copy=True)


def _set_seed_and_threads(part: Any, context: FitContext) -> None:
    """Give an estimator the fit's seed if it has none, and limit its threads."""
    if library_of(part) == "catboost":
        params = part.get_params()
        if params.keys().isdisjoint({"random_seed", "random_state"}):
            part.set_params(random_seed=context.seed)
        if params.keys().isdisjoint({"allow_writing_files", "train_dir"}):
            part.set_params(allow_writing_files=False)  # parallel fits would share one folder
        part.set_params(thread_count=context.threads_within(params.get("thread_count")))
        return
    shuffles = getattr(splitter := getattr(part, "cv", None), "shuffle", True)
    for each in (part, splitter) if shuffles else (part,):
        if each is not None and getattr(each, "random_state", 0) is None:
            each.random_state = context.seed
    if getattr(part, "n_jobs", None) is not None or library_of(part) == "lightgbm":
        part.n_jobs = context.threads_within(part.n_jobs)


def _user_labels(outcome: Outcome) -> Any:
    """The user's own classes, which a `class_weight` names. The library takes no fractions."""
    labels = np.array(outcome.levels)
    return labels.astype(str) if labels.dtype.kind in "fO" else labels
