"""Classes, events and probability columns are found in whatever form users hold them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sk

import tidyboost as tb

RNG = np.random.default_rng(1)
PROB = RNG.random(80)
EVENT = RNG.random(80) < PROB * 0.8
PREDICTED = PROB > 0.5
RECALL = sk.recall_score(EVENT, PREDICTED)
OTHER_RECALL = sk.recall_score(~EVENT, ~PREDICTED)
SCORES = tb.metric_set(tb.sens, tb.average_precision, tb.roc_auc, tb.mn_log_loss)
WANTED = [
    RECALL,
    sk.average_precision_score(EVENT, PROB),
    sk.roc_auc_score(EVENT, PROB),
    sk.log_loss(EVENT, PROB),
]


def predictions(no="no", yes="yes", dtype=None):
    """A frame as `augment` gives it."""
    return pd.DataFrame(
        {
            "y": pd.Series(np.where(EVENT, yes, no), dtype=dtype),
            ".pred_class": pd.Categorical(np.where(PREDICTED, yes, no)),
            f".pred_{no}": 1 - PROB,
            f".pred_{yes}": PROB,
        }
    ).set_axis([7] * len(PROB))


def values(table):
    return pytest.approx(table[".estimate"].tolist())


@pytest.mark.parametrize(
    ("no", "yes", "dtype"),
    [
        *[("no", "yes", dtype) for dtype in ("str", object, "category", "string[pyarrow]")],
        *[(False, True, dtype) for dtype in (bool, "boolean", object)],
        *[(0, 1, dtype) for dtype in (int, float, "Int8", "int64[pyarrow]", bool, "category")],
        (3, 7, float),
        ("a b", "x[1]<é", "str"),
    ],
)
def test_one_probability_column_names_the_event_for_the_whole_set(no, yes, dtype):
    got = SCORES(predictions(no, yes, dtype), "y", f".pred_{yes}", estimate=".pred_class")
    assert values(got) == WANTED


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (False, True)])
def test_one_and_true_are_the_event(no, yes):
    got = SCORES(predictions(no, yes), "y", tb.starts_with(".pred_"), estimate=".pred_class")
    assert values(got) == WANTED
    assert tb.sens_vec(EVENT, PREDICTED.astype(int)) == pytest.approx(RECALL)


def test_the_first_level_of_a_categorical_is_the_event():
    for levels, wanted in [(["yes", "no"], RECALL), (["no", "yes"], OTHER_RECALL)]:
        frame = predictions(dtype=pd.CategoricalDtype(levels))
        assert values(tb.sens(frame, "y", ".pred_class")) == [wanted]


def test_plain_text_has_no_event_until_one_is_named():
    frame = predictions().assign(score=PROB)
    for call in (
        lambda **event: tb.sens(frame, "y", ".pred_class", **event),
        lambda **event: tb.roc_auc(frame, "y", "score", **event),
        lambda **event: tb.pr_auc(frame, "y", ".pred_no", ".pred_yes", **event),
        lambda **event: tb.roc_curve(frame, "y", "score", **event),
        lambda **event: tb.conf_mat(frame, "y", ".pred_class").summary(**event),
    ):
        with pytest.raises(tb.SpecError, match="event_level='yes'"):
            call()
        pd.testing.assert_frame_equal(call(event_level="yes"), call(event_level="second"))


def test_scores_that_treat_both_classes_alike_need_no_event():
    scores = tb.metric_set(tb.bal_accuracy, tb.mcc, tb.roc_auc, tb.brier_class)
    got = scores(predictions(), "y", ".pred_yes", ".pred_no", estimate=".pred_class")
    assert values(got) == [
        sk.balanced_accuracy_score(EVENT, PREDICTED),
        sk.matthews_corrcoef(EVENT, PREDICTED),
        sk.roc_auc_score(EVENT, PROB),
        sk.brier_score_loss(EVENT, PROB),
    ]


def test_a_column_stays_its_own_class_s_probability_whatever_the_event():
    got = SCORES(predictions(), "y", ".pred_no", estimate=".pred_class", event_level="yes")
    assert values(got) == WANTED


def test_a_series_name_tells_the_class_but_a_column_number_does_not():
    frame = predictions()
    assert tb.average_precision_vec(frame["y"], frame[".pred_yes"]) == pytest.approx(WANTED[1])
    with pytest.raises(tb.SpecError, match="event_level"):
        tb.roc_auc_vec(EVENT + 1, pd.Series(PROB, name=1))


def test_tiny_probabilities_keep_their_order():
    assert tb.roc_auc_vec([0, 0, 1, 1], [1e-40, 1e-30, 1e-20, 1e-18]) == 1


@pytest.mark.parametrize("labels", [["ash", "Elm", "oak"], [2, 10, 30]])
@pytest.mark.parametrize("present", [[0, 1, 2], [0, 2], [1]])
def test_a_batch_may_lack_classes_and_columns_may_come_in_any_order(labels, present):
    rng = np.random.default_rng(2)
    prob, codes = rng.dirichlet([1, 1, 1], 30), rng.choice(present, 30)
    frame = pd.DataFrame(prob, columns=[f".pred_{label}" for label in labels]).iloc[:, [2, 0, 1]]
    frame["y"] = np.take(labels, codes)
    got = tb.mn_log_loss(frame, "y", tb.starts_with(".pred_"))
    assert values(got) == [sk.log_loss(codes, prob, labels=[0, 1, 2])]
    assert got[".estimator"].item() == "multiclass"


def test_a_batch_of_one_class_is_scored_against_the_other_columns():
    frame = predictions()[EVENT]
    assert values(tb.sens(frame, "y", ".pred_class", event_level="yes")) == [RECALL]
    for column in (".pred_yes", ".pred_no"):
        assert values(tb.mn_log_loss(frame, "y", column)) == [-np.log(PROB[EVENT]).mean()]


def test_vectors_and_tables_of_other_libraries_give_the_same_score():
    for form in (list, tuple, pl.Series, pd.Index, pd.array):
        assert tb.sens_vec(form(EVENT.tolist()), form(PREDICTED.tolist())) == pytest.approx(RECALL)
    table = pl.DataFrame({"y": EVENT, "p": PROB})
    assert values(tb.roc_auc(table, truth="y", estimate="p")) == [WANTED[2]]
    assert tb.mae_vec(np.array([1, 2], "uint8"), np.array([[3], [2]], "uint8")) == 1


@pytest.mark.parametrize("dtype", ["int64", "float32", "U1"])
@pytest.mark.parametrize("rare", [0, 5])
def test_a_class_on_one_row_of_a_long_vector_is_found(dtype, rare):
    truth, estimate = np.random.default_rng(4).integers(0, 3, (2, 9000))
    truth[1] = estimate[1] = rare
    got = tb.f_meas_vec(truth.astype(dtype), estimate.astype(dtype))
    assert got == pytest.approx(sk.f1_score(truth, estimate, average="macro"))


def test_rows_with_missing_values_are_left_out_unless_na_rm_is_false():
    for metric, truth, estimate, wanted in [
        (tb.mae_vec, [1, None, 3, 4], [2, 2, pd.NA, 7], 2),
        (tb.accuracy_vec, ["a", np.nan, "b", "b"], ["a", "a", None, "a"], 0.5),
        (tb.roc_auc_vec, [0, None, 1, 1], [0.2, 0.9, np.nan, 0.3], 1),
    ]:
        assert metric(truth, estimate) == wanted
        assert np.isnan(metric(truth, estimate, na_rm=False))


def test_an_undefined_score_is_nan_with_one_warning():
    for call in (
        lambda: tb.rsq_vec([1, 2, 3], [0.1, 0.1, 0.1]),
        lambda: tb.precision_vec([0, 1], [0, 0]),
        lambda: tb.roc_auc_vec([1, 1], [0.2, 0.3]),
        lambda: tb.rmse_vec([], []),
    ):
        with pytest.warns(tb.TidyboostWarning, match="is undefined") as caught:
            assert np.isnan(call())
        assert len(caught) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: tb.rmse(d, "y", ".pred_yes"), "'y' must hold numbers"),
        (lambda d: tb.accuracy(d, "y", ".pred_yes"), "'.pred_yes' must hold classes"),
        (lambda d: tb.roc_auc(d, "y", ".pred_class"), "columns of probabilities"),
        (lambda d: tb.roc_auc(d, "y"), "No column of probabilities"),
        (lambda d: tb.roc_auc(d, "y", ".pred_yse"), "Did you mean '.pred_yes'"),
        (lambda d: tb.accuracy(d, "y"), "`estimate` is missing"),
        (lambda d: tb.accuracy(d, "y", ".pred_class", "macro"), "'macro' has no use"),
        (lambda d: tb.accuracy(d["y"], d[".pred_class"]), "_vec form"),
        (lambda d: tb.accuracy_vec("y", ".pred_class"), "without _vec"),
        (lambda d: tb.accuracy_vec(d["y"], PREDICTED), "no class in common"),
        (lambda d: tb.accuracy_vec(d["y"].astype("category"), ["?"] * 80), "same levels"),
        (lambda d: tb.accuracy_vec(EVENT, PREDICTED[1:]), "80 values, but 'estimate' has 79"),
        (lambda d: tb.brier_class_vec(EVENT, PROB * 100), "from 0 to 1"),
        (lambda d: tb.mae_vec(PROB, PROB, case_weights=-PROB), "negative"),
        (lambda d: tb.sens(d, "y", ".pred_class", event_level="Yes"), "Did you mean 'yes'"),
        (lambda d: tb.roc_auc_vec(d["y"], d[".pred_yes"].rename(".pred_Y")), "named for no class"),
        (lambda d: tb.roc_auc_vec([0, 1, 2], [0.1, 0.2, 0.3]), "one for each class"),
        (lambda d: tb.roc_auc_vec([0, 1], [[0.1, 0.9], [0.2]]), "must hold numbers"),
        (lambda d: tb.mn_log_loss_vec(["b"], [[0.1, 0.9]]), "one for each class"),
        (lambda d: tb.sens_vec([0, 1, 2], [0, 1, 2], event_level=1), "each is the event in turn"),
        (lambda d: tb.sens_vec([0, 1, 2], [0, 1, 2], estimator="binary"), "needs two classes"),
        (lambda d: tb.pr_auc_vec(EVENT, PROB, estimator="hand_till"), "must be one of"),
        (lambda d: tb.f_meas_vec(EVENT, PREDICTED, betta=2), "Did you mean 'beta'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(tb.TidyboostError, match=message):
        call(predictions())


def test_a_metric_takes_one_table_first_or_by_name():
    table = pd.DataFrame({"y": [1.0, 2.0], "p": [1.0, 4.0]})
    assert tb.mae(data=table, truth="y", estimate="p")[".estimate"].item() == 1
    for call in (lambda: tb.mae(truth="y"), lambda: tb.mae(table, "y", "p", data=table)):
        with pytest.raises(tb.SpecError, match="one table"):
            call()


@pytest.mark.parametrize("weighted", [False, True])
def test_long_32_bit_vectors_are_scored_in_64_bits(weighted):
    rng = np.random.default_rng(2)
    truth, estimate = rng.normal(1e4, 1, (2, 150_001)).astype(np.float32)
    weights = rng.random(len(truth)) if weighted else None
    wide = truth.astype(float), estimate.astype(float)

    @tb.numeric_metric(direction="minimize")
    def own(truth, estimate, weights):
        return np.average((truth - estimate) ** 2, weights=weights)

    for ours, theirs in [
        (tb.rmse, sk.root_mean_squared_error),
        (tb.mae, sk.mean_absolute_error),
        (tb.rsq_trad, sk.r2_score),
        (own, sk.mean_squared_error),
    ]:
        wanted = pytest.approx(theirs(*wide, sample_weight=weights), rel=1e-13)
        assert ours.vec(truth, estimate, case_weights=weights) == wanted
