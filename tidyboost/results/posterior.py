"""Compare models by the correlated Bayesian t-test of Corani and Benavoli (2015).

Resamples share training rows, so their scores are correlated. With Nadeau and Bengio's estimate of
that correlation, the posterior of a mean score, or of a mean difference, is a t distribution.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from tidyboost.arguments import number, one_of, proportion
from tidyboost.data.columns import Floats
from tidyboost.data.frames import Table, as_frame, to_pandas
from tidyboost.display import as_html
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError, counted, listing
from tidyboost.params.ranges import is_listed
from tidyboost.plots.posterior import plot_densities, plot_equivalence, plot_intervals
from tidyboost.r_names import refusing_r_arguments
from tidyboost.results import paired_scores
from tidyboost.results.selection import as_losses
from tidyboost.results.state import ResultsState
from tidyboost.scoring.metric import Metric
from tidyboost.seeds import derive_seed, resolve_seed

if TYPE_CHECKING:
    from plotnine import ggplot

_DRAWS = 4000
_ARGS = {
    "prob": "The probability that an interval holds. Default: 0.9.",
    "size": """The smallest difference that matters in practice, in the metric's units.
        Default: {default}.""",
    "seed": "The seed of the draws. Default: the last `set_seed` value.",
}


@runtime_checkable
class Searched(Protocol):
    """A workflow set."""

    def results(self) -> Mapping[str, ResultsState]:
        """The results of each workflow, by its id."""


@dataclass(frozen=True, eq=False, repr=False)
class _Posterior:
    """The joint posterior of the means of some columns of paired scores."""

    scores: pd.DataFrame
    prop: float
    metric: str | None

    _repr_html_ = as_html

    @property
    def _inflation(self) -> float:
        """The variance of a mean, as a multiple of that of one score."""
        return 1 / len(self.scores) + (1 - self.prop) / self.prop

    def _marginals(self) -> Any:
        """The t distribution of each column's mean. A constant column's is all but a point."""
        from scipy.stats import t

        scale = self.scores.std().to_numpy() * np.sqrt(self._inflation)
        return t(len(self.scores) - 1, self.scores.mean().to_numpy(), np.maximum(scale, 1e-100))

    def _intervals(self, prob: float) -> dict[str, Floats]:
        lower, upper = self._marginals().interval(proportion("prob", prob))
        mean, constant = self.scores.mean().to_numpy(), self.scores.std().to_numpy() == 0
        lower, upper = np.where(constant, mean, [lower, upper])
        return {"mean": mean, "lower": lower, "upper": upper}

    def _draws(self, seed: int | None) -> Floats:
        """Draws of each column in turn. They are joint, so their differences are right too."""
        rng = np.random.default_rng(derive_seed(resolve_seed(seed), "posterior"))
        values, count = self.scores.to_numpy(), len(self.scores)
        normal = rng.normal(size=(_DRAWS, count)) @ (values - values.mean(axis=0))
        spread = np.sqrt(self._inflation / rng.chisquare(count - 1, (_DRAWS, 1)))
        return np.asarray(values.mean(axis=0) + normal * spread).ravel(order="F")

    def _densities(self) -> pd.DataFrame:
        """Points along each column's density."""
        marginals = self._marginals()
        lower, upper = marginals.interval(0.995)
        x = np.linspace(lower, upper, 201)
        names = np.repeat(self.scores.columns, len(x))
        return pd.DataFrame({"name": names, "x": x.T.ravel(), "y": marginals.pdf(x).T.ravel()})


