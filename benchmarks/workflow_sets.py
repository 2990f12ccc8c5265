"""A workflow set, against its workflows one by one."""

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, within
from tests.tables import read


@benchmark
def shared_recipe():
    """credit_data, 5 folds: three quick models after one recipe, which imputes by bagged trees."""
    folds = tb.vfold_cv(read("credit_data"), 5, seed=1)
    recipe = tb.recipe("Status ~ .", folds.data).step_impute_bag("Income", "Assets", "Debt")
    recipe = recipe.step_impute_mode(tb.all_nominal_predictors())
    recipe = recipe.step_dummy(tb.all_nominal_predictors())
    lasso = tb.logistic_reg(penalty=0.01).set_engine("glmnet")
    specs = [tb.boost_tree("classification"), tb.logistic_reg(), lasso]

    def together():
        searched = tb.workflow_set([recipe], specs).workflow_map(resamples=folds)
        return searched.collect_metrics()["mean"].to_numpy()

    def one_by_one():
        results = (spec.fit_resamples(recipe, folds) for spec in specs)
        return [each.collect_metrics()["mean"].to_numpy() for each in results]

    return Comparison(
        {"tidyboost": together, "one by one": one_by_one}, [within("one by one", 0.5)]
    )
