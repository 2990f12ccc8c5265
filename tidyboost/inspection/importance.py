"""Variable importance: the engine's own measure, permutation importance or mean SHAP values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, one_of, require_known, whole
from tidyboost.data.frames import NewData, require_columns, with_text_names
from tidyboost.data.outcome import EvalTime, EventLevel
from tidyboost.data.sparse_tables import AnyFrame
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError, listing, wrap_errors
from tidyboost.fitting.prediction import at_penalty
from tidyboost.inspection.permutation import one_scorer, permuted_losses
from tidyboost.inspection.perturbation import (
    Blended,
    Explainable,
    PerturbedPredictor,
    explained_models,
)
from tidyboost.inspection.shap import mean_absolute_shap
from tidyboost.plots.importance import GEOMS, plot_importance
from tidyboost.r_names import refusing_r_arguments
from tidyboost.scoring.metric import Metric
from tidyboost.seeds import derive_seed, resolve_seed

if TYPE_CHECKING:
    from plotnine import ggplot


class ImportanceOptions(TypedDict, total=False):
    """How importance is measured. `_IMPORTANCE_ARGS` describes each option."""

    method: Literal["model", "permute", "shap"]
    train: NewData
    metric: Metric | str
    eval_time: EvalTime
    nsim: int
    target: str
    event_level: EventLevel
    reference_class: EventLevel
    sample_size: int
    seed: int
    feature_names: Sequence[str]
    scale: bool
    lambda_: float


_IMPORTANCE_ARGS = {
    "model": "A fitted model or model stack.",
    "method": """How to measure importance. "model" (default) is the engine's own measure, such as
        gain. "shap" is the mean absolute SHAP value, for xgboost, lightgbm and catboost. Both
        describe the columns that the engine sees, after any recipe. "permute" is how much worse
        any model scores when one of the table's own columns is shuffled.""",
    "train": """The rows to use, which "permute" and "shap" require. Despite the name, held-out
        rows give the fairest result.""",
    "metric": """For "permute", the metric or its name. Default: `rmse` for regression,
        `roc_auc` for a classifier with probabilities, `pinball_loss` for quantiles and
        `concordance_survival` for censored times.""",
    "eval_time": """For "permute", the time at which a metric of survival probabilities is taken.
        With it the default metric is `brier_survival`. Default: none.""",
    "nsim": 'For "permute", the number of times to shuffle each column. Default: 1.',
    "target": """For "permute", the outcome's column in `train`. Default: its name in training.""",
    "event_level": """For "permute", the metric's positive class. Default: the model's event.""",
    "reference_class": "Another name for `event_level`, as in R.",
    "sample_size": "Number of rows of `train` to draw at random. Default: use them all.",
    "seed": "Seed of the shuffles and of that sample. Default: the last `set_seed` value.",
    "feature_names": "The variables to measure. Default: all.",
    "scale": "If True, scale the importances so that the largest is 100. Default: False.",
    "lambda_": "For glmnet, use the fit at this penalty. Default: the model's own.",
}
_SAMPLING = ("train", "sample_size", "seed")
_OPTIONS = {
    "model": (),
    "permute": (
        *_SAMPLING,
        "metric",
        "eval_time",
        "nsim",
        "target",
        "event_level",
        "reference_class",
    ),
    "shap": _SAMPLING,
}


@refusing_r_arguments
@shared_args(_IMPORTANCE_ARGS)
def vi(
    model: Explainable,
    /,
    *,
    num_features: int | None = None,
    sort: bool = True,
    rank: bool = False,
    **measure: Unpack[ImportanceOptions],
) -> pd.DataFrame:
    """Measure how important each variable is to a model.

    Args:
        num_features: Number of the most important variables to keep. Default: all.
        sort: If True, put the most important first. Otherwise keep the columns' own order.
            Default: True.
        rank: If True, give ranks in place of importances, with 1 for the most important.
            Default: False.

    Returns:
        A data frame with each `Variable` and its `Importance`. A linear model's own measure adds
        the `Sign` of the coefficient, and `nsim` above 1 adds the standard deviation, `StDev`.

    Examples:
        >>> data = tb.datasets.sine().assign(noise=np.arange(200) % 7)
        >>> model = tb.boost_tree("regression", trees=5).fit("Y ~ noise + X", data)
        >>> model.vi(rank=True)
          Variable  Importance
        0        X         1.0
        1    noise         2.0
        >>> model.vi(method="permute", train=data, nsim=3).columns.tolist()
        ['Variable', 'Importance', 'StDev']
    """
    maximum = None if num_features is None else whole("num_features", num_features)
    sort, rank = flag("sort", sort), flag("rank", rank)
    table = _importance_table(model, measure)[0]
    if rank:
        ranks = table["Importance"].rank(ascending=False)
        table = table.drop(columns="StDev", errors="ignore").assign(Importance=ranks)
    table = table.iloc[:maximum]
    return (table if sort else table.sort_index()).reset_index(drop=True)


