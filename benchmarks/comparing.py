"""Simulated annealing, and bootstrap intervals."""

import tidyboost as tb
from benchmarks.frame import Comparison, R, benchmark, faster, within
from tests.tables import read

FORMULA = "compressive_strength ~ ."


@benchmark
def annealing():
    """tune_sim_anneal, 10 iterations on 5 folds of concrete, against its fits alone: best RMSE."""
    folds = tb.vfold_cv(read("concrete"), v=5, seed=1)
    spec = tb.boost_tree("regression", trees=15, learn_rate=tb.tune(), tree_depth=tb.tune())
    workflow = tb.workflow(FORMULA, spec)
    tried = workflow.tune_sim_anneal(folds, metrics=tb.rmse).candidates

    def ours():
        return workflow.tune_sim_anneal(folds, metrics=tb.rmse).show_best()["mean"][0]

    def grid():
        results = workflow.tune_grid(folds, grid=tried.drop(columns=".config"), metrics=tb.rmse)
        return results.show_best()["mean"][0]

    return Comparison({"tidyboost": ours, "tune_grid": grid}, [within("tune_grid", 1.1)])


@benchmark
def coefficient_intervals():
    """reg_intervals, 1,001 bootstrap samples of concrete: the sum of the lower bounds."""
    concrete = read("concrete")
    contenders = {
        "tidyboost": lambda: tb.reg_intervals(FORMULA, concrete, seed=1)[".lower"].sum(),
        "R": R(
            f"set.seed(1); sum(reg_intervals({FORMULA}, concrete)$.lower)",
            tables={"concrete": concrete},
        ),
    }
    return Comparison(contenders, [faster("R", 1)], warm=False)
