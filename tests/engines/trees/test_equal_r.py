"""rpart and gbm give R's numbers. Forests agree with R's as closely as two seeds do."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import from_r, read

R = from_r("trees")
OUTCOMES = {"concrete": "compressive_strength", "ames": "Sale_Price", "credit_data": "Status"}
OUTCOMES |= {"spam": "type", "penguins": "species", "cells": "class", "hpc_cv": "obs"}
table = cache(read)


def mode_of(name):
    return "regression" if name in ("concrete", "ames") else "classification"


def parts(data):
    held = np.arange(1, len(data) + 1) % 4 == 0
    return data[~held], data[held]


def fit(spec, name, data, weighted=False, seed=None):
    if weighted:
        data = data.assign(w=1 + np.arange(1, len(data) + 1) % 3 / 2)
    weights = tb.importance_weights("w") if weighted else None
    return spec.fit(f"`{OUTCOMES[name]}` ~ .", data, case_weights=weights, seed=seed)


def first_column(model, data):
    return model.predict(data, "prob" if model.outcome.levels else "numeric").iloc[:, 0].to_numpy()


def importance(model, name):
    return (
        model.vi().set_index("Variable").loc[table(name).columns.drop(OUTCOMES[name]), "Importance"]
    )


@pytest.mark.parametrize(("name", "cases"), [*pd.DataFrame(R["rpart"]).groupby("name")])
def test_rpart_grows_and_prunes_rs_tree(name, cases):
    data, differing = table(name).dropna(), []
    for case in cases.itertuples():
        args = {key: getattr(case, key) for key in ("cost_complexity", "min_n", "tree_depth")}
        model = fit(tb.decision_tree(mode_of(name), **args), name, data, case.weighted)
        digest = np.mean(first_column(model, data) * np.arange(1, len(data) + 1))
        if digest != pytest.approx(case.digest, rel=1e-9):
            differing.append((case, digest, model.extract_fit_engine()))
    assert differing == []


@pytest.mark.parametrize("case", R["gbm"], ids=lambda c: f"{c['name']}-{c['distribution']}")
def test_gbm_without_sampling_gives_rs_predictions_and_influence(case):
    name, (train, test) = case["name"], parts(table(case["name"]))
    spec = tb.boost_tree(
        mode_of(name), trees=25, tree_depth=3, learn_rate=0.2, min_n=15, sample_size=1
    ).set_engine("gbm", distribution=case["distribution"])
    model = fit(spec, name, train, case["weighted"])
    predictions = first_column(model, test)
    assert predictions[:15] == pytest.approx(case["first"], rel=1e-8)
    assert predictions.mean() == pytest.approx(case["mean"], rel=1e-8)
    assert importance(model, name).tolist() == pytest.approx(case["influence"], abs=1e-7)


@pytest.mark.filterwarnings("ignore:Levels not seen")
@pytest.mark.parametrize(
    "case", R["forest"], ids=lambda c: f"{c['name']}-{c['engine']}-{c['args']}"
)
def test_a_forest_scores_within_seed_noise_of_rs(case):
    name, (train, test) = case["name"], parts(table(case["name"]).dropna())
    args = {key.replace(".", "_"): value for key, value in dict(case["args"]).items()}
    spec = tb.rand_forest(mode_of(name), trees=100).set_engine(case["engine"], **args)
    models = [fit(spec, name, train, seed=seed) for seed in range(4)]
    truth = test[OUTCOMES[name]]
    if levels := models[0].outcome.levels:
        truth = truth == levels[0]
    error = np.mean([(first_column(model, test) - truth.to_numpy()) ** 2 for model in models])
    assert error == pytest.approx(case["error"], abs=2 * case["sd"])
    if case["importance"]:
        mean = np.mean([importance(model, name) for model in models], axis=0)
        assert mean == pytest.approx(case["importance"], abs=0.12 * max(case["importance"]))
