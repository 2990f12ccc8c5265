"""The contestants. Each is fitted by its constructor, and imports its library there.

`predict` gives numbers, or a data frame with a column of probabilities for each class. `size` is
the bytes of the saved model, and `estimate` the loss that the system expects.
"""

import math
import os
import sys
from pathlib import Path

import pandas as pd

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


class System:
    estimate = math.nan

    def __init__(self, train, outcome, seconds, folder):
        self.numeric, self.folder = pd.api.types.is_numeric_dtype(train[outcome]), Path(folder)
        self.fit(train, outcome, seconds)

    def size(self):
        return math.nan


class Tidyboost(System):
    def fit(self, train, outcome, seconds):
        import tidyboost as tb

        mode = "regression" if self.numeric else "classification"
        spec = tb.auto_ml(mode, time_limit=seconds / 60, control=tb.control_grid(n_jobs=CORES))
        self.model = spec.fit(f"`{outcome}` ~ .", train)
        self.estimate = self.model.collect_metrics()["mean"].item()

    def predict(self, x):
        if self.numeric:
            return self.model.predict(x)[".pred"]
        return self.model.predict(x, "prob").rename(columns=lambda name: name[len(".pred_") :])

    def size(self):
        self.model.save(self.folder / "model.zip")
        return (self.folder / "model.zip").stat().st_size


class TidyboostWithoutExtra(Tidyboost):
    def fit(self, train, outcome, seconds):
        sys.modules.update(lightgbm=None, catboost=None)
        super().fit(train, outcome, seconds)


class AutoGluon(System):
    """The preset best_quality as it comes. Without ray, it fits its folds one after another."""

    options = {}

    def fit(self, train, outcome, seconds):
        from autogluon.tabular import TabularPredictor

        task = {"problem_type": "regression"} if self.numeric else {"eval_metric": "log_loss"}
        self.model = TabularPredictor(outcome, path=str(self.folder / "ag"), verbosity=0, **task)
        self.model.fit(
            train,
            presets="best_quality",
            time_limit=seconds,
            num_cpus=CORES,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
            **self.options,
        )
        self.model.persist()  # or each prediction would read the models from disk

    def predict(self, x):
        return self.model.predict(x) if self.numeric else self.model.predict_proba(x)

    def size(self):
        path = self.model.clone_for_deployment(str(self.folder / "deployed"))
        return sum(file.stat().st_size for file in Path(path).rglob("*") if file.is_file())


class AutoGluonOneLayer(AutoGluon):
    options = {"dynamic_stacking": False, "num_stack_levels": 0}


class Estimator(System):
    """A system whose `model` has scikit-learn's methods."""

    def predict(self, x):
        if self.numeric:
            return self.model.predict(x)
        return pd.DataFrame(self.model.predict_proba(x), columns=self.model.classes_)


class Flaml(Estimator):
    def fit(self, train, outcome, seconds):
        import flaml

        task, metric = ("regression", "rmse") if self.numeric else ("classification", "log_loss")
        self.model = flaml.AutoML(task=task, metric=metric, n_jobs=CORES, seed=1, verbose=0)
        self.model.fit(train.drop(columns=outcome), train[outcome], time_budget=seconds)


class CatBoost(Estimator):
    """The library's defaults, which take no notice of the time."""

    def fit(self, train, outcome, seconds):
        import catboost

        x = train.drop(columns=outcome)
        self.blanks = dict.fromkeys(x.select_dtypes(exclude="number"), "")
        kind = catboost.CatBoostRegressor if self.numeric else catboost.CatBoostClassifier
        self.model = kind(thread_count=CORES, silent=True, allow_writing_files=False)
        self.model.fit(x.fillna(self.blanks), train[outcome], cat_features=list(self.blanks))

    def predict(self, x):
        return super().predict(x.fillna(self.blanks))


SYSTEMS = {
    "tidyboost": Tidyboost,
    "tidyboost_without_extra": TidyboostWithoutExtra,
    "autogluon": AutoGluon,
    "autogluon_one_layer": AutoGluonOneLayer,
    "flaml": Flaml,
    "catboost": CatBoost,
}
