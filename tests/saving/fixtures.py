"""Make the files that every later release must open, with what they predicted.

After adding a saved class or a migration, run `python -m tests.saving.fixtures` from the root. It
writes what the current format's folder lacks, and never changes what is there.
"""

import gzip
import json
import sys
import warnings
from pathlib import Path
from typing import get_args, get_origin

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

import tidyboost as tb
from tests.recipes.cases import EVERY, MESSY, SIZES, base
from tidyboost.engines.registry import ENGINES
from tidyboost.saving import codec, registry
from tidyboost.saving.migrations import version
from tidyboost.saving.values import BASIC_TYPES
from tidyboost.tailors.spec import tailor_of

FOLDER = Path(__file__).parent / "formats"
TABLE = MESSY.assign(high=np.where(MESSY["y"] > MESSY["y"].median(), "yes", "no"))
TABLE = TABLE.assign(
    amount=(TABLE["y"] - TABLE["y"].min() + 1).round(3),
    ended=np.arange(len(TABLE)) % 4 > 0,
    day=np.arange(len(TABLE)),
    years=1 + np.arange(len(TABLE)) % 5 / 4,
)
TRAIN, NEW = TABLE.iloc[:80], TABLE.iloc[80:88]
SMALL = {"trees": 3, "tree_depth": 2, "penalty": 0.01, "times": 2, "hidden_units": 3, "epochs": 5}
OUTCOMES = {  # by their name in a file's: the left side of the formula, and the mode
    "y": ("y", "regression"),
    "high": ("high", "classification"),
    "pet": ("pet", "classification"),
    "quantiles": ("y", "quantile regression"),
    "times": ("Surv(amount, ended)", "censored regression"),
}
# Annotations that are never saved themselves, under the names that the layouts record.
RECORDED_AS = {"BaseStep": "Operation", "WorkflowLike": "Pipeline"}


def models():
    for model, engines in ENGINES.items():
        for engine in engines:
            spec = getattr(tb, model)(engine=engine)
            known = spec.load_engine().native_names
            spec = spec.set_args(**{name: value for name, value in SMALL.items() if name in known})
            for name, (outcome, mode) in OUTCOMES.items():
                suits = mode in spec.modes and mode in spec.load_engine().modes
                if suits and (model, name) != ("logistic_reg", "pet"):
                    moded = spec.set_mode(mode, [0.2, 0.7] if name == "quantiles" else None)
                    left = "amount" if model == "poisson_reg" else outcome
                    # A class that lacks a size has no covariance of its own.
                    right = "log(a) + b" if model == "discrim_quad" else "log(a) + b + size"
                    yield (
                        f"{model}-{engine}-{name}",
                        moded.fit(f"{left} ~ {right}", TRAIN),
                    )


def workflows():
    recipe = tb.recipe("high ~ a + holed + kind", TRAIN).step_impute_median("holed")
    stopping = tb.boost_tree("classification", trees=20, tree_depth=1, stop_iter=2)
    weighted = tb.workflow(recipe, stopping).add_case_weights(tb.frequency_weights("count"))
    yield "workflow", weighted.fit(TRAIN)
    far = TRAIN.assign(a=TRAIN["a"] * 1e-9, y=TRAIN["y"] + 1e9)
    yield "rescaled-xgboost", tb.boost_tree("regression", trees=3).fit("y ~ a + b", far)
    levels = tb.recipe("high ~ a + pet + size", TRAIN)
    yield "kknn-levels", tb.workflow(levels, tb.nearest_neighbor("classification")).fit(TRAIN)
    yield "filled-levels", tb.workflow(levels.step_dummy("pet"), tb.logistic_reg()).fit(TRAIN)
    yield "surrogates", tb.decision_tree("regression").fit("y ~ holed + a + kind", TRAIN)
    network = tb.mlp("regression", hidden_units=[4, 3], epochs=5, stop_iter=2)
    network = network.set_engine("sklearn", bins=3, frequencies=2)
    yield "mlp-embeddings", network.fit("y ~ a + b + size", TRAIN)
    rows = np.arange(1500)
    wide = pd.DataFrame({"y": rows % 7.0, "a": rows % 5.0, "kind": [f"k{n % 900}" for n in rows]})
    yield "sparse-xgboost", tb.boost_tree("regression", trees=2).fit("y ~ a + kind", wide)
    yield "fit_xy", tb.linear_reg().fit_xy(TRAIN[["a", "b"]], TRAIN["y"])
    yield "from_sklearn", tb.from_sklearn(LogisticRegression(), tol=0.01).fit("high ~ a + b", TRAIN)
    by_mae = tb.boost_tree("regression", trees=5, stop_iter=2)
    by_mae = by_mae.set_engine("xgboost", stop_metric=tb.mae)
    yield "stop_metric-xgboost", by_mae.fit("y ~ a + b", TRAIN)
    censored = tb.recipe("Surv(amount, ended) ~ a + b", TRAIN).step_normalize("a")
    yield "censored-recipe", tb.proportional_hazards().fit(censored, TRAIN)