@dataclass(frozen=True, eq=False, repr=False)
class Contrasts(_Posterior):
    """The posterior of the differences between pairs of models. `contrast_models` returns one.

    Attributes:
        scores: The differences, with a row for each resample and a column for each contrast.
        pairs: The two models of each contrast. The second is subtracted from the first.
    """

    pairs: tuple[tuple[str, str], ...]

    @shared_args(_ARGS)
    def summary(self, *, prob: float = 0.9, size: float = 0) -> pd.DataFrame:
        """Summarize each difference, with the probabilities that it matters.

        Returns:
            A frame with each `contrast`, the `probability` that its difference is above zero, and
            its `mean` and interval, from `lower` to `upper`. If `size` is above 0, `pract_neg`,
            `pract_equiv` and `pract_pos` are the probabilities that it is below `-size`, between
            the two, and above `size`.

        Examples:
            >>> scores = pd.DataFrame({"a": [0.8, 0.9, 0.7], "b": [0.7, 0.7, 0.7]})
            >>> contrasts = tb.perf_mod(scores, prop=2 / 3).contrast_models()
            >>> contrasts.summary(size=0.05)[["contrast", "probability", "pract_equiv"]].round(2)
              contrast  probability  pract_equiv
            0  a vs b          0.81          0.2
        """
        marginals, size = self._marginals(), number("size", size, 0)
        below, above = (marginals.cdf(-size), marginals.sf(size)) if size else (np.nan, np.nan)
        table = {"contrast": self.scores.columns, "probability": marginals.sf(0)}
        chances = {"pract_neg": below, "pract_equiv": 1 - below - above, "pract_pos": above}
        return pd.DataFrame({**table, **self._intervals(prob), "size": size, **chances})

    @shared_args(_ARGS)
    def tidy(self, *, seed: int | None = None) -> pd.DataFrame:
        """Draw 4,000 values of each difference from its posterior.

        Returns:
            A frame of each `difference`, with its `model_1`, `model_2` and `contrast`.

        Examples:
            >>> scores = pd.DataFrame({"a": [0.8, 0.9, 0.7], "b": [0.7, 0.7, 0.7]})
            >>> tb.perf_mod(scores, prop=2 / 3).contrast_models().tidy().shape
            (4000, 4)
        """
        names = pd.DataFrame(self.pairs, columns=["model_1", "model_2"])
        table = names.assign(contrast=self.scores.columns).loc[names.index.repeat(_DRAWS)]
        table.insert(0, "difference", self._draws(seed))
        return table.reset_index(drop=True)

    @shared_args(_ARGS)
    def autoplot(self, *, size: float = 0) -> "ggplot":
        """Plot the posterior density of each difference, with lines at `-size` and `size`.

        Returns:
            A plotnine plot.

        Examples:
            >>> scores = pd.DataFrame({"a": [0.8, 0.9, 0.7], "b": [0.7, 0.7, 0.7]})
            >>> tb.perf_mod(scores, prop=2 / 3).contrast_models().autoplot(size=0.05).labels.x
            'Difference in score'
        """
        title = f"Difference in {self.metric or 'score'}"
        return plot_densities(self._densities(), title, number("size", size, 0))

    def __repr__(self) -> str:
        heading = f"Posterior differences in {self.metric or 'score'}: see summary()"
        return f"{heading}\n  contrasts: {listing(self.scores.columns)}"


@dataclass(frozen=True, eq=False, repr=False)
class PerfMod(_Posterior):
    """The posterior of several models' mean scores. `perf_mod` returns one.

    Attributes:
        scores: The scores, with a row for each resample and a column for each model.
        prop: The proportion of a resample's rows that were trained on.
        metric: The metric's name, if it is known.
        direction: Which way the metric is better, if that is known.
    """

    direction: str | None

    @refusing_r_arguments
    def contrast_models(
        self, list_1: str | Sequence[str] | None = None, list_2: str | Sequence[str] | None = None
    ) -> Contrasts:
        """Compute the posterior of the differences between pairs of models.

        Args:
            list_1: The name of the first model of each pair. Default: every pair.
            list_2: The name of the second of each, whose score is subtracted. Default: every pair.

        Returns:
            A `Contrasts`. Read it with `summary` or `autoplot`.

        Examples:
            >>> scores = pd.DataFrame({"a": [0.8, 0.9, 0.7], "b": [0.7, 0.7, 0.7]})
            >>> tb.perf_mod(scores, prop=2 / 3).contrast_models("b", "a").summary()["mean"].round(2)
            0   -0.1
            Name: mean, dtype: float64
        """
        pairs = list(combinations(self.scores.columns, 2))
        if list_1 is not None or list_2 is not None:
            firsts, seconds = self._names("list_1", list_1), self._names("list_2", list_2)
            if not firsts or len(firsts) != len(seconds):
                raise SpecError(
                    "`list_1` and `list_2` must name as many models: one for each pair."
                )
            pairs = list(dict.fromkeys(zip(firsts, seconds, strict=True)))
        differences = pd.DataFrame(
            np.column_stack([self.scores[one] - self.scores[other] for one, other in pairs]),
            columns=[f"{one} vs {other}" for one, other in pairs],
        )
        return Contrasts(differences, self.prop, self.metric, tuple(pairs))

    @shared_args(_ARGS)
    def summary(self, *, prob: float = 0.9) -> pd.DataFrame:
        """Summarize each model's score.

        These intervals can overlap although one model is surely better, since the models share
        their easy and hard folds. To compare two, use `contrast_models`.

        Returns:
            A frame with each `model`, its `mean`, and an interval from `lower` to `upper`.

        Examples:
            >>> scores = pd.DataFrame({"a": [0.8, 0.9, 0.7], "b": [0.7, 0.8, 0.6]})
            >>> tb.perf_mod(scores, prop=2 / 3).summary().round(2)
              model  mean  lower  upper
            0     a   0.8   0.53   1.07
            1     b   0.7   0.43   0.97
        """
        return pd.DataFrame({"model": self.scores.columns, **self._intervals(prob)})

    @shared_args(_ARGS)
    def tidy(self, *, seed: int | None = None) -> pd.DataFrame:
        """Draw 4,000 values of each model's mean score from their joint posterior.

        Returns:
            A frame with each draw's `model`, and its value in `posterior`.

        Examples:
            >>> scores = pd.DataFrame({"a": [0.8, 0.9, 0.7], "b": [0.7, 0.8, 0.6]})
            >>> tb.perf_mod(scores, prop=2 / 3).tidy().shape
            (8000, 2)
        """
        models = self.scores.columns.repeat(_DRAWS)
        return pd.DataFrame({"model": models, "posterior": self._draws(seed)})

    @shared_args(_ARGS)
    def autoplot(
        self,
        *,
        type: Literal["intervals", "posteriors", "ROPE"] = "intervals",
        prob: float = 0.9,
        size: float | None = None,
    ) -> "ggplot":
        """Plot each model's posterior, with the best model first.

        Args:
            type: "intervals" draws means and intervals, and "posteriors" densities. "ROPE" draws
                the probability that a model is within `size` of the best. Default: "intervals".
            size: For "ROPE", the smallest difference that matters, in the metric's units.

        Returns:
            A plotnine plot.

        Examples:
            >>> scores = pd.DataFrame({"a": [0.8, 0.9, 0.7], "b": [0.7, 0.8, 0.6]})
            >>> tb.perf_mod(scores, metric="rmse", prop=2 / 3).autoplot().data["model"].tolist()
            ['b', 'a']
        """
        one_of("type", type, ("intervals", "posteriors", "ROPE"))
        if (type == "ROPE") != bool(size):
            raise SpecError("type='ROPE' needs a `size` above 0, and the other types take none.")
        table, title = self.summary(prob=prob), f"Mean {self.metric or 'score'}"
        losses = as_losses(table["mean"].to_numpy(), self.direction or "maximize")
        table = table.take(np.argsort(losses, kind="stable"))
        if type == "posteriors":
            ranked = replace(self, scores=self.scores[table["model"]])
            return plot_densities(ranked._densities(), title)
        if not size:
            return plot_intervals(table, f"{title}, with a {prob * 100:g}% interval")
        if self.direction is None:
            raise SpecError("type='ROPE' needs to know the best model. Give perf_mod() a `metric`.")
        names = table["model"].tolist()
        chances = self.contrast_models(names, names[:1] * len(names)).summary(size=size)
        return plot_equivalence(chances.assign(model=names), size)

    def _names(self, argument: str, given: Any) -> list[str]:
        listed = given if is_listed(given) else [given]
        return [one_of(argument, name, self.scores.columns.tolist()) for name in listed]

    def __repr__(self) -> str:
        resamples = counted(len(self.scores), "resample")
        heading = f"Posterior of {self.metric or 'the scores'}, from {resamples}"
        return f"{heading}\n  models: {listing(self.scores.columns)}"


