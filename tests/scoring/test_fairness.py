"""Fairness metrics, signed and scaled errors, and equivocal zones."""

import pickle

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.samples import assert_like_r, classifier, two_classes
from tests.tables import from_r, read

R = from_r("comparing")
MAKERS = tb.demographic_parity, tb.equal_opportunity, tb.equalized_odds
FAIR = tb.metric_set(*(make("group") for make in MAKERS))


def with_groups(table):
    rows = np.arange(len(table))
    group = np.array(["a", "b", "c", None])[rows % 7 % 4]
    return table.assign(group=group, half=(rows + 1) % 2, share=1 / (1 + rows % 5))


TWO = with_groups(read("two_class_example").astype({"truth": "category"}))
TABLE = with_groups(two_classes(140).astype({"y": "category"}))


def test_signed_errors_are_those_of_r():
    table = with_groups(read("solubility_test").query("solubility != 0"))
    signed = tb.metric_set(tb.msd, tb.mpe)
    assert_like_r(signed(table, "solubility", "prediction"), R["signed"], 1e-9)
    weighted = signed(table, "solubility", "prediction", case_weights="share")
    assert_like_r(weighted, R["signed_weighted"], 1e-9)


@pytest.mark.parametrize(
    ("case", "arguments"),
    [("plain", {}), ("seasonal", {"m": 4, "case_weights": "share"}), ("given", {"mae_train": 2})],
)
def test_mase_of_a_table_is_that_of_r(case, arguments):
    table = with_groups(read("solubility_test").query("solubility != 0"))
    assert_like_r(tb.mase(table, "solubility", "prediction", **arguments), R["mase"][case], 1e-9)


@pytest.mark.parametrize(
    ("case", "table", "arguments"),
    [
        ("two", TWO, {}),
        ("second", TWO, {"event_level": "second"}),
        ("weighted", TWO, {"case_weights": "share"}),
        ("grouped", TWO.groupby("half"), {}),
        (
            "four",
            with_groups(read("hpc_cv").rename(columns={"obs": "truth", "pred": "predicted"})),
            {},
        ),
    ],
)
def test_fairness_is_that_of_r(case, table, arguments):
    got = pickle.loads(pickle.dumps(FAIR))(table, "truth", "predicted", **arguments)
    assert list(got) == list(R["fair"][case])
    assert_like_r(got, R["fair"][case], 1e-9)


def test_one_group_is_not_reported_as_fair():
    with pytest.warns(tb.TidyboostWarning, match="only one group"):
        scores = FAIR(TWO.assign(group="a"), "truth", "predicted")
    assert scores[".estimate"].isna().all()


def joined(results, table=TABLE):
    return results.collect_predictions().merge(tb.add_rowindex(table[["group"]]), on=".row")


def test_a_search_scores_each_fold_as_the_frame_form_does():
    folds, spec = tb.vfold_cv(TABLE, v=2), classifier(trees=tb.tune())
    results = spec.tune_grid("y ~ a", folds, grid={"trees": [1, 5]}, metrics=FAIR)
    keys = ["id", "trees", ".metric"]
    expected = FAIR(joined(results).groupby(keys[:2]), "y", ".pred_class").set_index(keys)
    got = results.collect_metrics(summarize=False).set_index(keys)
    assert got[".estimate"].to_dict() == pytest.approx(expected[".estimate"].to_dict())
    rounds = classifier().tune_iterations("y ~ a", folds, metrics=FAIR).collect_metrics()
    assert rounds["mean"][-3:].tolist() == pytest.approx(results.collect_metrics()["mean"][-3:])


def test_pooled_folds_and_a_last_fit_get_their_own_rows_groups():
    table, metric = TABLE[:25], tb.demographic_parity("group")
    pooled = tb.logistic_reg().fit_resamples("y ~ a", tb.loo_cv(table), metrics=metric)
    expected = metric(joined(pooled, table), "y", ".pred_class")[".estimate"].item()
    assert pooled.collect_metrics()["mean"].item() == pytest.approx(expected)
    final = tb.logistic_reg().last_fit("y ~ a", tb.initial_validation_split(TABLE), metrics=metric)
    expected = metric(final.augment(), "y", ".pred_class")[".estimate"].item()
    assert final.collect_metrics()[".estimate"].item() == pytest.approx(expected)


def test_a_checkpoint_does_not_reuse_the_scores_of_other_groups(tmp_path):
    def score(table, **options):
        folds, control = tb.vfold_cv(table, v=2, seed=1), tb.control_grid(**options)
        results = tb.logistic_reg().fit_resamples("y ~ a", folds, metrics=FAIR, control=control)
        return results.collect_metrics()["mean"].tolist()

    changed, path = TABLE.assign(group=TABLE["half"]), tmp_path / "job.db"
    assert score(TABLE, checkpoint=path) != score(changed, checkpoint=path) == score(changed)


def test_it_is_refused_where_there_is_no_such_column():
    metric = tb.equalized_odds("sex")
    with pytest.raises(tb.DataError, match="no column 'sex'"):
        classifier().fit_resamples("y ~ a", tb.vfold_cv(TABLE, v=2), metrics=metric)
    with pytest.raises(tb.SpecError, match="needs the column 'sex'"):
        metric.vec([0, 1], [0, 1])
    with pytest.raises(tb.SpecError, match="takes the name of a column"):
        tb.equalized_odds(TABLE)


@pytest.mark.parametrize("as_text", [False, True])
def test_equivocal_rows_are_left_out_as_in_r(as_text):
    classes = tb.make_two_class_pred(
        TWO["Class1"], ["Class1", "Class2"], threshold=0.6, buffer=(0.1, 0.25)
    )
    table = TWO.assign(predicted=classes.astype(str) if as_text else classes)
    scores = tb.metric_set(tb.accuracy, tb.sens, tb.kap)(table, "truth", "predicted")
    assert_like_r(scores, R["zone"], 1e-9)
    assert tb.reportable_rate(table["predicted"]) == R["reportable"]
    assert tb.conf_mat(table, "truth", "predicted").tidy()["value"].sum() == 500 * R["reportable"]


@pytest.mark.parametrize("levels", [[1, 0], [True, False]])
def test_a_zone_keeps_the_index_the_classes_and_missing_values(levels):
    prob = pd.Series([0.75, 0.76, np.nan, 0.25, 0.1], [*"vwxyz"])
    classes = tb.make_two_class_pred(prob, levels, buffer=0.25)
    assert classes.dropna().to_dict() == {"v": "[EQ]", "w": 1, "y": "[EQ]", "z": 0}
    assert tb.reportable_rate(classes) == 0.6
    assert tb.precision_vec([levels[1], levels[0], *levels, levels[1]], classes) == 1
    assert tb.make_two_class_pred([0.5, 0.49], levels).tolist() == levels


def test_the_other_classs_probability_is_refused():
    with pytest.raises(tb.SpecError, match="Swap the levels"):
        tb.make_two_class_pred(pd.Series([0.2], name=".pred_yes"), ["no", "yes"])
    with pytest.raises(tb.DataError, match="from 0 to 1"):
        tb.make_two_class_pred([20], ["no", "yes"])


def test_a_fairness_metric_with_no_column_says_how_to_give_one():
    with pytest.raises(tb.SpecError, match=r'as in equalized_odds\("sex"\)'):
        tb.metric_set(tb.equalized_odds)
