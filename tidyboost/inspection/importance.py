"""Which columns a model relies on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, one_of, require_known, whole
from tidyboost.data.frames import NewData, require_columns, with_text_names
from tidyboost.data.outcome import EventLevel
from tidyboost.errors import SpecError, listing, wrap_errors
from tidyboost.fitting.prediction import at_penalty
from tidyboost.inspection.permutation import one_scorer, permuted_losses
from tidyboost.inspection.perturbation import Blended, Explained, PerturbedPredictor, readers
from tidyboost.inspection.shap import contributions
from tidyboost.plots.importance import GEOMS, plot_importance
from tidyboost.scoring.metric import Metric
from tidyboost.seeds import derive_seed, resolve_seed

if TYPE_CHECKING:
    from plotnine import ggplot


class ImportanceOptions(TypedDict, total=False):
    """How importance is measured. `vi` says what each option means."""

    method: Literal["model", "permute", "shap"]
    train: NewData
    metric: Metric | str
    nsim: int
    target: str
    event_level: EventLevel
    reference_class: EventLevel
    sample_size: int
    seed: int
    feature_names: Sequence[str]
    scale: bool
    lambda_: float


_SAMPLING = ("train", "sample_size", "seed")
_OPTIONS = {
    "model": (),
    "permute": (*_SAMPLING, "metric", "nsim", "target", "event_level", "reference_class"),
    "shap": _SAMPLING,
}


def vi(
    model: Explained,
    /,
    *,
    num_features: int | None = None,
    sort: bool = True,
    rank: bool = False,
    **measure: Unpack[ImportanceOptions],
) -> pd.DataFrame:
    """The `Importance` of each `Variable`, from most to least.

    Linear models' own measure adds its `Sign`, and several shuffles add their `StDev`.

    Args:
        model: A fitted model.
        num_features: How many of the most important to keep. By default, all.
        sort: False keeps the columns' own order.
        rank: Whether to give ranks, with 1 for the most important.
        **measure: How it is measured.

    Keyword Args:
        method (str): `"model"`, the default, is the engine's own measure, and `"shap"` a boosting
            library's mean absolute SHAP value. Both are for the columns that the engine sees.
            `"permute"` is how much worse any model scores with one of the table's own shuffled.
        train (DataFrame): The rows to permute or explain. Held-out rows give the fairest answer.
        metric (Metric | str): The score to permute by. By default `rmse` or `roc_auc`.
        nsim (int): How many times to shuffle each column.
        target (str): The outcome's column in `train`, if that has another name than in training.
        event_level (str): The class that the metric is about. `reference_class` is the same.
        sample_size (int): Use only this many rows of `train`, drawn at random.
        seed (int): The seed of the draws. By default, the last `set_seed` value.
        feature_names (list): The only variables to measure.
        scale (bool): Whether to scale the largest to 100.
        lambda_ (float): For glmnet, another penalty than the model's own.

    Example:
        `model.vi(method="permute", train=test, metric=roc_auc, nsim=5)`
    """
    maximum = None if num_features is None else whole("num_features", num_features)
    sort, rank = flag("sort", sort), flag("rank", rank)
    table = _measured(model, measure)[0]
    if rank:
        ranks = table["Importance"].rank(ascending=False)
        table = table.drop(columns="StDev", errors="ignore").assign(Importance=ranks)
    table = table.iloc[:maximum]
    return (table if sort else table.sort_index()).reset_index(drop=True)


def vip(
    model: Explained,
    /,
    *,
    num_features: int = 10,
    geom: Literal["col", "point", "boxplot", "violin"] = "col",
    horizontal: bool = True,
    all_permutations: bool = False,
    aesthetics: Mapping[str, Any] | None = None,
    **measure: Unpack[ImportanceOptions],
) -> "ggplot":
    """Plot the most important variables.

    Args:
        model: A fitted model.
        num_features: How many to draw.
        geom: Bars or points; or, of several shuffles, boxes or violins.
        horizontal: Whether the names run down the side.
        all_permutations: Whether to add a point for each shuffle.
        aesthetics: How the marks look, as in `{"fill": "grey", "alpha": 0.8}`.
        **measure: How importance is measured, as in `vi`.
    """
    maximum, mark = whole("num_features", num_features), one_of("geom", geom, GEOMS)
    horizontal, dots = flag("horizontal", horizontal), flag("all_permutations", all_permutations)
    if (dots or geom in ("boxplot", "violin")) and measure.get("nsim", 1) == 1:
        raise SpecError(
            f"{'`all_permutations`' if dots else f'A {geom}'} shows several shuffles. Add "
            "method='permute', train= and nsim=10, or leave it out."
        )
    table, draws = _measured(model, measure)
    return plot_importance(
        table.head(maximum), draws.head(maximum), mark, aesthetics, horizontal=horizontal, dots=dots
    )


def _measured(model: Explained, measure: ImportanceOptions) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table, sorted, and each of its variables' values in each shuffle."""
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
        draws = _permuted(model, names, given)
    elif isinstance(model, Blended):
        raise SpecError("A blend has no importance of its own. Use method='permute', with train=.")
    else:
        engine_fit = model.engine_fit
        if method == "shap":
            values = contributions(model, _rows(model, given))[1]
            importance = np.nanmean(np.abs(values, out=values)[:, :, :-1], axis=(0, 1))
        else:
            with wrap_errors(engine_fit.engine.name):
                importance = engine_fit.engine.importance(
                    engine_fit.state, engine_fit.input_pipeline.encoder
                )
            effects = engine_fit.engine.effects(engine_fit.state, engine_fit.input_pipeline.encoder)
        draws = pd.DataFrame(importance, engine_fit.input_pipeline.encoder.names)
    if scale:
        draws = 100 * draws / (draws.mean(axis=1).abs().max() or 1)
    table = pd.DataFrame({"Variable": draws.index, "Importance": draws.mean(axis=1).to_numpy()})
    if effects is not None:
        table["Sign"] = np.where(effects > 0, "POS", "NEG")
    if draws.shape[1] > 1:
        table["StDev"] = draws.std(axis=1).to_numpy()
    if names is not None:
        kept = [one_of("feature_names", str(name), draws.index.tolist()) for name in names]
        table = table[table["Variable"].isin(kept)]
    table = table.sort_values("Importance", ascending=False, kind="stable")
    return table, draws.iloc[table.index]


