"""Scoring vectors of predictions."""

from functools import partial

import numpy as np
from sklearn import metrics as sk

import tidyboost as tb
from benchmarks.frame import Comparison, Python, benchmark, within


def scaled(function, by):
    return lambda *args, **kwargs: by * function(*args, **kwargs)


def trapezoid_pr_auc(truth, probability, **kwargs):
    precision, recall, _ = sk.precision_recall_curve(truth, probability, **kwargs)
    return sk.auc(recall, precision)


def pairs(rows):
    """Our metric, scikit-learn's, and the vectors for both, by case."""
    rng = np.random.default_rng(0)
    x = rng.normal(10, 2, rows)
    numbers = x, x + rng.normal(size=rows)
    probability = rng.random(rows)
    y = (rng.random(rows) < probability).astype(int)
    binary, ranked = (y, (probability > 0.5).astype(int)), (y, probability)
    prob = rng.dirichlet(np.ones(4), rows)
    y4 = (rng.random((rows, 1)) > prob.cumsum(axis=1)).sum(axis=1)
    four, ranked4 = (y4, prob.argmax(axis=1)), (y4, prob)
    return {
        "rmse": (tb.rmse_vec, sk.root_mean_squared_error, numbers),
        "mae": (tb.mae_vec, sk.mean_absolute_error, numbers),
        "rsq_trad": (tb.rsq_trad_vec, sk.r2_score, numbers),
        "mape": (tb.mape_vec, scaled(sk.mean_absolute_percentage_error, 100), numbers),
        "accuracy": (tb.accuracy_vec, sk.accuracy_score, binary),
        "kap": (tb.kap_vec, sk.cohen_kappa_score, binary),
        "mcc": (tb.mcc_vec, sk.matthews_corrcoef, binary),
        "sens": (tb.sens_vec, sk.recall_score, binary),
        "spec": (tb.spec_vec, partial(sk.recall_score, pos_label=0), binary),
        "precision": (tb.precision_vec, sk.precision_score, binary),
        "ppv": (tb.ppv_vec, sk.precision_score, binary),
        "npv": (tb.npv_vec, partial(sk.precision_score, pos_label=0), binary),
        "f_meas": (tb.f_meas_vec, sk.f1_score, binary),
        "bal_accuracy": (tb.bal_accuracy_vec, sk.balanced_accuracy_score, binary),
        "j_index": (tb.j_index_vec, partial(sk.balanced_accuracy_score, adjusted=True), binary),
        "roc_auc": (tb.roc_auc_vec, sk.roc_auc_score, ranked),
        "pr_auc": (tb.pr_auc_vec, trapezoid_pr_auc, ranked),
        "average_precision": (tb.average_precision_vec, sk.average_precision_score, ranked),
        "mn_log_loss": (tb.mn_log_loss_vec, sk.log_loss, ranked),
        "brier_class": (tb.brier_class_vec, sk.brier_score_loss, ranked),
        "accuracy, 4 classes": (tb.accuracy_vec, sk.accuracy_score, four),
        "f_meas, 4 classes": (tb.f_meas_vec, partial(sk.f1_score, average="macro"), four),
        "roc_auc, 4 classes": (
            tb.roc_auc_vec,
            partial(sk.roc_auc_score, multi_class="ovo"),
            ranked4,
        ),
        "mn_log_loss, 4 classes": (tb.mn_log_loss_vec, sk.log_loss, ranked4),
    }


def comparison(ours, theirs, vectors, weights, case):
    calls = 100 if len(vectors[0]) < 1000 else 1
    return Comparison(
        {
            "tidyboost": Python(lambda: ours(*vectors, case_weights=weights), calls=calls),
            "scikit-learn": Python(lambda: theirs(*vectors, sample_weight=weights), calls=calls),
        },
        [within("scikit-learn", 1)],
        case=f"{case}, {len(vectors[0]):,} rows",
    )


@benchmark
def metric_vectors():
    """Each metric that scikit-learn also has, on numpy arrays."""
    for rows in (100, 1_000_000):
        cases = pairs(rows)
        for case, pair in cases.items():
            yield comparison(*pair, None, case)
        for case in ("rmse", "accuracy", "roc_auc"):
            yield comparison(*cases[case], 1.0 + np.arange(rows) % 3, f"{case}, weighted")
        for case in ("rmse", "mae", "rsq_trad", "mape", "mn_log_loss", "brier_class"):
            ours, theirs, vectors = cases[case]
            narrow = [v.astype(np.float32) if v.dtype == float else v for v in vectors]
            yield comparison(ours, theirs, narrow, None, f"{case}, float32")
