import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_moons
from sklearn.ensemble import BaggingClassifier
from sklearn.neighbors import KNeighborsClassifier

import tidyboost as tb
from tests.ensembles.spies import FITS, noise, numbers, spy, values
from tests.samples import garden


def test_out_of_bag_accuracy_is_scikit_learns_within_seed_noise():
    x, y = make_moons(600, noise=0.25, random_state=0)
    moons = pd.DataFrame(x, columns=["a", "b"]).assign(y=y)
    spec = tb.bagging(tb.from_sklearn(KNeighborsClassifier(3)), times=40)
    ours = [
        spec.fit("y ~ .", moons, seed=s).oob_metrics(tb.accuracy)[".estimate"][0] for s in range(4)
    ]
    theirs = [
        BaggingClassifier(KNeighborsClassifier(3), 40, oob_score=True, random_state=s)
        .fit(x, y)
        .oob_score_
        for s in range(4)
    ]
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=0.006)


@pytest.mark.parametrize(
    ("args", "rows", "copies", "columns"),
    [
        ({}, 120, True, 2),
        ({"sample_size": 0.5}, 60, True, 2),
        ({"replace": False}, 76, False, 2),
        ({"mtry": 1}, 120, False, 1),
        ({"mtry": 1, "sample_size": 0.5, "replace": False}, 60, False, 1),
    ],
)
def test_the_four_kinds_of_sampling(args, rows, copies, columns):
    table = numbers().assign(a=np.arange(120.0), b=np.arange(120.0) + 500)
    tb.bagging(spy(), times=8, **args).fit("y ~ .", table)

    assert {(x.shape, x.duplicated().any()) for _, x in FITS} == {((rows, columns), copies)}
    assert len({x.to_csv() for _, x in FITS}) == (2 if args == {"mtry": 1} else 8)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(times=st.integers(1, 6), seed=st.integers(0, 99))
def test_predictions_in_and_out_of_the_bag_are_means_of_the_members(times, seed):
    table = numbers().assign(a=np.arange(120.0)).set_axis(range(240, 0, -2))
    model = tb.bagging(tb.nearest_neighbor("regression", neighbors=1), times=times).fit(
        "y ~ .", table, seed=seed
    )
    each = np.array([values(member, table) for member in model.extract_members().values()])
    left_out = pd.DataFrame(each).mask(np.isclose(each, table["y"], atol=1e-12, rtol=0))

    np.testing.assert_allclose(values(model, table), each.mean(axis=0))
    np.testing.assert_allclose(model.oob_predictions()[".pred"], left_out.mean())
    assert model.oob_predictions().index.equals(table.index)


def test_every_value_of_times_comes_from_one_fit():
    spec = tb.bagging(spy(), times=tb.tune())
    spec.tune_grid("y ~ .", tb.vfold_cv(numbers(), v=2), grid={"times": [1, 3, 7]})

    assert len(FITS) == 2 * 7


def test_importance_is_the_members_mean_by_column():
    model = tb.bagging(tb.decision_tree("regression"), times=5, mtry=2).fit("y ~ .", garden())
    own = pd.concat(member.vi() for member in model.extract_members().values())

    expected = (own.groupby("Variable")["Importance"].sum() / 5).to_dict()
    assert model.vi().set_index("Variable")["Importance"].to_dict() == pytest.approx(expected)


def test_a_level_or_a_class_that_some_bags_lack_is_no_trouble():
    table = noise(60).assign(kind=["rare", *"xy" * 29, "x"], y=["yes"] + ["no"] * 59)
    model = tb.bagging(tb.nearest_neighbor("classification"), times=9).fit(
        "y ~ .", table[::-1].assign(kind=table["kind"].to_numpy())
    )

    assert model.predict(table, type="prob").notna().all(axis=None)


def test_bag_tree_is_bagging_of_unpruned_trees():
    table, tree = numbers(2), tb.decision_tree("classification", cost_complexity=0, min_n=2)
    short = tb.bag_tree("classification").fit("y ~ .", table)

    np.testing.assert_array_equal(
        values(short, table), values(tb.bagging(tree, times=11).fit("y ~ .", table), table)
    )
    assert (
        len(
            tb.bag_tree("regression")
            .set_engine("rpart", times=3)
            .fit("y ~ .", numbers())
            .extract_members()
        )
        == 3
    )


def test_a_class_cost_favours_the_event():
    table, spec = noise(), tb.bag_tree("classification", min_n=60, class_cost=5)
    with pytest.raises(tb.SpecError, match="which class is the event"):
        spec.fit("y ~ .", table)
    model = spec.set_args(event_level="yes").fit("y ~ .", table)

    assert (model.predict(table)[".pred_class"] == "yes").mean() > 0.8


def test_a_member_without_probabilities_votes():
    model = tb.bagging(tb.svm_linear("classification"), times=5).fit("y ~ .", numbers(3))
    votes = pd.concat([m.predict(numbers(3)) for m in model.extract_members().values()], axis=1)

    assert model.predict(numbers(3))[".pred_class"].tolist() == votes.mode(axis=1)[0].tolist()
    assert model.oob_metrics()[".metric"].tolist() == ["accuracy"]
