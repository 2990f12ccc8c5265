"""`mars` and `discrim_flexible` make the models of R's earth and mda, and `bag_mars` averages."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import tidyboost as tb
from tests.tables import from_r, read
from tidyboost.engines.mars.terms import basis

R = from_r("mars")
TABLES = {
    name: read(source).dropna(ignore_index=True).rename(columns={outcome: "y"})
    for name, source, outcome in [
        ("concrete", "concrete", "compressive_strength"),
        ("credit_data", "credit_data", "Status"),
        ("cells", "cells", "class"),
        ("two_class_dat", "two_class_dat", "Class"),
        ("penguins", "penguins", "body_mass_g"),
        ("hpc_cv", "hpc_cv", "obs"),
        ("islands", "penguins", "island"),
    ]
}
TABLES["cells"] = TABLES["cells"].drop(columns="case")
TABLES["hpc_cv"] = TABLES["hpc_cv"][["y", "VF", "F", "M"]]
CONCRETE, ISLANDS = TABLES["concrete"], TABLES["islands"]
FITS = {
    "default": {},
    "interactions": {"prod_degree": 2},
    "short": {"prod_degree": 2, "num_terms": 6},
    "none": {"prune_method": "none", "num_terms": 6},
    "forward": {"prune_method": "forward", "num_terms": 8},
    "exhaustive": {"prune_method": "exhaustive", "num_terms": 8, "prod_degree": 2},
    "seqrep": {"prune_method": "seqrep", "num_terms": 8},
    "spans": {"nk": 11, "minspan": 20, "endspan": 30, "penalty": 40, "thresh": 0.01},
}


def predicted(model, new):
    kind = "prob" if model.outcome.mode == "classification" else None
    return model.predict(new, type=kind).to_numpy()


@pytest.mark.parametrize(
    ("model", "table", "degree", "error"), list(pd.DataFrame(R["errors"]).itertuples(index=False))
)
def test_the_held_out_error_is_within_two_percent_of_rs(model, table, degree, error):
    data = TABLES[table]
    is_number = data["y"].dtype.kind in "if"
    spec = getattr(tb, model)("regression" if is_number else "classification", prod_degree=degree)
    truth = (data[["y"]] if is_number else pd.get_dummies(data["y"])).to_numpy(float)
    folds, squares = data.index % 5, 0.0
    for held in (folds == fold for fold in range(5)):
        fit = spec.fit("y ~ .", data[~held])
        squares += np.square(truth[held] - predicted(fit, data[held])).sum()
    assert np.sqrt(squares / len(data)) == pytest.approx(error, rel=0.02)


@pytest.mark.parametrize("name", FITS)
def test_the_terms_and_their_importance_equal_earths(name):
    model, expected = (
        tb.mars("regression").set_args(**FITS[name]).fit("y ~ .", CONCRETE),
        R["fits"][name],
    )
    assert dict(model.tidy().to_numpy()) == pytest.approx(expected["coefficients"])
    if name == "none":  # earth's measures then describe a backward pass that it ignores
        return
    assert dict(model.vi().to_numpy()) == expected["importance"]
    measures = model.glance().loc[0, ["gcv", "r.squared", "gcv.r.squared"]].tolist()
    assert measures == pytest.approx([expected[key] for key in ("gcv", "rsq", "grsq")])


@pytest.mark.parametrize(
    ("model", "table"),
    [(model, table) for model, own in R["probabilities"].items() for table in own],
)
def test_probabilities_equal_rs(model, table):
    fit = getattr(tb, model)("classification").fit("y ~ .", TABLES[table])
    expected = np.array(R["probabilities"][model][table])
    assert predicted(fit, TABLES[table][:333:30]) == pytest.approx(expected, abs=1e-6)


def test_flexible_discriminants_are_linear_ones_of_the_terms():
    x, y = ISLANDS.select_dtypes("number"), ISLANDS["y"]
    model = tb.discrim_flexible(prod_degree=2).fit_xy(x, y)
    values = basis(model.extract_fit_engine().model()[0][1:], x.to_numpy(float))
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(values, y).predict_proba(values)
    assert predicted(model, x) == pytest.approx(expected, abs=1e-6)
    assert model.tidy()["class"].unique().tolist() == sorted(set(y))


@pytest.mark.parametrize("spec", [tb.mars("classification"), tb.discrim_flexible()], ids=repr)
def test_weights_act_as_copies_of_rows_where_the_knots_are_free(spec):
    data = TABLES["two_class_dat"][:300].assign(w=lambda t: t.index % 4)
    data[["A", "B"]] = data[["A", "B"]].clip(1, 3)  # so that both have the same first knots
    spec = spec.set_args(prune_method="none", nk=7, minspan=1, endspan=1)
    weighted = spec.fit("y ~ A + B", data, case_weights=tb.frequency_weights("w"))
    copied = spec.fit("y ~ A + B", data.loc[data.index.repeat(data["w"])])
    assert predicted(weighted, data) == pytest.approx(predicted(copied, data), abs=1e-6)


@pytest.mark.parametrize("method", tb.prune_method().values)
def test_one_fit_predicts_as_those_with_fewer_terms_do(method):
    spec, new = tb.mars("regression", prune_method=method).set_args(nk=15), CONCRETE[:5]
    path = spec.fit("y ~ .", CONCRETE).multi_predict(new, num_terms=[1, 4, 9, 99])
    for count, rows in path.groupby("num_terms"):
        alone = spec.set_args(num_terms=count).fit("y ~ .", CONCRETE)
        assert rows[[".pred"]].to_numpy() == pytest.approx(predicted(alone, new))


@pytest.mark.parametrize(("scale", "shift"), [(1e-100, 0), (1e100, 0), (1, 1e9)])
def test_the_units_do_not_change_the_model(scale, shift):
    spec, moved = tb.mars("regression", prod_degree=2), CONCRETE * scale + shift
    expected = predicted(spec.fit("y ~ .", CONCRETE), CONCRETE)
    found = (predicted(spec.fit("y ~ .", moved), moved) - shift) / scale
    assert found == pytest.approx(expected, abs=1e-3)


def test_constant_and_repeated_columns_get_no_terms():
    data = CONCRETE[["age", "y"]].assign(same=lambda t: t["age"], flat=3.0)
    model = tb.mars("regression").fit("y ~ .", data)
    assert model.vi().query("Importance > 0")["Variable"].tolist() == ["age"]
    level = tb.mars("regression").fit("y ~ .", data.assign(y=0.1)).tidy()
    assert dict(level.to_numpy()) == {"(Intercept)": 0.1}


def test_cross_validation_keeps_few_terms_of_noise():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 21))).add_prefix("x")
    sizes = [
        len(tb.mars("regression", prod_degree=2, prune_method=method).fit("x0 ~ .", data).tidy())
        for method in ("cv", "backward")
    ]
    assert sizes[0] <= 2 < sizes[1]


def test_bag_mars_is_bagging_of_mars():
    args = {"prod_degree": 2, "num_terms": 8, "nk": 11}
    short = tb.bag_mars("regression").set_args(times=3, **args).fit("y ~ .", CONCRETE)
    long = tb.bagging(tb.mars("regression").set_args(**args), times=3).fit("y ~ .", CONCRETE)
    assert (predicted(short, CONCRETE) == predicted(long, CONCRETE)).all()


@pytest.mark.parametrize("model", [tb.mars, tb.bag_mars])
def test_the_ranges_are_parsnips(model):
    spec = model("regression", num_terms=tb.tune(), prod_degree=tb.tune(), prune_method=tb.tune())
    grid = tb.grid_regular(spec.set_args(nk=tb.tune()).extract_parameter_set_dials(), levels=6)
    ends = grid[["num_terms", "prod_degree", "nk"]].agg(["min", "max"])
    assert ends.T.to_numpy().tolist() == [[2, 5], [1, 2], [20, 200]]
    assert grid["prune_method"].nunique() == 6


@pytest.mark.parametrize("model", [tb.mars, tb.bag_mars])
@pytest.mark.parametrize(
    "args",
    [{"prune_method": "best"}, {"nk": 2}, {"nprune": 0.5}, {"thresh": 1}, {"penalty": -2},
     {"minspan": -1}, {"nfold": 1}, {"degree": 0}],
    ids=str,
)  # fmt: skip
def test_a_bad_argument_is_refused(model, args):
    with pytest.raises(tb.SpecError, match="must be"):
        model("regression").set_args(**args).fit("y ~ .", CONCRETE)


def test_the_models_work_in_scikit_learn():
    x, y = ISLANDS.select_dtypes("number"), ISLANDS["y"]
    for spec in tb.mars("classification"), tb.discrim_flexible():
        found = tb.workflow("y ~ .", spec).as_sklearn().fit(x, y).predict_proba(x)
        assert found == pytest.approx(predicted(spec.fit_xy(x, y), x))


def test_an_endless_search_and_intervals_of_coefficients_are_refused():
    spec = tb.mars("regression", prod_degree=2, prune_method="exhaustive").set_args(nk=61, thresh=0)
    with pytest.raises(tb.FitError, match="smaller `num_terms`"):
        spec.fit("y ~ .", CONCRETE)
    with pytest.raises(tb.SpecError, match="no confidence intervals"):
        spec.set_args(num_terms=3).fit("y ~ .", CONCRETE).tidy(conf_int=True)


@pytest.mark.parametrize("rows", [1, 2, 3, 12])
def test_a_few_rows_give_finite_predictions(rows):
    for method in ("backward", "none", "exhaustive", "seqrep"):
        spec = tb.mars("regression", prod_degree=2, prune_method=method)
        model = spec.fit("y ~ .", CONCRETE.sample(rows, random_state=0))
        assert np.isfinite(predicted(model, CONCRETE)).all()


@pytest.mark.parametrize(
    "spec",
    [tb.mars("regression"), tb.bag_mars("regression"), tb.discrim_flexible(num_terms=tb.tune())],
    ids=lambda spec: spec.model,
)
def test_a_default_grid_has_no_exhaustive_search_that_could_be_refused(spec):
    methods = spec.set_args(prune_method=tb.tune()).extract_parameter_dials("prune_method")
    assert set(methods.values) == {"backward", "none", "forward", "seqrep", "cv"}


@pytest.mark.parametrize("model", [tb.mars, tb.bag_mars])
def test_folds_without_cross_validation_are_refused(model):
    with pytest.raises(tb.SpecError, match="`nfold` does nothing"):
        model("regression").set_args(nfold=3).fit("y ~ .", CONCRETE)
