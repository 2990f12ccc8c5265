"""A blend's weights, and the fitted stack that predicts with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import Floats
from tidyboost.data.frames import NewData, free_name
from tidyboost.data.levels import label
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.display import as_html
from tidyboost.ensembles.aggregation import meta_features
from tidyboost.ensembles.blending.weighted_mean import WeightedMean
from tidyboost.ensembles.parallel import wrap_member_errors
from tidyboost.errors import SpecError, counted, warn, wrap_errors
from tidyboost.fitted.model import FittedModel
from tidyboost.fitted.onnx import to_onnx
from tidyboost.fitting.augment import augmented_columns, prepend_columns, with_truth
from tidyboost.fitting.prediction import predict_batch, prediction_names, read_batch
from tidyboost.fitting.state import FitState
from tidyboost.inspection.decision_regions import plot_decision_regions
from tidyboost.inspection.importance import vi, vip
from tidyboost.inspection.partial_dependence import partial_dependence
from tidyboost.params.designs import grid_frame
from tidyboost.plots.blending import plot_penalties, plot_rounds, plot_weights
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.saving.verbs import save
from tidyboost.serving.inputs import input_schema
from tidyboost.serving.server import as_app

if TYPE_CHECKING:
    from plotnine import ggplot


@dataclass(frozen=True, eq=False, repr=False)
class Blend:
    """The weights that a linear model, or greedy selection, gave to candidates' predictions.

    Attributes:
        outcome: The outcome that is predicted.
        candidates: By search, then by member, the values of its parameters.
        meta: The fitted linear model or the weighted mean, of the candidates in that order.
        metric: The name of the metric that chose the penalty, or the greedy weights.
        trials: A row for each setting that was tried: its penalty, mixture and mean score. In a
            greedy blend, a row for each round: its number and score.
    """

    outcome: Outcome
    candidates: Mapping[str, Mapping[str, Mapping[str, Any]]]
    meta: FittedModel | WeightedMean
    metric: str
    trials: Floats

    _repr_html_ = as_html

    @property
    def penalty(self) -> float:
        """The penalty that was chosen."""
        return self._chosen("penalty")

    @property
    def mixture(self) -> float:
        """The mixture that was chosen."""
        return self._chosen("mixture")

    @property
    def score(self) -> float:
        """The blend's cross-validated score by `metric`, on rows that did not set its weights."""
        if isinstance(self.meta, WeightedMean):
            return float(self.trials[-1, 1])
        chosen = (self.trials[:, :2] == [self.penalty, self.mixture]).all(axis=1)
        return float(self.trials[chosen.argmax(), 2])

    def tidy(self) -> pd.DataFrame:
        """List the members that have a nonzero weight, with the largest weight first.

        Returns:
            A data frame with the columns `member`, `candidates` (the name of its search) and
            `coef`. In a penalized blend of more than two classes, `terms` names the member's
            probability column, and `class` the class that it counts towards.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> folds = tb.vfold_cv(sine, v=3)
            >>> tree = tb.decision_tree("regression").fit_resamples("Y ~ X", folds)
            >>> blend = tb.stacks().add_candidates(tree, "tree").blend_predictions(times=2)
            >>> blend.tidy().columns.tolist()
            ['member', 'candidates', 'coef']
        """
        table = self._weights()
        table = table[table["coef"] != 0]
        return table.sort_values("coef", key=abs, ascending=False, kind="stable", ignore_index=True)

    def collect_parameters(self, candidates: str) -> pd.DataFrame:
        """List the candidates of one search, with their parameters and their weights.

        Args:
            candidates: The search's name in `add_candidates`, or its id in a workflow set.

        Returns:
            A data frame with `member`, a column for each tuned parameter, and the weight, `coef`,
            which is 0 for a candidate that the blend dropped.

        Examples:
            >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
            >>> tree = tb.decision_tree("regression", tree_depth=tb.tune())
            >>> trees = tree.tune_grid("Y ~ X", folds, grid={"tree_depth": [1, 3]})
            >>> blend = tb.stacks().add_candidates(trees, "tree").blend_predictions(times=2)
            >>> blend.collect_parameters("tree")["tree_depth"].tolist()
            [1, 3]
        """
        values = self.candidates[one_of("candidates", candidates, self.candidates)]
        table = self._weights()
        table = table[table.pop("candidates") == candidates].reset_index(drop=True)
        own = {
            free_name(id, table.columns): [values[member][id] for member in table["member"]]
            for id in next(iter(values.values()))
        }
        return pd.concat([table[["member"]], grid_frame(own), table.drop(columns="member")], axis=1)

    def autoplot(self, type: Literal["weights", "performance"] = "weights") -> "ggplot":
        """Plot the members' weights, or the cross-validated score of each penalty or round.

        Args:
            type: "weights" (default) or "performance".

        Returns:
            A plotnine plot.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> folds = tb.vfold_cv(sine, v=3)
            >>> tree = tb.decision_tree("regression").fit_resamples("Y ~ X", folds)
            >>> blend = tb.stacks().add_candidates(tree, "tree").blend_predictions(times=2)
            >>> blend.autoplot().data["member"].tolist()
            ['tree']
        """
        if one_of("type", type, ("weights", "performance")) == "weights":
            return plot_weights(self.tidy())
        if isinstance(self.meta, WeightedMean):
            return plot_rounds(pd.DataFrame(self.trials, columns=["round", "score"]), self.metric)
        trials = pd.DataFrame(self.trials, columns=["penalty", "mixture", "mean"])
        return plot_penalties(trials, self.penalty, self.metric)

    @property
    def _terms(self) -> list[str]:
        """The names of the columns that each candidate gives the meta-model."""
        if self.outcome.mode == "regression":
            return [".pred"]
        return self.outcome.probability_names[len(self.outcome.levels) == 2 :]

    def _chosen(self, name: str) -> float:
        if isinstance(self.meta, WeightedMean):
            raise SpecError(f"A greedy blend has no {name}. tidy() lists its weights.")
        return float(self.meta.engine_fit.args[name])

    def _weights(self) -> pd.DataFrame:
        members = [(member, name) for name, each in self.candidates.items() for member in each]
        if isinstance(self.meta, WeightedMean):
            table = pd.DataFrame(members, columns=["member", "candidates"])
            return table.assign(coef=self.meta.weights)
        slopes, terms = self.meta.engine_fit.state.current()[:, 1:], self._terms
        rows = [(*member, term) for member in members for term in terms]
        table = pd.DataFrame(rows * len(slopes), columns=["member", "candidates", "terms"])
        if len(terms) == 1:
            return table.drop(columns="terms").assign(coef=slopes.ravel())
        seen: Sequence[Any] = self.meta.engine_fit.input_pipeline.training_outcome.levels
        classes = np.repeat([label(level) for level in seen[-len(slopes) :]], len(rows))
        return table.assign(**{"class": classes, "coef": slopes.ravel()})

    def _describe(self, title: str) -> str:
        """Format how the weights were chosen, and the largest weights, under a title."""
        weights = self.tidy().set_index("member")["coef"]
        sizes = weights.abs().groupby(level=0, sort=False).sum() if self._terms[1:] else weights
        total = sum(map(len, self.candidates.values()))
        if isinstance(self.meta, WeightedMean):
            how = f"greedy selection, with a cross-validated {self.metric} of {self.score:.3g}"
        else:
            how = f"penalty: {self.penalty:.3g}, with mixture {self.mixture:g}"
            how += f", chosen by {self.metric}"
        lines = [
            f"{title}: {len(sizes)} of {counted(total, 'candidate')} kept",
            how,
            *(f"{member}: {size:.3g}" for member, size in sizes.head(10).items()),
        ]
        return "\n  ".join(lines + [f"and {len(sizes) - 10} more"] * (len(sizes) > 10))


