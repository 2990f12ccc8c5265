"""Conformal intervals against MAPIE's: coverage, width and time, over 20 seeds."""

import logging
from contextlib import suppress
from copy import copy
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from xgboost import XGBRegressor

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, under, within
from tests.tables import read

LEVEL, SEEDS, FOREST_TREES = 0.9, 20, 20
MIXTURE = ["cement", "blast_furnace_slag", "fly_ash", "water", "coarse_aggregate"]
TABLES = {  # the outcome, and the columns whose values make a group
    "concrete": ("compressive_strength", MIXTURE),
    "ames": ("Sale_Price", ["Neighborhood", "Year_Built"]),
    "hotel_rates": ("avg_price_per_room", ["arrival_date"]),
}
SPEC = tb.boost_tree("regression", trees=20, tree_depth=4, learn_rate=0.3)
COVERAGE = [under(93, of="covered %"), under(12, of="missed %")]


class Problem(NamedTuple):
    """One seed's rows. `both` is `train` and `cal`, which is a fifth of it."""

    train: pd.DataFrame
    cal: pd.DataFrame
    both: pd.DataFrame
    test: pd.DataFrame
    folds: tb.Plan
    group: str | None
    seed: int

    @property
    def workflow(self):
        return tb.workflow("y ~ . - group" if self.group else "y ~ .", SPEC)


def problems(name, grouped):
    """Text becomes integer codes, so that both libraries train the same model."""
    outcome, keys = TABLES[name]
    table = read(name).rename(columns={outcome: "y"})
    table = table.apply(lambda x: x if x.dtype.kind in "if" else pd.factorize(x)[0]).copy()
    if grouped:
        table = table.assign(group=table.groupby(keys).ngroup())
    for seed in range(SEEDS):
        options = {"group": "group", "seed": seed} if grouped else {"seed": seed}
        divide = tb.group_initial_split if grouped else tb.initial_split
        split = divide(table, prop=0.75, **options)
        both = split.training()
        inner = divide(both, prop=0.8, **options)
        train, cal = inner.training(), inner.testing()
        folds = (tb.group_vfold_cv if grouped else tb.vfold_cv)(both, v=5, **options)
        yield Problem(train, cal, both, split.testing(), folds, options.get("group"), seed)


def our_tailor(p):
    workflow = p.workflow.add_tailor(tb.tailor().adjust_conformal_interval())
    return workflow.fit(p.both, group=p.group, seed=p.seed).predict(p.test, "pred_int", level=LEVEL)


def our_split(p):
    intervals = tb.int_conformal_split(p.workflow.fit(p.train), p.cal, group=p.group)
    return intervals.predict(p.test, level=LEVEL)


def our_cv(p):
    control = tb.control_resamples(extract=lambda model: model)
    results = p.workflow.fit_resamples(p.folds, control=control)
    return tb.int_conformal_cv(results).predict(p.test, level=LEVEL)


def our_quantile(p):
    options = {"trees": FOREST_TREES, "group": p.group, "seed": p.seed}
    model = p.workflow.fit(p.train)
    return tb.int_conformal_quantile(model, p.train, p.cal, LEVEL, **options).predict(p.test)


def xy(rows):
    return rows.drop(columns="y").to_numpy(), rows["y"].to_numpy()


def booster():
    return XGBRegressor(n_estimators=20, max_depth=4, learning_rate=0.3)


def mapie_bounds(method, p, **options):
    bounds = method.predict_interval(xy(p.test)[0], **options)[1][:, :, 0]
    return pd.DataFrame(bounds, p.test.index, [".pred_lower", ".pred_upper"])


def mapie_split(p):
    from mapie.regression import SplitConformalRegressor

    method = SplitConformalRegressor(booster().fit(*xy(p.train)), LEVEL)
    return mapie_bounds(method.conformalize(*xy(p.cal)), p)


def mapie_cv(p):
    from mapie.regression import CrossConformalRegressor
    from sklearn.model_selection import PredefinedSplit

    fold = np.empty(len(p.both), int)
    for number, split in enumerate(p.folds):
        fold[split.assessment_rows] = number
    method = CrossConformalRegressor(booster(), LEVEL, cv=PredefinedSplit(fold))
    return mapie_bounds(method.fit_conformalize(*xy(p.both)), p)


def mapie_quantile(p):
    from mapie.regression import ConformalizedQuantileRegressor
    from quantile_forest import RandomForestQuantileRegressor

    logging.disable(logging.INFO)  # MAPIE logs each prediction that lies outside its interval
    # scikit-learn counts a node's distinct rows, so 4 gives trees of the size of min_n=5.
    like_ranger = {
        "max_features": (p.train.shape[1] - 1) // 3,
        "min_samples_split": 4,
        "max_samples_leaf": None,
    }
    forest = RandomForestQuantileRegressor(FOREST_TREES, random_state=p.seed, **like_ranger)
    forest.fit(*xy(p.train))
    ends = [copy(forest).set_params(default_quantiles=(1 + s * LEVEL) / 2) for s in (-1, 1)]
    models = [*ends, booster().fit(*xy(p.train))]
    method = ConformalizedQuantileRegressor(models, LEVEL, prefit=True)
    return mapie_bounds(method.conformalize(*xy(p.cal)), p, symmetric_correction=True)


METHODS = {
    "adjust_conformal_interval": (our_tailor, mapie_split),
    "int_conformal_split": (our_split, mapie_split),
    "int_conformal_cv": (our_cv, mapie_cv),
    "int_conformal_quantile": (our_quantile, mapie_quantile),
}


def measured(method, cases):
    covered, widths = [], []
    for p in cases:
        bounds = method(p)
        lower, upper = bounds[".pred_lower"], bounds[".pred_upper"]
        covered.append(100 * p.test["y"].between(lower, upper).mean())
        widths.append((upper - lower).mean())
    width = float(f"{np.mean(widths):.4g}")  # equal methods differ by the rounding of 32 bits
    return {"covered %": np.mean(covered), "missed %": 100 - np.mean(covered), "width": width}


def compare(contenders, targets, cases, case):
    """Warm up on one seed, and then time one run of them all."""
    for method in contenders.values():
        with suppress(ImportError):
            method(cases[0])
    runs = {name: partial(measured, method, cases) for name, method in contenders.items()}
    return Comparison(runs, targets, repeats=1, warm=False, case=case)


@benchmark
def conformal_intervals():
    """90% intervals around 20 xgboost trees: fit, calibrate and predict a quarter of the rows."""
    targets = [*COVERAGE, within("MAPIE", 1, of="width"), within("MAPIE", 1, always=True)]
    for name in TABLES:
        cases = list(problems(name, grouped=False))
        for method, (ours, theirs) in METHODS.items():
            yield compare({"tidyboost": ours, "MAPIE": theirs}, targets, cases, f"{name}, {method}")


@benchmark
def grouped_intervals():
    """The coverage of the same intervals for new groups: mixtures, estates of one year, or days."""
    for name in TABLES:
        cases = list(problems(name, grouped=True))
        for method, (ours, _) in METHODS.items():
            yield compare({"tidyboost": ours}, COVERAGE, cases, f"{name}, {method}")
