"""auto_ml as a model: its predictions, its report, and its place among the other features."""

import pickle
import sys
import zipfile
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.automl import portfolio
from tidyboost.automl.portfolio import as_entry


def table(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(1, 5, (2, rows))
    shop = rng.choice(["north", "south", "east"], rows)
    y = 3 * a / b + 2 * (shop == "north") + rng.normal(0, 0.3, rows)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D")
    columns = {"id": np.arange(rows), "a": a, "b": b, "shop": shop, "day": day.astype(str)}
    return pd.DataFrame(columns | {"c": np.where(rng.random(rows) < 0.2, np.nan, a * b), "y": y})


def classes(data, count=2):
    return data.assign(y=pd.qcut(data["y"], count, labels=list("pqr"[:count])).astype(str))


TRAIN, NEW = table(), table(100, seed=1)
OWN = {"line": tb.linear_reg(), "tree": tb.decision_tree(tree_depth=4)}
LINE = {"line": OWN["line"]}


def quick(mode=None, **options):
    return tb.auto_ml(mode, **{"max_models": 2, "v": 3} | options)


def use_portfolio(monkeypatch, name, **args):
    """Cut the portfolio down to one line, with other arguments."""
    (line,) = (entry for entry in portfolio.portfolio() if entry.name == name)
    monkeypatch.setattr(portfolio, "portfolio", lambda: [replace(line, args=line.args | args)])


@pytest.fixture(scope="module")
def model():
    return quick(max_models=4, candidates=OWN).fit("y ~ .", TRAIN, seed=1)


def test_it_predicts_the_weighted_mean_of_its_fold_models(model):
    weights = model.rank_results().set_index("wflow_id")["weight"]
    members = pd.DataFrame({n: m.predict(NEW)[".pred"] for n, m in model.extract_members().items()})
    means = members.T.groupby(lambda name: name.rpartition("_")[0]).mean().T
    assert members.shape[1] == 3 * (weights > 0).sum()
    assert weights.sum() == pytest.approx(1)
    np.testing.assert_allclose(model.predict(NEW)[".pred"], means @ weights[means.columns])


def test_the_ranking_has_each_candidate_and_the_baseline(model):
    ranks = model.rank_results()
    assert len(ranks) == 5
    assert {"line", "tree", "baseline"} < set(ranks["wflow_id"])
    assert ranks["mean"].is_monotonic_increasing
    assert (ranks["seconds"] > 0).all()
    baseline = ranks.set_index("wflow_id").loc["baseline", "mean"]
    assert baseline == pytest.approx(TRAIN["y"].std(), rel=0.02)
    assert tb.rmse_vec(NEW["y"], model.predict(NEW)[".pred"]) < 0.4 * baseline
    assert "estimated rmse" in repr(model)


def test_it_saves_and_pickles_with_its_report(model, tmp_path):
    model.save(tmp_path / "model.zip")
    for again in tb.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(model)):
        assert again.predict(NEW).equals(model.predict(NEW))
        assert again.rank_results().equals(model.rank_results())
        assert again.collect_metrics().equals(model.collect_metrics())
        assert repr(again.extract_workflow()) == repr(model.extract_workflow())


def test_a_file_holds_no_id_of_the_training_rows(tmp_path):
    data = TRAIN.assign(id=[f"secret{n:04x}beef" for n in range(len(TRAIN))])
    quick().fit("y ~ .", data).save(tmp_path / "model.zip")
    with zipfile.ZipFile(tmp_path / "model.zip") as file:
        assert not any(b"secret" in file.read(name) for name in file.namelist())


def test_new_rows_may_be_odd(model):
    odd = NEW.head(3).assign(a=[np.nan, 1e300, 2], shop=["north", None, "mars"])
    with pytest.warns(tb.UnseenLevelWarning, match="mars") as caught:
        assert model.predict(odd)[".pred"].iloc[[0, 2]].notna().all()
    assert len(caught) == 1
    assert model.predict(NEW.head(0)).shape == (0, 1)


def test_it_is_explained_and_plotted(model):
    assert model.vi(method="permute", train=NEW)["Variable"].iloc[0] in ("a", "b")
    assert len(model.autoplot().data) == 4
    weights = model.autoplot("weights")
    assert weights.data["coef"].sum() == pytest.approx(1)
    weights.draw()
    model.autoplot().draw()


