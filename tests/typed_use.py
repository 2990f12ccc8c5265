"""A user's script for mypy to check. It is never run, unlike those in ported/, also checked."""

from typing import assert_type

import pandas as pd
from plotnine import ggplot

import tidyboost as tb

spam = tb.datasets.spam()
split = spam.pipe(tb.initial_split, strata="type")
folds = tb.vfold_cv(tb.training(split), v=3)
assert_type(folds[0], tb.Split)
assert_type(folds[:2], tb.Plan)

rec = tb.recipe("type ~ .", spam).step_normalize(tb.all_numeric_predictors(), -tb.all_of("our"))
spec = tb.set_mode(tb.boost_tree(trees=tb.tune()), "classification")
wf = tb.add_model(tb.workflow(rec), spec)
assert_type(tb.bake(tb.prep(rec), new_data=None), pd.DataFrame)
assert_type(tb.update(tb.extract_parameter_set_dials(wf), trees=tb.trees((1, 9))), tb.ParameterSet)
assert_type(tb.tune_grid(spec, rec, resamples=folds, grid=3), tb.TuneResults)

results = wf.tune_grid(folds, grid={"trees": range(1, 5)}, metrics=tb.metric_set(tb.roc_auc))
best = tb.select_best(results, metric="roc_auc")
assert_type(results.conf_mat_resampled(), pd.DataFrame)
assert_type(tb.conf_mat_resampled(results, tidy=False), tb.ConfusionMatrix)
assert_type(tb.autoplot(results, metric="roc_auc"), ggplot)
results.workflow.finalize_workflow(best).last_fit(split)
tb.finalize_workflow(results.workflow, best).last_fit(split)
assert_type(tb.finalize_workflow(wf, best), tb.Workflow)
tb.workflow("type ~ .", wf.extract_spec_parsnip().set_args(trees=5))

final = tb.last_fit(tb.finalize_workflow(wf, best), split)
model = tb.extract_workflow(final)
assert_type(model, tb.FittedModel)
assert_type(final.extract_recipe(), tb.PreparedRecipe)
assert_type(tb.extract_recipe(model), tb.PreparedRecipe)
assert_type(model.extract_recipe(estimated=False), tb.Recipe)
assert_type(tb.extract_recipe(results, estimated=False), tb.Recipe)

scored = tb.augment(model, spam)
assert_type(scored.pipe(tb.roc_auc, "type", ".pred_spam"), pd.DataFrame)
assert_type(tb.accuracy(data=scored, truth="type", estimate=".pred_class"), pd.DataFrame)
assert_type(scored.pipe(tb.roc_curve, "type", ".pred_spam").pipe(tb.autoplot), ggplot)

blend = tb.stacks().add_candidates(results).blend_predictions().fit_members()
assert_type(tb.predict(blend, spam), pd.DataFrame)
assert_type(tb.stacking({"bare": spec, "scaled": wf}), tb.ModelSpec)
loaded: tb.FittedModel = tb.load("model.zip")

# Each mistake is caught: mypy reports an ignore that it does not need.
tb.tune_gird(wf, folds)  # type: ignore[attr-defined]
rec.step_dumy()  # type: ignore[attr-defined]
model.pull_workflow_fit()  # type: ignore[attr-defined]
tb.predict(model, spam, typ="prob")  # type: ignore[call-arg]
tb.set_mode(spec, "classify")  # type: ignore[arg-type]
