"""Every objective, booster and stopping metric of xgboost keeps the promises, or is refused."""

import numpy as np
import pytest
from scipy.special import gammaln

import tidyboost as tb
from tests.engines.conformance_objectives import OUTCOMES, SIZES, check_conformance
from tidyboost.engines.xgboost.objectives import VERSION

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*deprecated")


def xgboost(**args):
    return tb.boost_tree().set_engine("xgboost", **args)


def averaging(loss, then=lambda mean: mean):
    return lambda rows: then(np.mean(loss(rows["y"], rows[".pred"])))


def log_loss(rows, event_weight=1):
    chosen = [row[f".pred_{row['y']}"] for _, row in rows.iterrows()]
    return np.average(-np.log(chosen), weights=np.where(rows["y"] == "a", event_weight, 1))


def error_rate(rows):
    return (rows["y"] != rows[".pred_class"]).mean()


NUMERIC_METRICS = {
    "rmse": averaging(lambda y, p: (y - p) ** 2, np.sqrt),
    "rmsle": averaging(lambda y, p: (np.log1p(y) - np.log1p(p)) ** 2, np.sqrt),
    "mae": averaging(lambda y, p: abs(y - p)),
    "mape": averaging(lambda y, p: abs(1 - p / y)),
    "mphe": averaging(lambda y, p: np.hypot(1, y - p) - 1),
    "poisson-nloglik": averaging(lambda y, p: gammaln(y + 1) + p - y * np.log(p)),
    "gamma-nloglik": averaging(lambda y, p: y / p + np.log(p)),
    "gamma-deviance": averaging(lambda y, p: 2 * (np.log(p / y) + y / p - 1)),
    "tweedie-nloglik@1.5": averaging(lambda y, p: 2 * y / np.sqrt(p) + 2 * np.sqrt(p)),
}
# Each objective's outcomes, its link and the loss that it stops by.
OBJECTIVES = {
    "reg:squarederror": (SIZES, "identity", NUMERIC_METRICS["rmse"]),
    "reg:linear": (SIZES, "identity", NUMERIC_METRICS["rmse"]),
    "reg:squaredlogerror": (SIZES, "identity", NUMERIC_METRICS["rmsle"]),
    "reg:pseudohubererror": (SIZES, "identity", NUMERIC_METRICS["mphe"]),
    "reg:absoluteerror": (SIZES, "identity", NUMERIC_METRICS["mae"]),
    "reg:quantileerror": (SIZES, "identity", averaging(lambda y, p: (y - p) * (0.6 - (y < p)))),
    "count:poisson": (SIZES, "log", None),
    "reg:gamma": (SIZES, "log", NUMERIC_METRICS["gamma-deviance"]),
    "reg:tweedie": (SIZES, "log", NUMERIC_METRICS["tweedie-nloglik@1.5"]),
    "reg:logistic": ((0.3, "two"), "logit", None),
    "binary:logistic": ((0.3, "two"), "logit", None),
    "binary:logitraw": (("two",), "logit", log_loss),
    "binary:hinge": (("two",), "identity", error_rate),
    "multi:softmax": (("two", "three"), "identity", log_loss),
    "multi:softprob": (("two", "three"), "identity", log_loss),
    **dict.fromkeys(("rank:ndcg", "rank:map", "rank:pairwise"), ((), None, None)),
    **dict.fromkeys(("survival:cox", "survival:aft", "reg:normal"), ((), None, None)),
}
if VERSION >= (3, 3):
    OBJECTIVES["reg:expectileerror"] = (SIZES, "identity", None)
if VERSION >= (3, 5):
    OBJECTIVES["reg:squaredlog1perror"] = (SIZES, np.expm1, NUMERIC_METRICS["rmsle"])
LEVELS = {
    "reg:quantileerror": {"quantile_alpha": 0.6},
    "reg:expectileerror": {"expectile_alpha": 0.6},
}


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_objective(objective, outcome):
    outcomes, link, loss = OBJECTIVES[objective]
    spec = xgboost(objective=objective, **LEVELS.get(objective, {}))
    check_conformance(spec, outcome, refused=outcome not in outcomes, link=link, loss=loss)


@pytest.mark.parametrize("objective", [o for o in OBJECTIVES if 50_000 in OBJECTIVES[o][0]])
def test_every_numeric_objective_with_a_linear_booster(objective):
    _, link, loss = OBJECTIVES[objective]
    spec = xgboost(booster="gblinear", objective=objective, **LEVELS.get(objective, {}))
    refused = VERSION < (3, 4) and objective in ("reg:absoluteerror", "reg:quantileerror")
    check_conformance(spec, 50_000, refused=refused, link=link, loss=loss)


@pytest.mark.parametrize("outcome", [50_000, "three"])
@pytest.mark.parametrize(
    "args",
    [
        {"booster": "dart", "rate_drop": 0.1},
        {"rate_drop": 0.1},
        {"booster": "gblinear", "updater": "coord_descent"},
        {"tree_method": "exact", "mtry": 4},
        {"tree_method": "approx"},
        {"grow_policy": "lossguide", "max_leaves": 5},
        {"num_parallel_tree": 2, "sample_size": 0.7},
        {"multi_strategy": "multi_output_tree"},
    ],
    ids=str,
)
def test_every_booster_and_tree_method(args, outcome):
    shap = "multi_strategy" not in args or VERSION >= (3, 3)
    check_conformance(xgboost().set_args(**args), outcome, shap=shap)


@pytest.mark.parametrize(
    ("metric", "outcome", "loss"),
    [
        *((name, 20, loss) for name, loss in NUMERIC_METRICS.items()),
        ("logloss", 0.3, averaging(lambda y, p: -y * np.log(p) - (1 - y) * np.log(1 - p))),
        ("logloss", "two", log_loss),
        ("error", "two", error_rate),
        ("error@0.6", "two", lambda rows: ((rows[".pred_a"] > 0.6) != (rows["y"] == "a")).mean()),
        ("auc", "two", lambda rows: -tb.roc_auc_vec(rows["y"], rows[".pred_a"])),
        ("aucpr", "two", None),
        ("ams@0.5", "two", None),
        ("mlogloss", "three", log_loss),
        ("merror", "three", error_rate),
        ("auc", "three", None),
        ("aucpr", "three", None),
    ],
)
def test_every_stopping_metric(metric, outcome, loss):
    check_conformance(xgboost(eval_metric=metric), outcome, loss=loss)


@pytest.mark.parametrize(
    ("metric", "outcome"),
    [
        *((name, "two") for name in ("ndcg", "ndcg@3-", "map", "map-", "pre@5", "cox-nloglik")),
        *((name, "two") for name in ("mape", "gamma-deviance", "mlogloss", "merror")),
        *((name, "three") for name in ("logloss", "error", "rmse")),
        *((name, 20) for name in ("logloss", "error", "auc", "aucpr", "mlogloss", "quantile")),
        *((name, 20) for name in ("aft-nloglik", "interval-regression-accuracy")),
    ],
)
def test_a_metric_that_cannot_score_the_outcome_is_refused(metric, outcome):
    check_conformance(xgboost(eval_metric=metric), outcome, refused=metric.partition("@")[0])


def test_class_weights_reach_the_loss_that_stops():
    spec = xgboost(scale_pos_weight=20).set_args(learn_rate=0.1, tree_depth=2)
    check_conformance(spec, "rare", loss=lambda rows: log_loss(rows, 20))
