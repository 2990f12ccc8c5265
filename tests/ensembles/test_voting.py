import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import tidyboost as tb
from tests.ensembles.spies import numbers, values


def pair(classes):
    if classes:
        return {"line": LogisticRegression(), "near": KNeighborsClassifier(), "bayes": GaussianNB()}
    return {"line": Ridge(), "near": KNeighborsRegressor(), "nearer": KNeighborsRegressor(2)}


def wrapped(estimators):
    return {name: tb.from_sklearn(each) for name, each in estimators.items()}


@pytest.mark.parametrize("weights", [None, [3, 1, 0.5]])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_averages_equal_scikit_learns(classes, weights):
    train, new, members = numbers(classes), numbers(classes, seed=1)[["a", "b"]], pair(classes)
    ours = tb.voting(wrapped(members), weights=weights).fit("y ~ .", train)
    theirs = VotingRegressor(list(members.items()), weights=weights)
    if classes:
        theirs = VotingClassifier(list(members.items()), voting="soft", weights=weights)
    theirs.fit(train[["a", "b"]], train["y"])

    expected = theirs.predict_proba(new) if classes else theirs.predict(new)
    np.testing.assert_allclose(values(ours, new), expected, atol=1e-8, rtol=0)
    assert list(ours.extract_members()) == list(members)


@pytest.mark.parametrize("weights", [None, [2, 1, 1]])
@pytest.mark.parametrize("classes", [2, 3])
def test_majorities_and_their_ties_equal_scikit_learns(classes, weights):
    train, new, members = numbers(classes), numbers(classes, 400, 1)[["a", "b"]], pair(classes)
    ours = tb.voting(wrapped(members), type="hard", weights=weights).fit("y ~ .", train)
    theirs = VotingClassifier(list(members.items()), weights=weights)

    expected = theirs.fit(train[["a", "b"]], train["y"]).predict(new)
    assert ours.predict(new)[".pred_class"].tolist() == expected.tolist()
    with pytest.raises(tb.SpecError, match="no probabilities"):
        ours.predict(new, type="prob")


def test_weights_that_tie_but_for_rounding_error_go_to_the_first_class():
    # In floating point, 0.1 + 0.2 is more than 0.3.
    votes = {"one": 1, "two": 1, "three": 0}
    members = {n: DummyClassifier(strategy="constant", constant=c) for n, c in votes.items()}
    vote = tb.voting(wrapped(members), type="hard", weights=[0.1, 0.2, 0.3])
    table = numbers(2).assign(y=lambda rows: (rows["y"] == "q").astype(int))

    assert set(vote.fit("y ~ .", table).predict(table)[".pred_class"]) == {0}


def test_soft_voting_without_probabilities_is_refused():
    spec = tb.voting({"plane": tb.svm_linear(), "line": tb.logistic_reg()})
    with pytest.raises(tb.SpecError, match=r"'plane' gives none.*type='hard'"):
        spec.fit("y ~ .", numbers(2))


def test_weights_go_by_name_and_one_member_alone_is_itself():
    members = {"line": tb.linear_reg(), "tree": tb.decision_tree()}
    model = tb.voting(members, weights={"tree": 0, "line": 2}).fit("y ~ a * b", numbers())

    alone = tb.linear_reg().fit("y ~ a * b", numbers())
    np.testing.assert_allclose(values(model, numbers()), values(alone, numbers()))


@pytest.mark.parametrize("weights", [[1], [0, 0], {"line": 1, "x": 1}, [1, -1], "ab", 2])
def test_bad_weights_are_refused(weights):
    with pytest.raises(tb.SpecError, match="`weights`"):
        tb.voting({"line": tb.linear_reg(), "tree": tb.decision_tree()}, weights=weights)
