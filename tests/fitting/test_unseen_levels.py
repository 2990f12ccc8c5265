"""A level that training never saw is the average training row, where a value cannot be missing."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.samples import garden
from tidyboost.engines.registry import ENGINES

TABLE = garden().assign(w=lambda t: 1 + 4 * (t["soil"] == "sand"))
SOILS = ["clay", "Loam", "sand"]


def at_each(soils):
    return pd.DataFrame({"a": 0.5, "b": 2, "soil": soils})


@pytest.mark.parametrize("formula", ["y ~ a + soil", "y ~ a * soil", "y ~ a + soil - 1"])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_linear_model_gives_the_mean_of_its_predictions_for_the_known_levels(
    formula, ordered, weighted
):
    table = TABLE.assign(soil=pd.Categorical(TABLE["soil"], SOILS, ordered=ordered))
    workflow = tb.workflow(formula, tb.linear_reg())
    if weighted:
        workflow = workflow.add_case_weights(tb.frequency_weights("w"))
    model = workflow.fit(table)
    each = model.predict(at_each(TABLE["soil"]))[".pred"]
    expected = np.average(each, weights=TABLE["w"] if weighted else None)
    with pytest.warns(tb.TidyboostWarning, match="average training row: 'peat' in column 'soil'"):
        found = model.predict(at_each(["peat", None]))[".pred"]
    np.testing.assert_allclose(found, expected)


def test_a_declared_level_with_no_rows_counts_as_unseen():
    table = TABLE.assign(soil=pd.Categorical(TABLE["soil"], ["peat", *SOILS]))
    model = tb.linear_reg().fit("y ~ soil", table)
    with pytest.warns(tb.TidyboostWarning, match="'peat'"):
        assert model.predict(at_each(["peat"]))[".pred"].item() == pytest.approx(TABLE["y"].mean())


@pytest.mark.filterwarnings("ignore:Levels not seen")
@pytest.mark.parametrize("dummies", [False, True], ids=["formula", "step_dummy"])
@pytest.mark.parametrize(
    ("model", "engine"), [(model, engine) for model in ENGINES for engine in ENGINES[model]]
)
def test_every_engine_predicts_an_unseen_or_missing_level(model, engine, dummies, tmp_path):
    spec = getattr(tb, model)(engine=engine)
    few = {"trees": 5, "penalty": 0.01, "times": 2, "epochs": 5}
    spec = spec.set_args(**{n: v for n, v in few.items() if n in spec.load_engine().native_names})
    table, formula = TABLE.drop(columns="w"), "y ~ ."
    if engine == "quantreg":
        spec = spec.set_mode("quantile regression", quantile_levels=[0.1, 0.9])
    elif engine == "survival":
        table, formula = table.assign(y=table["y"].abs(), event=True), "Surv(y, event) ~ ."
    elif model == "poisson_reg":
        table["y"] = table["y"].abs()
    elif "regression" in spec.modes:
        spec = spec.set_mode("regression")
    else:
        table["y"] = table["y"] > 1.5
    preprocessor = tb.recipe(formula, table).step_dummy("soil") if dummies else formula
    fitted, new = tb.workflow(preprocessor, spec).fit(table), at_each(["peat", None, "clay"])
    predicted = fitted.predict(new)
    assert predicted.notna().all(axis=None)
    fitted.save(tmp_path / "model.zip")
    assert tb.load(tmp_path / "model.zip").predict(new).equals(predicted)
