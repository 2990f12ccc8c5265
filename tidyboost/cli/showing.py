"""The text that `tidyboost fit` and `tidyboost show` print about a model."""

from collections.abc import Mapping

import pandas as pd

from tidyboost.data.levels import label
from tidyboost.errors import abridged
from tidyboost.fitted.model import FittedModel
from tidyboost.protocols.leaderboard import SearchingEngine
from tidyboost.saving.archive import read_versions
from tidyboost.serving.inputs import input_schema
from tidyboost.serving.predictions import no_predictions
from tidyboost.serving.predictors import Predictor, base_models

_MAX_LEVELS = 5


def ranking(model: FittedModel) -> str:
    """The candidates that `auto_ml` tried, and the score that their blend is expected to get."""
    ranked, estimate = model.rank_results(), model.collect_metrics().iloc[0]
    table = ranked.drop(columns=["model", ".metric", "rank"]).round({"seconds": 1})
    return (
        f"{table.to_string(index=False, na_rep='', float_format='{:.4g}'.format)}\n\n"
        f"Estimated {estimate['.metric']} on new rows: {estimate['mean']:.4g} "
        f"(standard error {estimate['std_err']:.2g})"
    )


def description(model: Predictor, path: str) -> str:
    """A saved model, with its steps, its inputs, its predictions and the versions that saved it."""
    inputs = input_schema(model)
    levels = inputs["levels"].map(lambda each: abridged(each, _MAX_LEVELS, label))
    inputs = inputs[["column", "type"]].assign(details=inputs["time_zone"].fillna(levels))
    sections = {
        "Model": repr(model),
        **_inner_steps(model),
        "Inputs": _aligned(inputs),
        "Predictions": ", ".join(no_predictions(model, None, None).columns),
        "Saved with": _versions(read_versions(path)),
    }
    return "\n\n".join(f"{name}:\n{text}".replace("\n", "\n  ") for name, text in sections.items())


def _inner_steps(model: Predictor) -> dict[str, str]:
    """The workflows that a model's own `repr` does not show."""
    if not isinstance(model, FittedModel):
        workflows = dict.fromkeys(repr(each.workflow) for each in base_models(model))
        return {"Workflows": "\n".join(workflows)}
    if isinstance(model.engine_fit.engine, SearchingEngine):
        return {"Candidates": ranking(model), "Best candidate": repr(model.extract_workflow())}
    return {}


def _aligned(table: pd.DataFrame) -> str:
    columns = [table[name].str.ljust(max(map(len, table[name]), default=0)) for name in table]
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True)) or "none"


def _versions(versions: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())
