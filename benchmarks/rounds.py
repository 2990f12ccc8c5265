"""Choosing the number of boosting rounds."""

import xgboost as xgb

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, faster
from tests.tables import read

CASES = {
    "sine": ("Y", "regression", tb.rmse, {"eval_metric": "rmse"}),
    "concrete": ("compressive_strength", "regression", tb.rmse, {"eval_metric": "rmse"}),
    "spam": (
        "type",
        "classification",
        tb.roc_auc,
        {"eval_metric": "auc", "objective": "binary:logistic"},
    ),
}


def rounds_on(name, outcome, mode, metric, params):
    table = read(name)
    folds = tb.vfold_cv(table, v=5, seed=1)
    spec = tb.boost_tree(mode, trees=500, tree_depth=4, learn_rate=0.05)

    def ours():
        results = spec.tune_iterations(f"{outcome} ~ .", folds, stop_iter=20, metrics=metric)
        return results.show_best(n=1)[["trees", "mean"]].to_numpy()[0]

    def theirs():
        y = table[outcome] == "nonspam" if mode == "classification" else table[outcome]
        log = xgb.cv(
            {"max_depth": 4, "eta": 0.05, **params},
            xgb.DMatrix(table.drop(columns=outcome), y),
            500,
            folds=[(split.analysis_rows, split.assessment_rows) for split in folds],
            early_stopping_rounds=20,
        )
        curve = log[f"test-{params['eval_metric']}-mean"]
        best = curve.idxmax() if mode == "classification" else curve.idxmin()
        return [best + 1, curve[best]]

    return Comparison({"tidyboost": ours, "xgb.cv": theirs}, [faster("xgb.cv", 1)], case=name)


@benchmark
def boosting_rounds():
    """tune_iterations on 5 folds, stopping after 20 rounds with no gain: best round and score."""
    for name, case in CASES.items():
        yield rounds_on(name, *case)