LINES = portfolio._document()["candidates"]


@pytest.mark.parametrize(
    ("line", "count"),
    [
        pytest.param(line, count, id=f"{line['name']}-{count}")
        for line in LINES
        for count in ([0] if "metrics" in line else [0, 2, 3])
    ],
)
def test_each_line_of_the_portfolio_learns_saves_and_varies(line, count, monkeypatch, tmp_path):
    data = classes(TRAIN, count) if count else TRAIN
    data = data.assign(size=data["b"].round())
    first = [entry for entry in portfolio.portfolio() if not entry.metrics][:2]
    own = as_entry({k: v for k, v in line.items() if k not in ("metrics", "instead_of")})
    needs = {"predictions": first, "ratios": first[:1], "pairs": first[:1]}.get(own.features, [])
    own = as_entry({**vars(own), "name": "tested", "args": own.args | _short(own)})
    lines = [*(as_entry({**vars(e), "args": e.args | _short(e)}) for e in needs), own]
    monkeypatch.setattr(portfolio, "portfolio", lambda: lines)
    monkeypatch.setattr("tidyboost.automl.search.building._MIN_INPUTS", 1)
    fitted = quick(max_models=len(lines)).fit("y ~ . - day", data)
    scores = fitted.rank_results().set_index("wflow_id")["mean"]
    assert scores["tested"] < 0.95 * scores["baseline"]
    assert all(low < high for low, high in portfolio.variation_ranges(own).values())
    fitted.save(tmp_path / "model.zip")
    assert (
        tb.load(tmp_path / "model.zip")
        .augment(data[:5].drop(columns="y"))
        .equals(fitted.augment(data[:5].drop(columns="y")))
    )


def _short(entry):
    return {name: 30 for name in ("trees", "epochs") if name in entry.args}


def test_it_does_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    monkeypatch.setitem(sys.modules, "catboost", None)
    assert find_spec("lightgbm") is None
    engines = {entry.engine for entry in portfolio.entries_for("rmse", {}, ())}
    assert "xgboost" in engines and not engines & {"lightgbm", "catboost"}


@pytest.mark.parametrize(
    ("y", "mode"),
    [
        (TRAIN["y"], "regression"),
        (classes(TRAIN)["y"], "classification"),
        (TRAIN["y"] > 3, "classification"),
        ((TRAIN["y"] > 3).astype(int).astype("category"), "classification"),
    ],
)
def test_the_mode_follows_the_outcome(y, mode):
    spec = quick(max_models=1, candidates={"tree": OWN["tree"]})
    assert spec.fit("y ~ a + b", TRAIN.assign(y=y)).outcome.mode == mode


def test_whole_numbers_need_a_mode():
    with pytest.raises(tb.SpecError, match="classes or amounts"):
        quick().fit("y ~ .", TRAIN.assign(y=TRAIN["y"].round()))


def test_a_candidate_replaces_or_removes_the_portfolios():
    first, second, third = (e.name for e in list(portfolio.entries_for("rmse", {}, ()))[:3])
    spec = quick(candidates={first: tb.linear_reg(), second: None})
    ranks = spec.fit("y ~ a + b", TRAIN).rank_results().set_index("wflow_id")
    assert set(ranks.index) == {first, third, "baseline"}
    assert ranks.loc[first, "engine"] == "lm"


def test_a_candidate_keeps_its_own_formula():
    exact = tb.workflow("y ~ I(a / b) + shop", tb.linear_reg())
    fitted = quick(candidates={"exact": exact}, max_members=1).fit("y ~ .", TRAIN)
    assert fitted.rank_results().query("weight > 0")["wflow_id"].tolist() == ["exact"]
    expected = exact.fit(TRAIN).predict(NEW)
    np.testing.assert_allclose(fitted.predict(NEW), expected, atol=0.02)
    assert fitted.extract_workflow("exact").fit(TRAIN).predict(NEW).equals(expected)