@refusing_r_arguments
def perf_mod(
    x: "Searched | ResultsState | Mapping[str, ResultsState] | Table",
    /,
    *,
    metric: Metric | str | None = None,
    eval_time: float | None = None,
    prop: float | None = None,
) -> PerfMod:
    """Estimate how sure you can be of several models' scores, and of which is better.

    This is the correlated Bayesian t-test, which allows for the rows that resamples share. Every
    model must have been scored on the same resamples.

    Args:
        x: A searched workflow set or a dict of results by name, to compare the best candidate of
            each; one search's results, to compare its candidates that ran every fold; or a frame
            with a row for each resample, its name in `id`, and a column of scores for each model.
        metric: The metric to compare, or its name. For a frame, it says what the scores are.
            Default: the first metric.
        eval_time: For a metric such as `brier_survival`, the time at which to compare.
            Default: the first `eval_time`.
        prop: The proportion of its rows that each resample trained on. Default: that of the plan,
            or for a frame what ids such as "Fold01" or "Bootstrap01" imply.

    Returns:
        A `PerfMod`. Read it with `contrast_models`, `summary` or `autoplot`.

    Examples:
        >>> specs = {"lm": tb.linear_reg(), "knn": tb.nearest_neighbor("regression")}
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=5)
        >>> searched = tb.workflow_set({"x": "Y ~ X"}, specs).workflow_map(resamples=folds)
        >>> contrasts = tb.perf_mod(searched, metric="rmse").contrast_models()
        >>> contrasts.summary()[["contrast", "probability"]].round(2)
                contrast  probability
        0  x_lm vs x_knn          1.0
    """
    if isinstance(x, ResultsState):
        found = paired_scores.of_candidates(x, metric, eval_time)
    elif isinstance(x, Mapping):
        found = paired_scores.of_searches(x, metric, eval_time)
    elif isinstance(x, Searched) and not isinstance(x, pd.DataFrame):
        found = paired_scores.of_searches(x.results(), metric, eval_time)
    elif not isinstance(to_pandas(x), pd.DataFrame):
        raise SpecError(
            "perf_mod() takes a searched workflow set, a search's results, a dict of results by "
            f"name or a frame of scores, not {type(x).__name__}."
        )
    elif eval_time is not None:
        raise SpecError("A frame holds the scores of one time. Leave `eval_time` out.")
    else:
        found = paired_scores.of_frame(as_frame(x, "x"), metric)
    if (prop := found.prop if prop is None else proportion("prop", prop)) is None:
        raise SpecError(
            "The resamples' names do not tell how much they overlap. Give the proportion of the "
            "rows that each trained on, as in prop=0.9 for 10-fold cross-validation."
        )
    return PerfMod(found.table, prop, found.metric, found.direction)