def rates():
    formula, booster = "amount ~ a + b + offset(log(years))", tb.boost_tree("regression", trees=3)
    for spec in (
        tb.poisson_reg(),
        tb.poisson_reg(penalty=0.01).set_engine("glmnet"),
        booster.set_engine("xgboost", objective="count:poisson"),
        booster.set_engine("lightgbm", objective="poisson"),
        booster.set_engine("catboost", objective="Poisson"),
    ):
        yield f"offset-{spec.engine}", spec.fit(formula, TRAIN)
    yield "offset-recipe", tb.poisson_reg().fit(tb.recipe(formula, TRAIN).step_center("a"), TRAIN)
    tweedie = tb.workflow("amount ~ a + b", tb.linear_reg().set_engine("glm", family="tweedie"))
    yield "tweedie", tweedie.add_case_weights(tb.exposure_weights("years")).fit(TRAIN)


def intervals():
    undone = tb.tailor().adjust_outcome_scale()
    workflow = tb.workflow("log(amount) ~ a + b", tb.linear_reg()).add_tailor(undone)
    train, calibration = TRAIN[:50], TRAIN[50:]
    model = workflow.fit(train)
    yield "conformal-split", tb.int_conformal_split(model, calibration)
    yield "conformal-cv", tb.int_conformal_cv(workflow.fit_resamples(tb.vfold_cv(TRAIN, v=2)))
    yield "conformal-quantile", tb.int_conformal_quantile(model, train, calibration, 0.8, trees=3)


def tailors():
    number, classifier = tb.linear_reg(), tb.logistic_reg().set_engine("glm", event_level="yes")
    platt = tb.tailor().adjust_probability_calibration()
    for name, outcome, spec, tailor in [
        ("linear", "y", number, tb.tailor().adjust_numeric_calibration().adjust_numeric_range(0)),
        ("steps", "y", number, tb.tailor().adjust_numeric_calibration("isotonic")),
        ("logistic", "high", classifier, platt.adjust_probability_threshold(0.3)),
        ("isotonic", "high", classifier, tb.tailor().adjust_probability_calibration("isotonic")),
    ]:
        yield (
            f"tailor-{name}",
            tb.workflow(f"{outcome} ~ a + b", spec).add_tailor(tailor).fit(TRAIN),
        )
    every = tb.tailor().adjust_outcome_scale(smear=True).adjust_predictions_custom(".pred + 1")
    recipe = tb.recipe("amount ~ a + b", TRAIN).step_BoxCox("amount").step_normalize("amount")
    yield "tailor-smeared", tb.workflow(recipe, number).add_tailor(every).fit(TRAIN)
    logs = tb.workflow(tb.recipe("amount ~ a + b", TRAIN).step_log("amount"), number)
    undone = logs.add_tailor(tb.tailor().adjust_outcome_scale())
    yield "tailor-baked", undone.fit(TRAIN).extract_fit_parsnip()
    conformal = tb.tailor().adjust_conformal_interval().adjust_outcome_scale()
    workflow = tb.workflow("log(amount) ~ a + b + size", number).add_tailor(conformal)
    rng = np.random.default_rng(1)
    many = TRAIN.sample(1500, replace=True, random_state=rng)
    noisy = many.assign(amount=np.exp(rng.normal(0, many["a"].rank(pct=True))))
    yield "tailor-conformal", workflow.fit(noisy)  # enough rows to learn unequal widths


def ensembles():
    scaled = tb.workflow(tb.recipe("y ~ a + b", TRAIN).step_normalize("a"), tb.linear_reg())
    tree = tb.decision_tree(tree_depth=2)
    members, formula = {"line": scaled, "tree": tree}, "y ~ a + b + size"
    yield "bagging", tb.bagging(scaled, times=2, mtry=1).fit(formula, TRAIN)
    yield "voting", tb.voting(members, weights=[2, 1]).fit(formula, TRAIN)
    yield "stacking", tb.stacking(members, v=2, passthrough=True).fit(formula, TRAIN)
    results = tb.nearest_neighbor("regression", neighbors=tb.tune()).tune_grid(
        formula, tb.vfold_cv(TRAIN, v=2), grid={"neighbors": [2, 9]}
    )
    yield "stacks", tb.stacks().add_candidates(results).blend_predictions(times=2).fit_members()
    for outcome in ("high", "pet"):
        results = tb.nearest_neighbor("classification", neighbors=tb.tune()).tune_grid(
            f"{outcome} ~ a + b", tb.vfold_cv(TRAIN, v=2), grid={"neighbors": [2, 9]}
        )
        blend = tb.stacks().add_candidates(results).blend_predictions(times=2, penalty=1e-3)
        yield f"stacks-{outcome}", blend.fit_members()
    greedy = tb.stacks().add_candidates(results).blend_predictions(method="greedy", times=2)
    yield "stacks-greedy", greedy.fit_members()


