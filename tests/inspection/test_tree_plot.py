"""A drawn tree is the model's own, whichever library grew it."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    BaggingRegressor,
    GradientBoostingClassifier,
    HistGradientBoostingRegressor,
)

import tidyboost as tb
from tests.tables import read
from tidyboost.fitting.prediction import read_batch
from tidyboost.models.specs import BOTH

PENGUINS = read("penguins").dropna()
ONE_ROUND = {"trees": 1, "tree_depth": 3}
ONE_TREE = {
    "rpart": tb.decision_tree(),
    "sklearn tree": tb.decision_tree(engine="sklearn", tree_depth=3),
    **{
        e: tb.rand_forest(engine=e, trees=1, min_n=40)
        for e in ("ranger", "randomForest", "sklearn")
    },
    **{
        f"{engine} booster": tb.boost_tree(engine=engine, **ONE_ROUND)
        for engine in ("gbm", "xgboost", "lightgbm", "catboost", "adaboost", "sklearn")
    },
    "catboost by depth": tb.boost_tree(engine="catboost", **ONE_ROUND, min_n=5),
    "histogram": tb.from_sklearn(HistGradientBoostingRegressor(max_iter=1)),
    "bagging": tb.from_sklearn(BaggingRegressor(n_estimators=1, max_features=2, random_state=1)),
    "own booster": tb.from_sklearn(GradientBoostingClassifier(n_estimators=1)),
}


def walk(structure, row):
    node = structure.read(structure.root)
    while split := node.split:
        value = row[split.column]
        passes = value <= split.threshold if split.inclusive else value < split.threshold
        passes = passes if split.levels is None else value in split.levels
        node = structure.read(split.children[not passes])
    return node.value


def texts(plot):
    figure = plot.draw()
    plt.close(figure)
    return [text.get_text() for text in figure.findobj(plt.Text)]


@pytest.mark.parametrize(
    ("name", "mode"),
    [(name, mode) for name, spec in ONE_TREE.items() for mode in spec.modes if mode in BOTH],
)
def test_following_the_drawn_tree_gives_the_models_predictions(name, mode):
    formula = "sex ~ ." if mode == "classification" else "body_mass_g ~ ."
    if name.startswith(("catboost", "histogram")):  # their splits on levels cannot be followed
        formula = formula.replace(".", "bill_length_mm + bill_depth_mm + flipper_length_mm")
    model = ONE_TREE[name].set_mode(mode).fit(formula, PENGUINS)
    fit = model.engine_fit
    structure = fit.engine.tree_structure(fit.state, fit.input_pipeline.encoder, 0)
    x = read_batch(model, PENGUINS)[1].design.matrix()
    rounded = x.astype(np.float32) if model.engine_fit.engine.float32 else x
    values = np.array([walk(structure, row)[0] for row in rounded])
    title = model.plot_tree().labels.title
    column = ".pred" if mode == "regression" else ".pred_female"
    if structure.boosted and mode == "classification":
        column = ".pred_" + title.split()[-1]
    predictions = model.augment(PENGUINS)[column]
    # A link may bend the leaves' values, but each has one prediction, and the order stays.
    by_leaf = predictions.groupby(values).agg(["min", "max"])
    assert by_leaf["min"].tolist() == pytest.approx(by_leaf["max"].tolist())
    assert by_leaf["min"].round(9).is_monotonic_increasing
    assert by_leaf["min"].nunique() > 1


@pytest.mark.parametrize("engine", ["gbm", "xgboost", "lightgbm", "sklearn"])
def test_each_class_has_its_own_tree_in_a_round(engine):
    model = tb.boost_tree("classification", engine=engine, trees=2).fit("species ~ .", PENGUINS)
    assert model.plot_tree(5).labels.title == "Tree 5: a score for species = Chinstrap"
    with pytest.raises(tb.SpecError, match="fewer than 7 trees"):
        model.plot_tree(7)


@pytest.mark.parametrize("size", [2, 255])
def test_catboosts_splits_on_levels_name_their_column(size):
    spec = tb.boost_tree("regression", trees=1, tree_depth=2).set_engine(
        "catboost", one_hot_max_size=size
    )
    plot = spec.fit("bill_depth_mm ~ island + species", PENGUINS).plot_tree()
    assert plot.data["question"].str.contains("species").any()


def test_a_tree_shows_names_counts_and_impurity_as_plain_text():
    data = pd.DataFrame(
        {"$a$ (x)": ["$\\bad$"] * 30 + ["b", "c"] * 20, "y": ["$no$"] * 30 + ["yes"] * 40}
    )
    shown = texts(tb.decision_tree("classification").fit("y ~ .", data).plot_tree())
    assert "yes: 57%\n\\$no\\$: 43%\nn = 70\nGini = 0.49" in shown
    assert r"\$a\$ (x) is \$\bad\$" in shown


def test_only_the_top_of_a_large_tree_is_drawn():
    model = tb.rand_forest("regression", trees=2, min_n=1).fit("age ~ .", read("concrete"))
    assert 7 < len(tb.plot_tree(model, 2).data) < 24
    assert len(model.plot_tree(max_depth=1).data) == 3
    assert "…" in texts(model.plot_tree(max_depth=0))


def test_a_model_with_no_trees_is_refused():
    with pytest.raises(tb.SpecError, match="no tree to draw"):
        tb.linear_reg().fit("body_mass_g ~ .", PENGUINS).plot_tree()


@pytest.mark.parametrize("other", ["bill_depth_mm", "island"])
def test_regions_have_the_colour_of_the_predicted_class(other):
    data = read("penguins")
    model = tb.decision_tree("classification").fit(f"species ~ log(bill_length_mm) + {other}", data)
    plot = model.plot_decision_regions(data, resolution=20)
    cells = plot.data
    y = (
        cells["y"].map(dict(enumerate(sorted(set(data[other])))))
        if other == "island"
        else cells["y"]
    )
    expected = model.predict(pd.DataFrame({"bill_length_mm": cells["x"], other: y}))[".pred_class"]
    assert cells["group"].tolist() == expected.tolist()
    assert {"bill_length_mm", other, "species", "Gentoo"} <= set(texts(plot))
    assert "Gentoo" in texts(
        model.plot_decision_regions(data.drop(columns="species"), resolution=5)
    )


@pytest.mark.parametrize(
    ("mode", "formula", "message"),
    [
        ("regression", "body_mass_g ~ sex + island", "need a classifier"),
        ("classification", "species ~ .", "two predictors"),
    ],
)
def test_regions_need_a_classifier_of_two_predictors(mode, formula, message):
    with pytest.raises(tb.SpecError, match=message):
        tb.decision_tree(mode).fit(formula, PENGUINS).plot_decision_regions(PENGUINS)


@pytest.mark.parametrize("sklearn", [False, True])
def test_a_forests_tree_has_its_number_and_a_lone_tree_none(sklearn):
    args = {"mode": "classification"} | ({"engine": "sklearn"} if sklearn else {})
    forest = tb.rand_forest(trees=2, **args).fit("species ~ .", PENGUINS)
    assert [forest.plot_tree(k).labels.title for k in (1, 2)] == [
        "Tree 1: species",
        "Tree 2: species",
    ]
    assert (
        tb.decision_tree(**args).fit("species ~ .", PENGUINS).plot_tree().labels.title == "species"
    )
