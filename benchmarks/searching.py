"""Racing against the full grid, and Optuna against its peers at equal CPU time."""

import time
from contextlib import suppress
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, under, within
from tests.tables import read

SEEDS = range(1, 6)
SECONDS = 15

# The outcome, the mode, and the metric under its two names.
TASKS = {
    "concrete": ("compressive_strength", "regression", tb.rmse, "neg_root_mean_squared_error"),
    "credit_data": ("Status", "classification", tb.mn_log_loss, "neg_log_loss"),
}
# tidyboost's default ranges, under xgboost's names, for the peers.
SPACE = {
    "n_estimators": (1, 2000),
    "max_depth": (1, 15),
    "min_child_weight": (2, 40),
    "learning_rate": (10**-3, 10**-0.5),
    "subsample": (0.5, 1.0),
    "colsample_bynode": (0.1, 1.0),
}
RACE_TASKS = TASKS | {"cells": ("class", "classification", tb.mn_log_loss, "neg_log_loss")}
BURN_INS = {"race": 3, "race, burn_in=2": 2}
RACED = {
    "trees": (20, 150),
    "tree_depth": (2, 10),
    "min_n": (1, 40),
    "learn_rate": (0.01, 0.3),
    "sample_size": (0.5, 1.0),
    "mtry": (0.2, 1.0),
}


def booster(name, ranges=None):
    """Six parameters to tune, over their default ranges unless others are given."""
    outcome, mode, _, _ = RACE_TASKS[name]
    placeholders = {
        main: tb.tune(range=ranges[main], log=main == "learn_rate") if ranges else tb.tune()
        for main in RACED
    }
    spec = tb.boost_tree(mode=mode, **placeholders).set_engine("xgboost", counts=False)
    return tb.workflow(f"{outcome} ~ .", spec)


@cache
def races(name):
    """Each search's best row and time. They take turns, for each seed."""
    data = read(name).drop(columns="case", errors="ignore")  # which marks the test rows of cells
    wf, metric, rows = booster(name, RACED), RACE_TASKS[name][2], []
    wf.tune_grid(tb.vfold_cv(data, 2, seed=0), grid=2)  # so that no search pays for imports
    for seed, kind in product(SEEDS, ("grid", *BURN_INS)):
        strategy = wf.tune_grid if kind == "grid" else wf.tune_race_anova
        folds = tb.vfold_cv(data, 10, seed=seed)
        control = tb.control_race(seed=seed, burn_in=BURN_INS.get(kind, 3))
        start = time.perf_counter()
        best = strategy(folds, grid=40, metrics=metric, control=control).show_best(n=1)
        rows.append(best.assign(kind=kind, seed=seed, seconds=time.perf_counter() - start))
    return pd.concat(rows).set_index(["kind", "seed"])


def raced(name, kind):
    own, grid = races(name).loc[kind], races(name).loc["grid"]
    regret = ((own["mean"] - grid["mean"]) / grid["std_err"]).max()
    return {"score": own["mean"].to_numpy(), "regret": regret, "seconds": own["seconds"].sum()}


@benchmark
def racing():
    """40 boosters on 10 folds, for five seeds. The score is the chosen one's mean.

    "regret" is how much worse a race chooses, at most, in standard errors of the best score.
    """
    for name in RACE_TASKS:
        yield Comparison(
            {kind: partial(raced, name, kind) for kind in ("grid", *BURN_INS)},
            [within("grid", 0.45, subject=kind) for kind in BURN_INS]
            + [under(1, of="regret", subject=kind) for kind in BURN_INS],
            tolerance=None,
            repeats=1,
            warm=False,
            case=name,
        )