@pytest.mark.parametrize(
    "outer",
    [
        "y ~ .",
        "log(y) ~ a + sqrt(b) + id",
        tb.recipe("y ~ .", TRAIN).step_mutate(ratio="a / b", one="1").step_rm("a"),
    ],
)
def test_the_best_workflow_takes_the_raw_table(outer):
    data = TRAIN.assign(w=1.5)
    fitted = quick(max_models=1).fit(outer, data, case_weights=tb.importance_weights("w"))
    best = fitted.extract_workflow("best")
    assert best.case_weights.column == "w"
    assert "stop_iter" not in best.extract_spec_parsnip().engine_args()
    alone, blended = best.fit(data).predict(NEW)[".pred"], fitted.predict(NEW)[".pred"]
    assert tb.rmse_vec(blended, alone) < 0.4 * blended.std()


@pytest.mark.parametrize(
    ("outer", "own", "expected"),
    [
        ("y ~ a + b", "y ~ .", "y ~ a + b"),
        (
            tb.recipe("y ~ a + b", TRAIN).step_log("y").step_sqrt("b"),
            "y ~ .",
            "log(y) ~ a + sqrt(b)",
        ),
        ("y ~ a + sqrt(b) + shop", tb.recipe("y ~ a", TRAIN).step_log("a"), "y ~ log(a)"),
    ],
)
def test_an_extracted_candidate_has_the_predictors_that_it_had(outer, own, expected):
    fitted = quick(max_models=1, candidates={"own": tb.workflow(own, OWN["line"])}).fit(
        outer, TRAIN
    )
    alone = fitted.extract_workflow("own").fit(TRAIN).predict(NEW)
    np.testing.assert_allclose(alone, tb.linear_reg().fit(expected, TRAIN).predict(NEW))


def test_an_extracted_candidate_keeps_the_event():
    data, control = classes(TRAIN), tb.control_grid(event_level="q")
    spec = quick(max_models=1, candidates={"line": tb.logistic_reg()}, control=control)
    tailor = tb.tailor().adjust_probability_threshold(0.9)
    best = tb.workflow("y ~ a + b", spec).add_tailor(tailor).fit(data).extract_workflow()
    scored = best.fit(data).augment(data)
    assert (scored[".pred_class"] == "q").equals(scored[".pred_q"] >= 0.9)


def test_two_tailors_are_not_extracted_as_one():
    clipped = tb.tailor().adjust_numeric_range(lower_limit=0)
    own = {"own": tb.workflow().add_model(OWN["line"]).add_tailor(clipped)}
    outer = tb.workflow("log(y) ~ a + b", quick(max_models=1, candidates=own))
    fitted = outer.add_tailor(tb.tailor().adjust_outcome_scale()).fit(TRAIN)
    with pytest.raises(tb.SpecError, match="own tailor"):
        fitted.extract_workflow()


def test_interactions_are_refused():
    with pytest.raises(tb.FormulaError, match="interactions"):
        quick().fit("y ~ a * b", TRAIN)


def test_it_is_resampled_tailored_and_voted(capsys):
    data, spec = classes(TRAIN), quick(max_models=1, candidates={"tree": OWN["tree"]})
    results = spec.fit_resamples("y ~ a + b", tb.vfold_cv(data, v=2), metrics=tb.accuracy)
    assert results.collect_metrics()["mean"].item() > 0.75
    assert isinstance(tb.last_results(), tb.TuneResults)
    tailor = tb.tailor().adjust_numeric_range(upper_limit=2)
    assert tb.workflow("y ~ .", spec).add_tailor(tailor).fit(TRAIN).predict(NEW).max().item() == 2
    vote = tb.voting({"auto": spec, "line": tb.linear_reg()}).fit("y ~ a + b", TRAIN)
    assert tb.rsq_vec(NEW["y"], vote.predict(NEW)[".pred"]) > 0.6
    assert capsys.readouterr().err == ""


def test_the_metric_chooses_the_blend():
    skewed = TRAIN.assign(y=np.where(np.arange(len(TRAIN)) % 4, 0, 10.5))
    zero = tb.boost_tree(trees=1).set_engine("xgboost", objective="reg:absoluteerror")
    by_mae = quick(max_models=1, metric="mae", candidates={"median": zero}).fit("y ~ a", skewed)
    by_rmse = quick(max_models=1, candidates={"median": zero}).fit("y ~ a", skewed)
    assert by_mae.predict(NEW)[".pred"].median() == pytest.approx(0, abs=0.1)
    assert by_rmse.predict(NEW)[".pred"].median() == pytest.approx(10.5 / 4, abs=0.4)
    assert by_mae.collect_metrics()[".metric"].item() == "mae"


