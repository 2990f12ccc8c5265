"""A blend: the weights that a penalized linear model gave to candidates' predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of
from tidyboost.data.columns import Floats
from tidyboost.data.frames import free_name
from tidyboost.data.levels import label
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.display import as_html
from tidyboost.errors import counted
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.prediction import context_for, read_batch
from tidyboost.params.designs import grid_frame
from tidyboost.plots.blending import plot_penalties, plot_weights

if TYPE_CHECKING:
    from plotnine import ggplot


@dataclass(frozen=True, eq=False, repr=False)
class Blend:
    """What a stack knows once its predictions are blended.

    Attributes:
        outcome: What is predicted.
        candidates: By search, then by member, the values of its parameters.
        meta: The linear model, of every candidate's evidence in that order.
        metric: What chose the penalty.
        trials: A row for each setting that was tried: its penalty, mixture and mean score.
    """

    outcome: Outcome
    candidates: Mapping[str, Mapping[str, Mapping[str, Any]]]
    meta: FittedModel
    metric: str
    trials: Floats

    _repr_html_ = as_html

    @property
    def penalty(self) -> float:
        """The penalty that was chosen."""
        return float(self.meta.engine_fit.args["penalty"])

    @property
    def mixture(self) -> float:
        """The mixture that was chosen."""
        return float(self.meta.engine_fit.args["mixture"])

    def tidy(self) -> pd.DataFrame:
        """Each `member` that has a weight, with its search and its `coef`, the largest first.

        With more than two classes, `terms` is the member's column that counts towards `class`.
        """
        table = self._weights()
        table = table[table["coef"] != 0]
        return table.sort_values("coef", key=abs, ascending=False, kind="stable", ignore_index=True)

    def collect_parameters(self, candidates: str) -> pd.DataFrame:
        """Each `member` from one search, with its parameters and its weight, `coef`.

        Args:
            candidates: The search's name in `add_candidates`, or its id in a workflow set.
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
        """Plot the members' weights, or the score of each penalty that was tried."""
        if one_of("type", type, ("weights", "performance")) == "weights":
            return plot_weights(self.tidy())
        trials = pd.DataFrame(self.trials, columns=["penalty", "mixture", "mean"])
        return plot_penalties(trials, self.penalty, self.metric)

    def combine(self, found: Mapping[str, Floats], rows: int) -> Prediction:
        """The prediction from the evidence of the members that have a weight."""
        unused = np.zeros((rows, len(self._terms)))
        columns = [
            found.get(member, unused) for each in self.candidates.values() for member in each
        ]
        _, batch = read_batch(self.meta, np.hstack(columns))
        prediction = self.meta.engine_fit.predict(batch, context_for(batch))
        scored = np.asarray(np.any([~np.isnan(each[:, 0]) for each in found.values()], axis=0))
        if not found or scored.all():
            return prediction
        return prediction.take(scored).spread(scored)  # the members' means alone say nothing

    @property
    def _terms(self) -> list[str]:
        levels = self.outcome.levels
        return self.outcome.probability_names[len(levels) == 2 :] or [".pred"]

    def _weights(self) -> pd.DataFrame:
        slopes, terms = self.meta.engine_fit.state.current()[:, 1:], self._terms
        rows = [
            (member, name, term)
            for name, each in self.candidates.items()
            for member in each
            for term in terms
        ]
        table = pd.DataFrame(rows * len(slopes), columns=["member", "candidates", "terms"])
        if len(terms) == 1:
            return table.drop(columns="terms").assign(coef=slopes.ravel())
        seen: Sequence[Any] = self.meta.engine_fit.input_pipeline.narrowed.levels
        classes = np.repeat([label(level) for level in seen[-len(slopes) :]], len(rows))
        return table.assign(**{"class": classes, "coef": slopes.ravel()})

    def describe(self, title: str) -> str:
        """Its setting and largest weights, under a title."""
        weights = self.tidy().set_index("member")["coef"]
        sizes = weights.abs().groupby(level=0, sort=False).sum() if self._terms[1:] else weights
        total = sum(map(len, self.candidates.values()))
        lines = [
            f"{title}: {len(sizes)} of {counted(total, 'candidate')} kept",
            f"penalty: {self.penalty:.3g}, with mixture {self.mixture:g}, chosen by {self.metric}",
            *(f"{member}: {size:.3g}" for member, size in sizes.head(10).items()),
        ]
        return "\n  ".join(lines + [f"and {len(sizes) - 10} more"] * (len(sizes) > 10))