@benchmark
def optuna_search():
    """The best 5-fold loss in six default ranges after 15 CPU seconds: the mean of five seeds."""
    for name in TASKS:
        yield Comparison(
            {
                "tidyboost": partial(ours, name, SECONDS),
                "tidyboost in half the time": partial(ours, name, SECONDS / 2),
                "Optuna": partial(best_losses, plain_optuna, name),
                "FLAML's CFO": partial(best_losses, cfo, name),
            },
            [
                within("Optuna", 1, of="score", subject="tidyboost in half the time"),
                within("FLAML's CFO", 1, of="score"),
            ],
            tolerance=None,
            repeats=1,
            warm=False,
            case=name,
        )


class Spent(BaseException):
    """A search's time is over. No library's handler of errors catches this."""


class Trace(list):
    """The CPU time at which each trial ended, with its loss. Other load cannot change these."""

    def __init__(self):
        self.start = time.process_time()

    def note(self, loss):
        self.append((time.process_time() - self.start, loss))
        if self[-1][0] > SECONDS:
            raise Spent


def best_losses(search, name):
    traces = (search(name, seed) for seed in SEEDS)
    best = [min((loss for at, loss in trace if at <= SECONDS), default=np.inf) for trace in traces]
    return {"score": best, "seconds": SECONDS}


def ours(name, seconds):
    """The limit is on the wall clock, so other load can only count against this contender."""
    import optuna  # noqa: F401  No contender is charged for its imports.
    import xgboost  # noqa: F401

    best = []
    for seed in SEEDS:
        folds, control = tb.vfold_cv(read(name), 5, seed=seed), tb.control_bayes(seed=seed)
        results = booster(name).tune_optuna(
            folds, timeout=seconds, metrics=TASKS[name][2], control=control
        )
        best.append(results.study.best_value)
    return {"score": best, "seconds": seconds}


def objective(name, seed):
    """The usual function around `cross_val_score`, on the same folds, and its trace."""
    from sklearn.model_selection import cross_val_score
    from xgboost import XGBClassifier, XGBRegressor

    outcome, mode, _, scoring = TASKS[name]
    data = read(name)
    cv = [(fold.analysis_rows, fold.assessment_rows) for fold in tb.vfold_cv(data, 5, seed=seed)]
    x = pd.get_dummies(data.drop(columns=outcome)).to_numpy(np.float32)
    y = data[outcome].to_numpy() if mode == "regression" else pd.factorize(data[outcome])[0]
    estimator = XGBRegressor if mode == "regression" else XGBClassifier
    trace = Trace()

    def loss(params):
        model = estimator(**params, n_jobs=1, random_state=seed)
        trace.note(-cross_val_score(model, x, y, cv=cv, scoring=scoring).mean())
        return trace[-1][1]

    return loss, trace


def plain_optuna(name, seed):
    import optuna

    def suggest(trial, key, low, high):
        if isinstance(low, int):
            return trial.suggest_int(key, low, high)
        return trial.suggest_float(key, low, high, log=key == "learning_rate")

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    loss, trace = objective(name, seed)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    with suppress(Spent):
        study.optimize(lambda t: loss({key: suggest(t, key, *ends) for key, ends in SPACE.items()}))
    return trace


def cfo(name, seed):
    from flaml import CFO, tune

    # As FLAML advises: the costly parameter is on a log scale, and starts low.
    space = {
        key: tune.randint(low, high + 1) if isinstance(low, int) else tune.uniform(low, high)
        for key, (low, high) in SPACE.items()
    }
    space["n_estimators"] = tune.lograndint(*SPACE["n_estimators"])
    space["learning_rate"] = tune.loguniform(*SPACE["learning_rate"])
    loss, trace = objective(name, seed)
    cheap = {"n_estimators": SPACE["n_estimators"][0]}
    searcher = CFO(metric="loss", mode="min", space=space, low_cost_partial_config=cheap, seed=seed)
    with suppress(Spent):
        tune.run(
            lambda params: {"loss": loss(params)},
            search_alg=searcher,
            num_samples=-1,
            time_budget_s=10**6,
            verbose=0,
            use_ray=False,
        )
    return trace