def _check_options(method: str, given: Mapping[str, Any]) -> None:
    known = ImportanceOptions.__annotations__
    advice = f" Importance is measured by {listing(known, 20)}."
    require_known(given, known, "There is no argument", advice)
    if idle := [name for name in given if name not in _OPTIONS[method]]:
        raise SpecError(
            f"{listing(idle)} has no use with method={method!r}. Leave it out, or use 'permute'."
        )
    if "train" in _OPTIONS[method] and "train" not in given:
        raise SpecError(f"method={method!r} needs rows, as a model keeps none. Give train=data.")
    if "event_level" in given and "reference_class" in given:
        raise SpecError("`reference_class` is another name for `event_level`. Give one.")


def _permuted(
    model: Explained, names: Sequence[object] | None, given: Mapping[str, Any]
) -> pd.DataFrame:
    times, probe = (
        whole("nsim", given.get("nsim", 1)),
        PerturbedPredictor.of(model, _rows(model, given)),
    )
    chosen = list(probe.predictors) if names is None else list(dict.fromkeys(map(str, names)))
    for name in chosen:
        probe.column(name)
    event_level = given.get("event_level", given.get("reference_class"))
    scorer, seed = one_scorer(probe, given.get("metric"), event_level), given.get("seed")
    return pd.DataFrame(permuted_losses(probe, chosen, scorer, times, resolve_seed(seed)), chosen)


def _rows(model: Explained, given: Mapping[str, Any]) -> pd.DataFrame:
    """The rows of `train` to use, with the outcome under the name that it had in training."""
    reader = readers(model)[0].reader
    frame, inputs = with_text_names(reader.frame(given["train"])), reader.inputs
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