@refusing_r_arguments
@shared_args(_IMPORTANCE_ARGS)
def vip(
    model: Explainable,
    /,
    *,
    num_features: int = 10,
    geom: Literal["col", "point", "boxplot", "violin"] = "col",
    horizontal: bool = True,
    all_permutations: bool = False,
    aesthetics: Mapping[str, Any] | None = None,
    **measure: Unpack[ImportanceOptions],
) -> "ggplot":
    """Plot the importance of a model's most important variables.

    Args:
        num_features: Number of variables to plot. Default: 10.
        geom: "col" for bars or "point" for points. "boxplot" and "violin" show the spread over
            the shuffles, and need `method="permute"` with `nsim` above 1. Default: "col".
        horizontal: If True, the variables run down the vertical axis. Default: True.
        all_permutations: If True, add a point for each shuffle. Default: False.
        aesthetics: Fixed aesthetics of the geom, as in `{"fill": "grey", "alpha": 0.8}`.
            Default: none.

    Returns:
        A plotnine plot.

    Examples:
        >>> data = tb.datasets.sine().assign(noise=np.arange(200) % 7)
        >>> model = tb.boost_tree("regression", trees=5).fit("Y ~ noise + X", data)
        >>> model.vip(num_features=1).data["Variable"].tolist()
        ['X']
    """
    maximum, shape = whole("num_features", num_features), one_of("geom", geom, GEOMS)
    horizontal, dots = flag("horizontal", horizontal), flag("all_permutations", all_permutations)
    if (dots or geom in ("boxplot", "violin")) and measure.get("nsim", 1) == 1:
        raise SpecError(
            f"{'`all_permutations`' if dots else f'A {geom}'} shows several shuffles. Add "
            "method='permute', train= and nsim=10, or leave it out."
        )
    table, draws = (each.head(maximum) for each in _importance_table(model, measure))
    return plot_importance(table, draws, shape, aesthetics, horizontal=horizontal, dots=dots)


def _importance_table(
    model: Explainable, measure: ImportanceOptions
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sorted table of importances, and each variable's importance in each shuffle."""
    given: dict[str, Any] = {name: value for name, value in measure.items() if value is not None}
    method = one_of("method", given.pop("method", "model"), _OPTIONS)
    scale, names = flag("scale", given.pop("scale", False)), given.pop("feature_names", None)
    if not isinstance(model, Blended):
        model = replace(model, engine_fit=at_penalty(model.engine_fit, given.pop("lambda_", None)))
    elif "lambda_" in given:
        raise SpecError("A blend keeps the penalty that it chose. Leave `lambda_` out.")
    _check_options(method, given)
    names, effects = [names] if isinstance(names, str) else names, None
    if method == "permute":
        draws = _permutation_importance(model, names, given)
    elif isinstance(model, Blended):
        raise SpecError("A blend has no importance of its own. Use method='permute', with train=.")
    else:
        fit, encoder = model.engine_fit, model.engine_fit.input_pipeline.encoder
        if method == "shap":
            importance = mean_absolute_shap(model, _rows(model, given))
        else:
            with wrap_errors(fit.engine.name):
                importance = fit.engine.importance(fit.state, encoder)
            effects = fit.engine.effects(fit.state, encoder)
        draws = pd.DataFrame(importance, encoder.names)
    if scale:
        draws = 100 * draws / (draws.mean(axis=1).abs().max() or 1)
    table = pd.DataFrame({"Variable": draws.index, "Importance": draws.mean(axis=1).to_numpy()})
    if effects is not None:
        table["Sign"] = np.where(effects > 0, "POS", "NEG")
    if draws.shape[1] > 1:
        table["StDev"] = draws.std(axis=1).to_numpy()
    if names is not None:
        known = dict.fromkeys(draws.index.tolist())
        kept = [one_of("feature_names", str(name), known) for name in names]
        table = table[table["Variable"].isin(kept)]
    table = table.sort_values("Importance", ascending=False, kind="stable")
    return table, draws.iloc[table.index]


def _check_options(method: str, given: Mapping[str, Any]) -> None:
    known = ImportanceOptions.__annotations__
    advice = f" Importance is measured by {listing(known, 20)}."
    require_known(given, known, "There is no argument", advice)
    if unused := [name for name in given if name not in _OPTIONS[method]]:
        raise SpecError(
            f"{listing(unused)} has no use with method={method!r}. Leave it out, or use 'permute'."
        )
    if "train" in _OPTIONS[method] and "train" not in given:
        raise SpecError(f"method={method!r} needs rows, as a model keeps none. Give train=data.")
    if "event_level" in given and "reference_class" in given:
        raise SpecError("`reference_class` is another name for `event_level`. Give one.")


def _permutation_importance(
    model: Explainable, names: Sequence[object] | None, given: Mapping[str, Any]
) -> pd.DataFrame:
    times = whole("nsim", given.get("nsim", 1))
    predictor = PerturbedPredictor.of(model, _rows(model, given))
    chosen = list(predictor.predictors) if names is None else list(dict.fromkeys(map(str, names)))
    for name in chosen:
        predictor.column(name)  # raises for an unknown name, before the slow work
    event_level = given.get("event_level", given.get("reference_class"))
    scorer = one_scorer(predictor, given.get("metric"), event_level, given.get("eval_time"))
    losses = permuted_losses(predictor, chosen, scorer, times, resolve_seed(given.get("seed")))
    return pd.DataFrame(losses, chosen)


def _rows(model: Explainable, given: Mapping[str, Any]) -> AnyFrame:
    """The rows of `train` to use, with the outcome under the name that it had in training."""
    reader = explained_models(model)[0].reader
    table, inputs = reader.table(given["train"]), reader.inputs
    if "target" not in given and "sample_size" not in given:
        return table
    frame = with_text_names(reader.frame(table))
    if "target" in given:
        target, (own, *others) = given["target"], inputs.sources([inputs.outcome])
        if not isinstance(target, str) or others:
            raise SpecError(f"`target` must name the one column that stands for {own!r}.")
        require_columns(frame.columns, [target], "`target`")
        frame = frame.copy(deep=False)
        frame[own] = frame[target]
    if "sample_size" in given:
        size = whole("sample_size", given["sample_size"], 1, len(frame))
        frame = frame.sample(size, random_state=derive_seed(resolve_seed(given.get("seed")), "vi"))
    return frame
