"""rpart's surrogate splits give R's predictions and importance, however a tree is fitted."""

import pickle
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidyboost as tb
from tests.tables import from_r, read
from tidyboost.grower import cart

R = from_r("surrogates")
CREDIT = read("credit_data")
CREDIT["Time"] = pd.cut(CREDIT["Time"], [0, 12, 24, 30, 36, 42, 48, 54, 72], labels=range(1, 9))
ROW = np.arange(1, len(CREDIT) + 1)
HELD = ROW % 4 == 0

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*Levels not seen")


def with_holes(data, outcome, rows):
    holes = {
        name: rows & (((ROW * (at + 1) + ROW // 7) % 23 < 3) | (ROW % 101 == 0))
        for at, name in enumerate(data, 1)
        if name != outcome
    }
    return data.assign(**{name: data[name].mask(hole) for name, hole in holes.items()})


def correlated(rows=300):
    """`b` is nearly `a`, which decides the outcome."""
    rng = np.random.default_rng(0)
    a, group = rng.normal(size=rows), rng.integers(12, size=rows)
    b, y = a + rng.normal(0, 0.1, rows), a + group / 6 + rng.normal(0, 0.2, rows)
    return pd.DataFrame({"a": a, "b": b, "g": pd.Categorical(group), "y": y})


@pytest.fixture(scope="module")
def tree():
    return tb.decision_tree("regression").fit("y ~ .", correlated()).extract_fit_engine()


@pytest.mark.parametrize(
    "case", R["rpart"], ids=lambda c: f"{c['outcome']}-{c['holes']}-{c['weighted']}-{c['args']}"
)
def test_predictions_and_importance_with_missing_values_are_rs(case):
    outcome = case["outcome"]
    data = CREDIT.fillna({"Job": "others"}) if outcome == "Job" else CREDIT
    usable = ~HELD if case["holes"] else ~HELD & data.notna().all(axis=1).to_numpy()
    data = with_holes(data, outcome, HELD | case["holes"])
    mode = "regression" if outcome == "Price" else "classification"
    spec = tb.decision_tree(mode, cost_complexity=0.002, min_n=60)
    spec = spec.set_engine("rpart", **dict(case["args"]))
    train = data.assign(w=1 + ROW % 3 / 2) if case["weighted"] else data
    weights = tb.importance_weights("w") if case["weighted"] else None
    model = spec.fit(f"{outcome} ~ .", train[usable], case_weights=weights)

    p = model.predict(data, "numeric" if outcome == "Price" else "prob").iloc[:, 0].to_numpy()
    assert p[HELD][:10] == pytest.approx(case["first"], rel=1e-9)
    assert np.mean(p * ROW) == pytest.approx(case["digest"], rel=1e-9)
    importance = model.vi().set_index("Variable")["Importance"]
    assert importance[importance > 0].to_dict() == pytest.approx(case["importance"], rel=1e-9)


@pytest.mark.parametrize(
    "spec",
    [tb.decision_tree(tree_depth=2), tb.boost_tree(engine="gbm", trees=5, sample_size=1)],
    ids=["rpart", "gbm"],
)
def test_ordered_levels_are_cut_in_their_order_as_in_r(spec):
    size = pd.Categorical([1, 3, 4, 6, 7] * 12, range(1, 8), ordered=True)
    data = pd.DataFrame({"size": size, "y": [0.0, 9, 1, 12, 3] * 12})
    new = pd.DataFrame({"size": pd.Categorical(range(1, 8), ordered=True)})
    predicted = spec.set_mode("regression").fit("y ~ size", data).predict(new)[".pred"]
    # R's gbm takes a level that had no rows for a missing value.
    compared = np.unique(size.codes) if spec.engine == "gbm" else np.arange(7)
    expected = np.array(R["ordered"][spec.engine])
    assert predicted[compared].tolist() == pytest.approx(expected[compared])


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 60]), st.integers(0, 2))
def test_a_search_predicts_as_a_model_that_has_all_its_surrogates(seed, holes, use):
    data, rng = correlated(120), np.random.default_rng(seed)
    for name in ("a", "b", "g"):
        data.loc[rng.integers(len(data), size=holes), name] = np.nan
    folds, control = tb.vfold_cv(data, v=2, seed=seed), tb.control_grid(save_pred=True)
    spec = tb.decision_tree("regression", min_n=4, cost_complexity=tb.tune())
    spec = spec.set_engine("rpart", usesurrogate=use)
    results = spec.tune_grid("y ~ .", folds, grid={"cost_complexity": [0, 0.02]}, control=control)
    for (cost, _), rows in results.collect_predictions().groupby(["cost_complexity", "id"]):
        model = spec.set_args(cost_complexity=cost).fit("y ~ .", data.drop(rows[".row"]))
        assert rows[".pred"].tolist() == model.predict(data.loc[rows[".row"]])[".pred"].tolist()


