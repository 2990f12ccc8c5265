"""Every objective, boosting type and stopping metric of LightGBM works, or is refused."""

from itertools import cycle

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

import tidyboost as tb
from tests.engines.conformance_objectives import CLASSES, OUTCOMES, SIZES, check_conformance

LINKS = dict.fromkeys(("regression", "l1", "huber", "fair", "quantile", "mape"), "identity")
LINKS |= dict.fromkeys(("poisson", "gamma", "tweedie"), "log")
FOR_CLASSES = {"two": ("binary", "cross_entropy", "softmax", "ova"), "three": ("softmax", "ova")}
NEVER = ("lambdarank", "rank_xendcg", "xendcg", "cross_entropy_lambda", "custom", "none", "gama")
BOOSTING = {
    "dart": {"boosting": "dart", "drop_rate": 0.3},
    "rf": {"boosting": "random_forest", "sample_size": 0.3},
    "goss": {"boosting": "goss", "top_rate": 0.4, "other_rate": 0.3},
    "linear": {"linear_tree": True},
    "linear dart": {"linear_tree": True, "boosting": "dart"},
    "quantized": {"use_quantized_grad": True},
}


def lightgbm(**args):
    return tb.boost_tree(engine="lightgbm", min_n=10, tree_depth=3).set_args(**args)


def one_against_all(margins):
    return expit(margins) / expit(margins).sum(axis=1, keepdims=True)


def check_objective(objective, outcome, *, shap=True, refused=False, **args):
    if objective == "quantile":
        args["alpha"] = 0.6
    link = one_against_all if objective == "ova" else LINKS.get(objective, "identity")
    spec = lightgbm(objective=objective, **args)
    check_conformance(spec, outcome, refused=refused, link=link, shap=shap)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("objective", [*LINKS, *FOR_CLASSES["two"], *NEVER])
def test_objectives(objective, outcome):
    check_objective(objective, outcome, refused=objective not in FOR_CLASSES.get(outcome, LINKS))


@pytest.mark.parametrize(
    ("kind", "objective", "outcome"),
    [
        *((kind, "regression", size) for kind in ("dart", "rf") for size in (0.3, 20)),
        *((kind, objective, 50_000) for kind in ("dart", "rf") for objective in LINKS),
        *(
            (kind, name, 50_000)
            for kind in list(BOOSTING)[2:]
            for name in ("regression", "l1", "gamma")
        ),
        *((kind, *pair) for kind in BOOSTING for pair in [("binary", "two"), ("softmax", "three")]),
        ("dart", "ova", "three"),
    ],
)
def test_boosting_types(kind, objective, outcome):
    by_quantiles, linear = objective in ("l1", "quantile", "mape"), "linear" in kind
    one_step = outcome in CLASSES or by_quantiles or objective == "regression"
    refused = (linear and by_quantiles) or (kind == "rf" and not one_step)
    check_objective(objective, outcome, shap=not linear, refused=refused, **BOOSTING[kind])


@pytest.mark.parametrize("boosting", ["gbdt", "dart"])
@pytest.mark.parametrize("objective", ["regression", "l1"])
def test_the_square_root_of_the_outcome(objective, boosting):
    spec = lightgbm(objective=objective, reg_sqrt=True, boosting=boosting)
    check_conformance(spec, 50_000, link=np.square)


@pytest.mark.parametrize("boosting", ["gbdt", "dart"])
def test_shap_values_are_log_odds_whatever_the_sigmoid(boosting):
    check_conformance(lightgbm(sigmoid=2.5, boosting=boosting), "two")


def on_numbers(function, sign=1, **options):
    return lambda rows: sign * function(rows["y"], rows[".pred"], **options)


def on_events(function, sign=1, weight=1):
    def loss(rows):
        event = rows["y"] == "a"
        return sign * function(event, rows[".pred_a"], sample_weight=np.where(event, weight, 1))

    return loss


def log_loss(rows):
    return metrics.log_loss(rows["y"], rows.filter(regex=r"\.pred_[abc]$"))


def error_rate(rows):
    return (rows["y"] != rows[".pred_class"]).mean()


NUMERIC_METRICS = {
    "mse": on_numbers(metrics.mean_squared_error),
    "RMSE,l1": on_numbers(metrics.root_mean_squared_error),
    "mae": on_numbers(metrics.mean_absolute_error),
    "r2": on_numbers(metrics.r2_score, -1),
    **dict.fromkeys(("huber", "fair", "mape", "poisson", "gamma", "gamma_deviance", "tweedie")),
    "quantile": on_numbers(metrics.mean_pinball_loss, alpha=0.9),
}


@pytest.mark.parametrize(("metric", "outcome"), list(zip(NUMERIC_METRICS, cycle(SIZES))))
def test_metrics_for_numbers(metric, outcome):
    if metric == "r2" and tuple(pytest.importorskip("lightgbm").__version__.split(".")) < (
        "4",
        "7",
    ):
        pytest.skip("LightGBM has r2 from version 4.7")
    check_conformance(lightgbm(metric=metric), outcome, loss=NUMERIC_METRICS[metric])


@pytest.mark.parametrize(
    ("outcome", "args", "loss"),
    [
        ("two", {"metric": "binary_logloss"}, log_loss),
        ("two", {"metric": "binary_error"}, error_rate),
        ("two", {"metric": ["auc", "binary"]}, on_events(metrics.roc_auc_score, -1)),
        ("two", {"metric": "average_precision"}, on_events(metrics.average_precision_score, -1)),
        ("two", {"metric": "xentropy"}, log_loss),
        ("two", {"metric": "kldiv"}, log_loss),
        ("two", {"metric": "l2"}, on_events(metrics.brier_score_loss)),
        ("two", {"boosting": "dart", "metric": "xentropy"}, log_loss),
        ("three", {"boosting": "dart"}, log_loss),
        ("three", {"boosting": "rf", "sample_size": 0.6}, log_loss),
        ("three", {"objective": "ova"}, log_loss),
        ("three", {"metric": "multi_error"}, error_rate),
        ("three", {"metric": "auc_mu"}, None),
        ("rare", {"scale_pos_weight": 15}, on_events(metrics.log_loss, weight=15)),
        ("rare", {"neg_bagging_fraction": 0.1}, on_events(metrics.log_loss, weight=10)),
        ("rare", {"is_unbalance": True, "learn_rate": 0.05}, None),
        ("rare", {"is_unbalance": True, "objective": "ova", "learn_rate": 0.05}, None),
    ],
)
def test_metrics_for_classes(outcome, args, loss):
    link = one_against_all if args.get("objective") == "ova" else "identity"
    check_conformance(lightgbm(**args), outcome, loss=loss, link=link)


@pytest.mark.parametrize(
    ("outcome", "metric"),
    [
        *((20, name) for name in ("ndcg", "map", "auc", "binary_error", "none", "rmes", "l2,l3")),
        *(("two", name) for name in ("multi_logloss", "xentlambda", "gamma", "mape", len)),
        *(("three", name) for name in ("auc", "l2", {"multi_error", "auc_mu"})),
    ],
)
def test_metrics_that_do_not_suit_are_refused(outcome, metric):
    check_conformance(lightgbm(metric=metric), outcome, refused="metric")