@dataclass(frozen=True, eq=False, repr=False)
class FittedStack(Blend):
    """A blend whose members have been fitted, so that it can predict.

    `ModelStack.fit_members` returns one. It can be saved and explained like any fitted model.

    Attributes:
        members: The fitted candidates that have a nonzero weight, by name.
        meta: The fitted linear model, or the weighted mean, that combines them.
        score: The blend's cross-validated score.
        penalty: The penalty that cross-validation chose for a linear model.
        mixture: The chosen proportion of lasso in the penalty.
    """

    members: Mapping[str, FittedModel]

    save = save
    to_onnx = to_onnx
    input_schema = input_schema
    as_app = as_app
    vi = vi
    vip = vip
    partial_dependence = partial_dependence
    plot_decision_regions = plot_decision_regions

    def predict(
        self,
        new_data: NewData,
        type: Literal["numeric", "class", "prob"] | None = None,
        *,
        members: bool = False,
    ) -> pd.DataFrame:
        """Predict new data with each member, and blend their predictions.

        Args:
            new_data: A data frame, an array, or one row as a dict.
            type: "numeric", "class" or "prob". Default: numbers in regression, and classes in
                classification.
            members: Whether to add each member's own predictions: numbers under its name, and
                otherwise as `.pred_class_<member>` or `.pred_<level>_<member>`. Default: False.

        Returns:
            A data frame with the index of `new_data`, and the column `.pred`, `.pred_class` or
            one `.pred_<level>` for each class.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> folds = tb.vfold_cv(sine, v=3)
            >>> tree = tb.decision_tree("regression").fit_resamples("Y ~ X", folds)
            >>> blend = tb.stacks().add_candidates(tree, "tree").blend_predictions(times=2)
            >>> blend.fit_members().predict(sine, members=True).columns.tolist()
            ['.pred', 'tree']
        """
        names, frame = prediction_names(self._typed_like, type), self._frame(new_data)
        prediction, predictions = self._predictions(frame)
        blended = self.outcome.prediction_columns(prediction)
        columns = {name: blended[name] for name in names}
        for member, each in predictions.items() if flag("members", members) else ():
            own = self.outcome.prediction_columns(each)
            for name in filter(own.__contains__, names):
                columns[member if name == ".pred" else f"{name}_{member}"] = own[name]
        return pd.DataFrame(columns, index=frame.index)

    def augment(self, new_data: NewData) -> pd.DataFrame:
        """Add the blend's predictions to new data.

        Args:
            new_data: A data frame, an array, or one row as a dict.

        Returns:
            The data, with the prediction columns in front. In regression, `.resid` is added too
            if the data has the outcome.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> folds = tb.vfold_cv(sine, v=3)
            >>> tree = tb.decision_tree("regression").fit_resamples("Y ~ X", folds)
            >>> blend = tb.stacks().add_candidates(tree, "tree").blend_predictions(times=2)
            >>> blend.fit_members().augment(sine).columns.tolist()
            ['.pred', '.resid', 'X', 'Y']
        """
        frame, truth = self._frame(new_data), None
        prediction, _ = self._predictions(frame)
        for member in list(self.members.values())[:1]:
            with caught_warnings():  # predicting has given them
                frame, _, truth = with_truth(member, frame)
        return prepend_columns(frame, augmented_columns(prediction, self.outcome, truth))

    def extract_members(self) -> dict[str, FittedModel]:
        """Get the fitted members.

        Returns:
            A dict from each member's name to its `FittedModel`.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> folds = tb.vfold_cv(sine, v=3)
            >>> tree = tb.decision_tree("regression").fit_resamples("Y ~ X", folds)
            >>> blend = tb.stacks().add_candidates(tree, "tree").blend_predictions(times=2)
            >>> list(blend.fit_members().extract_members())
            ['tree']
        """
        return dict(self.members)

    def base_models(self) -> list[FitState]:
        """The fitted models that read new data."""
        return list(self.members.values())

    def all_predictions(self, new_data: NewData, level: float | None) -> pd.DataFrame:
        """Every column that it predicts."""
        if level is not None:
            raise SpecError("A stack has no intervals. Give it to int_conformal_split() first.")
        frame = self._frame(new_data)
        prediction, _ = self._predictions(frame)
        return pd.DataFrame(self.outcome.prediction_columns(prediction), frame.index)

    def blend(self, predictions: Mapping[str, Prediction], rows: int) -> Prediction:
        """Combine the members' predictions with the meta-model."""
        features = {name: meta_features(each, self.outcome) for name, each in predictions.items()}
        unused = np.zeros((rows, len(self._terms)))
        columns = [features.get(name, unused) for each in self.candidates.values() for name in each]
        if isinstance(self.meta, WeightedMean):
            with wrap_errors("The blend"):
                prediction = self.meta.predict(columns, self.outcome)
        else:
            _, batch = read_batch(self.meta, np.hstack(columns))
            prediction = predict_batch(self.meta.engine_fit, batch)
        scored = np.asarray(np.any([~np.isnan(each[:, 0]) for each in features.values()], axis=0))
        if not features or scored.all():
            return prediction
        return prediction.take(scored).spread(scored)  # the members' means alone say nothing

    @property
    def _typed_like(self) -> FittedModel:
        """A model that gives the same types of prediction as the blend."""
        if isinstance(self.meta, WeightedMean):
            return next(iter(self.members.values()))
        return self.meta

    def _frame(self, new_data: NewData) -> pd.DataFrame:
        return next(iter(self.members.values()), self._typed_like).reader.frame(new_data)

    def _predictions(self, frame: pd.DataFrame) -> tuple[Prediction, dict[str, Prediction]]:
        predictions = {}
        with caught_warnings() as messages:
            for name, member in self.members.items():
                with wrap_member_errors(name):
                    _, batch = read_batch(member, frame)
                    predictions[name] = predict_batch(member.engine_fit, batch)
        for message in messages:
            warn(message)
        return self.blend(predictions, len(frame)), predictions

    def __repr__(self) -> str:
        return self._describe("A fitted stack")
