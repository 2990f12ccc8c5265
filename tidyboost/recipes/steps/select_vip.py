"""The step that selects columns by their importance to a model."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress
from typing import Any, ClassVar, Literal, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import number, one_of, proportion, whole
from tidyboost.data.columns import Columns, Floats, missing_mask
from tidyboost.data.dataset import Dataset
from tidyboost.data.selectors import Selection, all_outcomes, as_selectors
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.protocols.ranker import Ranker
from tidyboost.recipes.arguments import Options, optional
from tidyboost.recipes.base import ColumnFilter, R, State, step_args
from tidyboost.recipes.supervised import Supervised
from tidyboost.recipes.training import TrainingData
from tidyboost.runtime.context import FitContext


def _finalized_model(name: str, value: Any) -> Ranker:
    if not isinstance(value, Ranker):
        raise SpecError(
            f"`{name}` must be a model that is not fitted, such as rand_forest(), not "
            f"{type(value).__name__}."
        )
    if ids := [tunable.id for tunable in value.tunables()]:
        raise SpecError(f"The step's `{name}` cannot be tuned. Give {listing(ids)} a value.")
    return value


class SelectByImportance(Supervised, ColumnFilter):
    """Removes unimportant columns. The state has all the `scores`, and the names `removed`."""

    name = "select_vip"
    learns_columns = supports_sparse = True
    checks: ClassVar = {
        "model": _finalized_model,
        "top_p": optional(whole),
        "threshold": optional(partial(proportion, zero=True, one=True)),
        "cutoff": optional(number),
        "method": partial(one_of, options=("model", "permute", "shap")),
    }
    ranges: ClassVar = {"top_p": dials.top_p(), "threshold": dials.threshold()}

    def learn(self, x: Columns, train: TrainingData) -> State:
        scores = self._scores(x, train) if x else np.empty(0)
        top_p, threshold, cutoff = (self.args[name] for name in ("top_p", "threshold", "cutoff"))
        kept, scored = np.zeros(len(x), bool), scores[~np.isnan(scores)]
        if top_p is not None:
            kept[np.argsort(-scores, kind="stable")[:top_p]] = True
        if threshold is not None and len(scored):
            kept |= scores >= np.quantile(scored, threshold)
        if cutoff is not None:
            kept |= scores >= cutoff
        by_name = dict(zip(x, scores.tolist(), strict=True))
        return {"scores": by_name, "removed": tuple(compress(x, ~kept))}

    def _scores(self, x: Columns, train: TrainingData) -> Floats:
        ((name, y),) = self.outcomes(x, train).items()
        rows = Dataset(x, y, name, train.row_metadata, train.weights, train.frequency, train.text)
        if (missing := missing_mask(y)).any():
            rows = rows.take(np.flatnonzero(~missing))
        model: Ranker = self.args["model"]
        context = FitContext(train.seed, train.context.threads, cancel=train.context.cancel)
        try:
            return model.column_importance(rows, self.args["method"], context)
        except (DataError, SpecError) as error:
            raise type(error)(f"In the model of {self.call}: {error}") from None

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        return tuple(state["removed"])

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        return super().tidy(columns, state["removed"])

    def tidy_as(self, type: str, columns: Sequence[str], state: State) -> pd.DataFrame:
        if one_of("type", type, ("terms", "scores")) == "terms":
            return self.tidy(columns, state)
        table = pd.DataFrame(state["scores"].items(), columns=["variable", "score"])
        return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


@step_args(SelectByImportance)
def step_select_vip(
    recipe: R,
    /,
    *columns: Selection,
    model: Ranker,
    outcome: "Selection | None" = None,
    top_p: int | Tune | None = None,
    threshold: float | Tune | None = None,
    cutoff: float | Tune | None = None,
    method: Literal["model", "permute", "shap"] = "model",
    **options: Unpack[Options],
) -> R:
    """Keep only the columns that are the most important to a model (feature selection).

    The model is trained on the selected columns, and `vi` ranks them. A categorical column is kept
    or removed whole. `tidy` lists the removed columns, or with `type="scores"` every importance.

    Args:
        model: The spec of the model, such as `rand_forest()`. If it has no mode, it does regression
            on a numeric outcome and otherwise classification. It is required.
        outcome: Name or selector of the column that it predicts. Default: the recipe's outcome.
        top_p: Number of columns to keep. Tunable. Default: `threshold` or `cutoff` decides.
        threshold: In place of `top_p`, the quantile of the importances that a column must reach,
            so 0.9 keeps the top tenth. Tunable. Default: none.
        cutoff: A column with at least this importance is kept too. Default: none.
        method: How `vi` measures importance. "permute" works with any model, and like "shap" it
            uses the training rows. Default: "model", the engine's own measure.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = tb.datasets.sine().assign(noise=np.arange(200) % 7)
        >>> rec = tb.recipe("Y ~ .", train)
        >>> rec = rec.step_select_vip(tb.all_predictors(), model=tb.decision_tree(), top_p=1)
        >>> rec.prep().juice().columns.tolist()
        ['X', 'Y']
    """
    if top_p is not None and threshold is not None:
        raise SpecError("Give step_select_vip() either `top_p` or `threshold`, not both.")
    if top_p is None and threshold is None and cutoff is None:
        raise SpecError("step_select_vip() needs `top_p`, `threshold` or `cutoff`, as in top_p=10.")
    step = SelectByImportance.of(
        columns,
        options,
        model=_finalized_model("model", model),
        outcome=as_selectors(all_outcomes() if outcome is None else outcome),
        top_p=top_p,
        threshold=threshold,
        cutoff=cutoff,
        method=method,
    )
    return recipe.with_step(step)
