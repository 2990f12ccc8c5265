"""Offsets in lm, glm and glmnet, and `poisson_reg`, give R's values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tidyboost as tb
from tests.tables import from_r
from tidyboost.errors import DataError

R = from_r("offsets")
TABLES = {name: pd.DataFrame(columns) for name, columns in R["tables"].items()}
TALL = TABLES["tall"]
MODELS = {"binomial": tb.logistic_reg, "poisson": tb.poisson_reg}
WEIGHTS = tb.importance_weights("w")
COUNTS = "poisson ~ a + b + kind + offset(shift)"


def means(model, rows, family):
    """The predicted means, which for two classes are the probabilities of the second."""
    return model.predict(rows, "prob" if family == "binomial" else "numeric").iloc[:, -1]


@pytest.mark.parametrize("r", R["unpenalized"], ids=lambda r: f"{r['family']}-{r['link']}")
def test_lm_and_glm_are_those_of_r(r):
    spec = MODELS.get(r["family"], tb.linear_reg)()
    if r["link"] != "lm":
        spec = spec.set_engine("glm", family=r["family"], link=r["link"], epsilon=1e-13, maxit=100)
    model = spec.fit(r["formula"], TALL, case_weights=WEIGHTS if r["weighted"] else None)
    assert_allclose(model.tidy()[["estimate", "std.error"]], r["coefficients"], atol=1e-6)
    assert model.glance().iloc[0][list(r["measures"])].to_dict() == pytest.approx(r["measures"])
    bounds = model.predict(TALL[:3], "conf_int").iloc[:, -2:]
    found = np.column_stack([means(model, TALL[:3], r["family"]), bounds])
    assert_allclose(found, r["bounds"], rtol=1e-5)


@pytest.mark.parametrize("r", R["paths"], ids=lambda r: f"{r['table']}-{r['family']}")
def test_glmnet_is_that_of_r(r):
    spec = MODELS.get(r["family"], tb.linear_reg)(engine="glmnet", mixture=r["mixture"])
    data, formula = TABLES[r["table"]], f"{r['family']} ~ {r['terms']}"
    model = spec.set_args(penalty=r["penalty"]).fit(formula, data, case_weights=WEIGHTS)
    assert model.extract_fit_engine().penalties[0] == pytest.approx(r["largest"])
    assert model.glance()["nulldev"][0] == pytest.approx(r["nulldev"])
    assert_allclose(model.tidy()["estimate"], r["estimates"], atol=2e-4)
    assert_allclose(means(model, data[:3], r["family"]), r["means"], rtol=1e-3)


@pytest.mark.parametrize("engine", ["glm", "glmnet"])
def test_the_event_does_not_change_what_an_offset_means(engine):
    spec = tb.logistic_reg(engine=engine, penalty=0.01 if engine == "glmnet" else None)
    first, second = (
        spec.set_args(event_level=event).fit("binomial ~ a + offset(shift)", TALL).tidy()
        for event in (0, 1)
    )
    assert_allclose(first["estimate"], second["estimate"])


@pytest.mark.parametrize("spec", [tb.poisson_reg(), tb.poisson_reg(engine="glmnet", penalty=0)])
def test_a_rate_with_exposure_weights_is_a_count_with_an_offset(spec):
    data = TALL.assign(years=np.exp(TALL["shift"]), rate=TALL["poisson"] / np.exp(TALL["shift"]))
    rates = spec.fit("rate ~ a + b + kind", data, case_weights=tb.exposure_weights("years")).tidy()
    counts = tb.poisson_reg().fit(COUNTS, data).tidy()
    shared = rates.columns.intersection(["estimate", "std.error"])
    assert_allclose(rates[shared], counts[shared], atol=2e-4)


@pytest.mark.parametrize(("units", "origin"), [(1e-12, 0), (1e12, 0), (1, 400)])
@pytest.mark.parametrize("engine", ["glm", "glmnet"])
def test_the_units_of_counts_and_exposure_do_not_change_the_slopes(engine, units, origin):
    def slopes(units, origin):
        spec = tb.poisson_reg(engine=engine, penalty=0.05 * units if engine == "glmnet" else None)
        data = TALL.assign(poisson=TALL["poisson"] * units, shift=TALL["shift"] + origin)
        return spec.fit(COUNTS, data).tidy()["estimate"][1:]

    assert_allclose(slopes(units, origin), slopes(1, 0), atol=1e-5)


def test_scores_along_the_path_equal_separate_fits():
    folds, penalties = tb.vfold_cv(TALL, v=2, seed=1), [0.01, 0.3]
    spec = tb.poisson_reg(engine="glmnet", penalty=tb.tune())
    shared = spec.tune_grid(COUNTS, folds, grid={"penalty": penalties}, metrics=tb.rmse)
    alone = np.zeros(len(penalties))
    for split in folds:
        held, model = split.assessment(), spec.set_args(penalty=1).fit(COUNTS, split.analysis())
        for position, penalty in enumerate(penalties):
            predicted = model.predict(held, penalty=penalty)[".pred"]
            alone[position] += tb.rmse_vec(held["poisson"], predicted) / len(folds)
    assert_allclose(shared.collect_metrics()["mean"], alone)


def test_poisson_glmnet_copes_with_a_constant_outcome_and_a_level_with_no_events():
    spec = tb.poisson_reg(engine="glmnet", penalty=0)
    assert_allclose(spec.fit("y ~ a", TALL.assign(y=0.3)).predict(TALL)[".pred"], 0.3)
    data = TALL.assign(poisson=TALL["poisson"] * (TALL["kind"] != "q"))
    expected = tb.poisson_reg().fit(COUNTS, data).predict(data)
    assert_allclose(spec.fit(COUNTS, data).predict(data), expected, atol=1e-3)
    with pytest.raises(DataError, match="is 0 in every training row"):
        spec.fit("y ~ a", TALL.assign(y=0))


@pytest.mark.parametrize("spec", [tb.poisson_reg(), tb.poisson_reg(engine="glmnet", penalty=0.1)])
def test_a_negative_count_is_refused(spec):
    with pytest.raises(DataError, match="which the poisson family cannot"):
        spec.fit("a ~ b", TALL)


def test_a_saved_poisson_path_keeps_its_link_and_offset(tmp_path):
    model = tb.poisson_reg(engine="glmnet", penalty=0.05).fit(COUNTS, TALL)
    model.save(tmp_path / "model.zip")
    assert tb.load(tmp_path / "model.zip").predict(TALL).equals(model.predict(TALL))