def forecasts():
    recipe = tb.recipe("y ~ a", TRAIN).set_time("day").step_lag("y", lag=[1, 2])
    recipe = recipe.step_diff("a").step_window("y")
    workflow = tb.workflow(recipe, tb.boost_tree("regression", trees=3))
    yield "forecast", workflow.add_tailor(tb.tailor().adjust_conformal_interval()).fit(TRAIN)


def automatic():
    own = {"line": tb.linear_reg(), "tree": tb.decision_tree(tree_depth=2)}
    yield "auto_ml", tb.auto_ml(max_models=2, v=2, candidates=own).fit("y ~ a + b + size", TRAIN)
    by_auc = tb.auto_ml(max_models=2, v=2, metric=tb.roc_auc, candidates={"lightgbm": None})
    yield "auto_ml-classes", by_auc.fit("high ~ a + b + size", TRAIN)


def recipes():
    firsts = {recipe.steps[-1].name: recipe for recipe in reversed(EVERY.values())}
    firsts["umap"] = base.step_umap("a", "b", "near", outcome="pet", neighbors=5, epochs=20)
    return ((f"step_{name}", recipe.prep()) for name, recipe in firsts.items())


def every_kind():
    tb.set_seed(1)
    kinds = models, workflows, rates, intervals, tailors, ensembles, forecasts, automatic, recipes
    return dict(pair for kind in kinds for pair in kind())


def new_rows(folder):
    rows = pd.read_csv(folder / "new.csv", parse_dates=["when"])
    return rows.assign(size=pd.Categorical(rows["size"], SIZES, ordered=True))


def outputs(x, rows):
    """The columns that an object adds to rows or changes, as plain lists."""
    with warnings.catch_warnings(action="ignore", category=tb.TidyboostWarning):
        result = x.bake(rows) if hasattr(x, "bake") else x.augment(rows, **_extras(x))
    columns = {
        name: values.tolist() if values.dtype == float else list(map(str, values))
        for name, values in result.items()
        if name not in rows or not values.equals(rows[name])
    }
    return {"names": list(result), **columns}


def _extras(x):
    """The arguments that make `augment` use all that a model has saved."""
    if not isinstance(x, tb.FittedModel):
        return {}
    if x.outcome.mode == "censored regression":
        return {"eval_time": [TABLE["amount"].median()]}
    return {"level": 0.8} if tailor_of(x.workflow).gives_intervals else {}


def layout():
    """Every name that a file can hold, with the annotation of each field."""
    others = dict.fromkeys([*BASIC_TYPES, *registry.FORMATS])
    return others | {
        name: {
            registry.stored_name(name, field): _spelled(hint)
            for field, hint in registry.fields_of(name).items()
        }
        for name in registry.CLASSES
    }


def _spelled(hint):
    origin, args = get_origin(hint), get_args(hint)
    if origin in (np.ndarray, NDArray):
        return f"array[{_spelled(codec.array_element(hint))}]"
    if origin is None:
        saved_as = isinstance(hint, type) and registry.class_name(hint)
        name = getattr(hint, "__name__", repr(hint))
        return saved_as or RECORDED_AS.get(name, name)
    name = "Union" if "Union" in origin.__name__ else origin.__name__
    return f"{name}[{', '.join(map(_spelled, args))}]"


def write(folder):
    if folder.exists():
        expected = json.loads(gzip.decompress((folder / "answers.json.gz").read_bytes()))
        known = json.loads((folder / "layout.json").read_text())
    else:
        folder.mkdir(parents=True)
        NEW.to_csv(folder / "new.csv", index=False)
        expected, known = {}, {}
    for name, x in every_kind().items():
        if name not in expected:
            x.save(folder / f"{name}.zip")
            expected[name] = outputs(x, new_rows(folder))
    known |= {name: fields for name, fields in layout().items() if name not in known}
    (folder / "answers.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))
    lines = (f" {json.dumps(name)}: {json.dumps(fields)}" for name, fields in known.items())
    (folder / "layout.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else FOLDER / str(version()))
