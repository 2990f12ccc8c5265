"""Run `check_engine`'s checks on every built-in engine. A new one needs no listing here."""

from dataclasses import replace
from functools import cache

import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeRegressor

import tidyboost as tb
from tidyboost.engines.registry import ENGINES
from tidyboost.extend import conformance, engine_checks

QUICK = {"trees": 12, "epochs": 15, "learn_rate": 0.3, "penalty": 0.01}


def registered():
    for model, engines in ENGINES.items():
        for engine in engines if model != "null_model" else ():  # which learns nothing
            spec = getattr(tb, model)(engine=engine)
            known = spec.load_engine().native_names
            quick = {name: value for name, value in QUICK.items() if name in known}
            if spec.mode not in spec.load_engine().modes:  # the model's default mode is another
                spec = replace(spec, mode=None)
            yield f"{model}-{engine}", spec.set_args(**quick)


SPECS = {
    **dict(registered()),
    "bagging-forest": tb.bagging(
        tb.rand_forest(trees=3).set_engine("ranger", importance="impurity"),
        times=4,
        sample_size=0.9,
        mtry=3,
    ),
    "voting-soft": tb.voting({"tree": tb.decision_tree(), "near": tb.nearest_neighbor()}),
    "stacking-default": tb.stacking({"tree": tb.decision_tree(), "plane": tb.svm_linear()}, v=3),
    "from_sklearn-tree": tb.from_sklearn(ExtraTreeRegressor(min_samples_leaf=3)),
    "from_sklearn-pipeline": tb.from_sklearn(make_pipeline(SimpleImputer(), LogisticRegression())),
}
CHECKS = {
    f"{name}-{title}": check
    for name, spec in SPECS.items()
    for title, check in engine_checks(spec).items()
}

# The tests of saving fit the same models to the same tables.
table, answers = conformance.example_table, conformance.all_predictions
CASES = [name.replace("-learns", "") for name in CHECKS if "-learns-" in name]


@cache
def fitted(case):
    name, _, outcome = case.rpartition("-")
    spec, formula = conformance.in_mode(SPECS[name], outcome), conformance.example_formula(outcome)
    model, new = spec.fit(formula, table(outcome), seed=0), table(outcome, 60, seed=1)
    return model, new, answers(model, new)


@pytest.mark.parametrize("name", list(CHECKS))
def test_the_engine_keeps_its_promise(name):
    CHECKS.pop(name)()  # once its last check is gone, a fitted model is freed
