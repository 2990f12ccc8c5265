"""Five boosters tuned side by side on spam, then voted, stacked and blended.

It needs the lightgbm and catboost extras. Argument: the most trees.
"""

import sys
from pathlib import Path

import pandas as pd

import tidyboost as tb

trees = int(sys.argv[1]) if len(sys.argv) > 1 else 150

spam = tb.datasets.spam()
tb.set_seed(1)
split = tb.initial_split(spam, prop=min(0.75, 0.1 + trees / 200), strata="type")
folds = tb.vfold_cv(split.training(), v=3, strata="type")

booster = tb.boost_tree("classification", trees=trees, tree_depth=tb.tune(), learn_rate=0.1)
engines = ("adaboost", "gbm", "xgboost", "lightgbm", "catboost")
searched = tb.workflow_set(
    {"spam": "type ~ ."}, {engine: booster.set_engine(engine) for engine in engines}
).workflow_map(resamples=folds, grid={"tree_depth": [2, 5]}, control=tb.control_stack_grid())
ranks = searched.rank_results(rank_metric="roc_auc", select_best=True)
print(ranks.loc[ranks[".metric"] == "roc_auc", ["wflow_id", "mean", "std_err", "rank"]])

tuned = {}
for engine in engines:
    best = searched.extract_workflow_set_result(f"spam_{engine}").select_best("roc_auc")
    tuned[engine] = booster.set_engine(engine).finalize_model(best)

second = {
    "line": tb.logistic_reg(engine="glmnet", penalty=0.001),
    "forest": tb.rand_forest(trees=trees, min_n=40),
}
specs = {
    **tuned,
    "hard vote": tb.voting(tuned, type="hard"),
    "soft vote": tb.voting(tuned),
    "stack": tb.stacking(tuned, v=3),
    "two-layer stack": tb.stacking(tuned, meta=tb.stacking(second, v=3), v=3),
}
models = {name: spec.fit("type ~ .", split.training()) for name, spec in specs.items()}
models["blend"] = blend = tb.stacks().add_candidates(searched).blend_predictions().fit_members()
print(f"\n{blend}")


def scores(model):
    tested = model.augment(split.testing())
    found = [tb.accuracy(tested, "type", ".pred_class")]
    if ".pred_spam" in tested:
        found.append(tb.roc_auc(tested, "type", ".pred_spam"))
    return pd.concat(found).set_index(".metric")[".estimate"]


print("\nOn the test rows:")
print(pd.DataFrame({name: scores(model) for name, model in models.items()}).T.round(4))

Path("plots").mkdir(exist_ok=True)
searched.autoplot(metric="roc_auc", type="wflow_id").save(
    "plots/boosters_ranked.png", verbose=False
)
blend.autoplot().save("plots/boosters_blend.png", verbose=False)