def test_a_search_on_complete_numbers_looks_for_no_surrogate(monkeypatch):
    monkeypatch.delattr(cart, "SurrogateSearch")
    results = tb.decision_tree("regression").fit_resamples(
        "y ~ a + b", tb.vfold_cv(correlated(), v=2)
    )
    assert (results.collect_metrics()["n"] == 2).all()


def test_bagged_trees_follow_surrogates_in_a_fit_and_in_a_search():
    data, spec = correlated().assign(y=lambda d: d["a"]), tb.bag_tree("regression", min_n=10)
    predicted = spec.fit("y ~ a + b", data).predict(data.assign(a=np.nan))[".pred"]
    assert np.sqrt(np.mean((predicted - data["y"]) ** 2)) < 0.2
    split = tb.validation_set(tb.initial_validation_split(data, seed=1))
    held = split[0].assessment().index
    data.loc[held, "a"] = np.nan
    split = tb.validation_set(tb.initial_validation_split(data, seed=1))
    assert (
        spec.fit_resamples("y ~ a + b", split, metrics=tb.rmse).collect_metrics()["mean"].item()
        < 0.3
    )


def test_a_saved_or_pickled_tree_keeps_its_surrogates(tmp_path):
    model, new = (
        tb.decision_tree("regression").fit("y ~ .", correlated()),
        correlated().assign(a=np.nan),
    )
    model.save(tmp_path / "tree.zip")
    for copy in (tb.load(tmp_path / "tree.zip"), pickle.loads(pickle.dumps(model))):
        assert copy.predict(new).equals(model.predict(new))
        assert copy.vi().equals(model.vi())
        with pytest.raises(ValueError, match="WRITEABLE"):
            copy.extract_fit_engine().splits.flags.writeable = True


@pytest.mark.parametrize(
    "field", ["node", "column", "first_level", "n_left", "n_right", "low_side", "adjusted"]
)
@pytest.mark.parametrize("value", [-1, 2**31 - 1])
def test_a_split_with_a_value_out_of_range_is_refused(tree, field, value):
    splits = tree.splits.copy()
    splits[field][1] = value
    with pytest.raises(tb.DataError, match="splits are damaged"):
        replace(tree, splits=splits)


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(-3, 40)), min_size=1, max_size=3))
def test_damaged_splits_are_refused_or_take_every_row_to_a_node(tree, damage):
    words, x = tree.splits.copy().view(np.int32), correlated(40).to_numpy(float)[:, :3]
    x[::2, 0] = np.nan
    for at, value in damage:
        words[at % len(words)] = value
    with suppress(tb.DataError):
        damaged = replace(tree, splits=words.view(tree.splits.dtype))
        assert np.isin(damaged.predict(x), tree.tree.values).all()


@pytest.mark.parametrize("args", [{"maxsurrogate": -1}, {"usesurrogate": 3}, {"surrogatestyle": 2}])
def test_a_surrogate_rule_that_rpart_lacks_is_refused(args):
    with pytest.raises(tb.SpecError, match=next(iter(args))):
        tb.decision_tree("regression").set_engine("rpart", **args).fit("y ~ .", correlated())


def test_a_drawing_shows_a_side_for_missing_values_only_where_no_surrogate_decides():
    spec = tb.decision_tree("regression", tree_depth=1)
    for formula, stars in {"y ~ a + b": 0, "y ~ a": 1}.items():
        edges = spec.fit(formula, correlated(301)).plot_tree().data["edge"]
        assert edges.str.endswith("*").sum() == stars
