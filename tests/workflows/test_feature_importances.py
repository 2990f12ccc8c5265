import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFE, SelectFromModel

import tidyboost as tb
from tests.samples import garden, regressor

TABLE = garden()
X, Y = TABLE.drop(columns="y"), TABLE["y"]
RECIPE = tb.recipe("y ~ .", TABLE)


@pytest.mark.parametrize(
    "preprocessor",
    [
        "y ~ .",
        "y ~ exp(a) + soil",
        RECIPE.step_dummy("soil").step_poly("a", "b").step_normalize(tb.all_predictors()),
        RECIPE.step_mutate(twice="2 * a", a_more="twice + 1", b="b + 1").step_rm("a", "twice"),
    ],
)
def test_a_column_gets_the_importance_of_those_made_from_it(preprocessor):
    estimator = tb.workflow(preprocessor, regressor()).as_sklearn().fit(X, Y)
    table = estimator.model_.vi()
    owners = table["Variable"].str.extract(r"(soil|a|b)")[0]
    expected = table["Importance"].groupby(owners).sum().reindex(X.columns, fill_value=0)
    assert estimator.feature_importances_ == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(
    "preprocessor", ["y ~ a:b", RECIPE.step_interact("~ a:b").step_rm("a", "b", "soil")]
)
def test_an_interaction_is_shared(preprocessor):
    estimator = tb.workflow(preprocessor, tb.linear_reg()).as_sklearn().fit(X, Y)
    assert estimator.feature_importances_.tolist() == [0.5, 0.5, 0]


def test_recursive_elimination_finds_the_signal():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 5)), columns=[*"abcde"])
    y = (x["b"] - x["e"] > 0).rename("y")
    recipe, spec = tb.recipe("y ~ .", x.join(y)), tb.boost_tree("classification", trees=5)
    for preprocessor in ("y ~ .", recipe.step_normalize(tb.all_numeric_predictors())):
        estimator = tb.workflow(preprocessor, spec).as_sklearn()
        for selector in (RFE(estimator, n_features_to_select=2), SelectFromModel(estimator)):
            assert selector.fit(x, y).get_feature_names_out().tolist() == ["b", "e"]
    named = tb.workflow(recipe.step_normalize(tb.starts_with("a")), spec).as_sklearn()
    with pytest.raises(tb.DataError, match="no names"):
        RFE(named).fit(x.to_numpy(), y)
    assert named.fit(x[["a", "e"]], y).feature_importances_.argmax() == 1
    with pytest.raises(tb.TidyboostError, match="'c'"):
        tb.workflow(recipe.step_normalize("c"), spec).as_sklearn().fit(x[["a", "e"]], y)


@pytest.mark.parametrize(
    ("workflow", "cause"),
    [
        (tb.workflow("y ~ .", tb.nearest_neighbor("regression")), "no measure of importance"),
        (tb.workflow(RECIPE.step_pca("a", "b", num_comp=2), regressor()), "cannot be traced"),
    ],
)
def test_it_is_absent_where_it_cannot_be_known(workflow, cause):
    estimator = workflow.as_sklearn()
    assert not hasattr(estimator, "feature_importances_")
    with pytest.raises(AttributeError, match=cause):
        _ = estimator.fit(X, Y).feature_importances_