def test_a_metric_is_saved_with_its_options(tmp_path):
    metric = tb.huber_loss.tweaked(delta=0.1)
    fitted = quick(max_models=1, metric=metric, candidates=LINE).fit("y ~ a + b", TRAIN)
    fitted.save(tmp_path / "model.zip")
    again = tb.load(tmp_path / "model.zip").workflow.fit(TRAIN)
    assert again.collect_metrics().equals(fitted.collect_metrics())


def test_a_metric_that_is_undefined_for_the_outcome_is_refused():
    with pytest.raises(tb.DataError, match="mape is inf"):
        quick(metric=tb.mape).fit("y ~ a + b", TRAIN.assign(y=TRAIN["y"].where(TRAIN["a"] > 2, 0)))


def test_a_candidate_that_the_metric_cannot_score_gets_no_weight():
    counts = TRAIN.assign(y=np.random.default_rng(0).poisson(np.exp(TRAIN["a"] - 3)))
    spec = quick("regression", max_models=1, metric="poisson_log_loss", candidates=LINE)
    fitted = spec.fit("y ~ a", counts)
    assert fitted.rank_results().query("weight > 0")["wflow_id"].tolist() == ["baseline"]
    assert fitted.collect_metrics()["mean"].notna().all()


def test_a_metric_of_an_event_needs_one():
    data, own = classes(TRAIN), {"tree": OWN["tree"]}
    with pytest.raises(tb.SpecError, match="event"):
        quick(metric=tb.sens).fit("y ~ .", data)
    control = tb.control_grid(event_level="q")
    fitted = quick(max_models=1, metric=tb.f_meas, candidates=own, control=control).fit(
        "y ~ .", data
    )
    assert fitted.collect_metrics()["mean"].item() > 0.7


def test_weights_count():
    data = pd.concat([TRAIN.assign(w=1.0), TRAIN.assign(y=TRAIN["y"] + 50, w=1e-4)])
    weights = tb.importance_weights("w")
    fitted = quick(max_models=1).fit("y ~ a + b + shop", data, case_weights=weights)
    assert abs((fitted.predict(NEW)[".pred"] - NEW["y"]).mean()) < 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_limit": 0}, "time_limit"),
        ({"max_models": 0.5}, "max_models"),
        ({"v": 1}, "`v`"),
        ({"engine": "h2o"}, "engine"),
        ({"metric": "rsme"}, "rmse"),
        ({"metric": tb.metric_set(tb.rmse, tb.mae)}, "one metric"),
        ({"metric": tb.roc_auc}, "for classification"),
        ({"candidates": [tb.linear_reg()]}, "dict"),
        ({"candidates": {"a": tb.linear_reg}}, "Call it"),
        ({"candidates": {"a": tb.logistic_reg()}}, "'a'.*classification"),
        ({"candidates": {"a": tb.rand_forest(mtry=tb.tune())}}, "tune"),
        ({"candidates": {"lightgmb": None}}, "lightgbm"),
        ({"candidates": {"baseline": tb.linear_reg()}}, "baseline"),
        ({"candidates": {"best": tb.linear_reg()}}, "best"),
        ({"control": tb.control_grid(time_limit=1)}, "time_limit"),
    ],
)
def test_a_wrong_argument_is_named(options, message):
    with pytest.raises(tb.SpecError, match=message):
        quick("regression", **options).fit("y ~ .", TRAIN)


def test_ambiguous_text_and_synthetic_rows_are_refused():
    with pytest.raises(tb.DataError, match="'when'"):
        quick().fit("y ~ .", TRAIN.assign(when=[f"0{n % 9 + 1}/04/2024" for n in TRAIN["id"]]))
    data = classes(TRAIN)
    with pytest.raises(tb.SpecError, match="leak"):
        quick().fit(tb.recipe("y ~ a + b", data).step_smote("y"), data)


def test_other_models_have_no_ranking():
    with pytest.raises(tb.SpecError, match="auto_ml"):
        tb.linear_reg().fit("y ~ a", TRAIN).rank_results()
