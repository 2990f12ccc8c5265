import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tidyboost as tb
from tests.samples import garden

TABLE = garden()
FOLDS = tb.vfold_cv(TABLE, v=5, repeats=2, seed=1)
SPECS = {"lm": tb.linear_reg(), "knn": tb.nearest_neighbor("regression", neighbors=tb.tune())}


@pytest.fixture(scope="module")
def searched():
    models = tb.workflow_set({"x": "y ~ a + b"}, SPECS)
    return models.workflow_map(resamples=FOLDS, grid={"neighbors": [2, 20, 90]})


def rmse_of(results):
    best = results.filter_parameters(parameters=results.select_best())
    return best.collect_metrics(summarize=False).query("`.metric` == 'rmse'")


def test_a_contrast_is_the_paired_t_test_with_nadeau_and_bengios_correction(searched):
    lm, knn = (rmse_of(each) for each in searched.results().values())
    test = stats.ttest_rel(lm[".estimate"], knn[".estimate"])
    mean = lm[".estimate"].mean() - knn[".estimate"].mean()
    posterior = stats.t(9, mean, mean / test.statistic * np.sqrt(1 + 10 / 4))
    expected = {
        "contrast": "x_lm vs x_knn",
        "probability": posterior.sf(0),
        "mean": mean,
        "lower": posterior.ppf(0.1),
        "upper": posterior.ppf(0.9),
        "size": 0.05,
        "pract_neg": posterior.cdf(-0.05),
        "pract_equiv": posterior.cdf(0.05) - posterior.cdf(-0.05),
        "pract_pos": posterior.sf(0.05),
    }
    frame = lm[["id", "id2"]].assign(x_lm=lm[".estimate"], x_knn=knn[".estimate"].to_numpy())
    for source in (searched, searched.results(), frame):
        contrasts = pickle.loads(pickle.dumps(tb.contrast_models(tb.perf_mod(source))))
        got = tb.summary(contrasts, prob=0.8, size=0.05)
        pd.testing.assert_frame_equal(got, pd.DataFrame([expected]))


def test_draws_agree_with_the_summaries_and_with_each_other(searched):
    model = searched.extract_workflow_set_result("x_knn").perf_mod(metric="rsq")
    draws = np.reshape(tb.tidy(model, seed=1)["posterior"], (3, -1))
    for values, table in [(draws, model), (draws[:1] - draws[1:2], model.contrast_models())]:
        ends = table.summary()[["lower", "upper"]][: len(values)].to_numpy()
        inside = (values > ends[:, :1]) & (values < ends[:, 1:])
        assert inside.mean(axis=1) == pytest.approx(0.9, abs=0.02)
    differences = model.contrast_models().tidy(seed=1)["difference"][:4000]
    assert differences.to_numpy() == pytest.approx(draws[0] - draws[1])


def test_identical_models_are_equivalent():
    scores = pd.DataFrame({"a": [1.0, 2, 4], "b": [1.0, 2, 4]})
    table = tb.perf_mod(scores, prop=0.5).contrast_models().summary(size=0.1)
    assert table[["probability", "pract_equiv"]].iloc[0].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("formula", "folds", "cause"),
    [
        ("y ~ a", tb.vfold_cv(TABLE, v=5, repeats=2, seed=2), "different folds"),
        ("b ~ a", FOLDS, "different outcomes"),
        ("y ~ a", tb.vfold_cv(garden(seed=5), v=5, repeats=2, seed=1), "different outcomes"),
        (tb.recipe("y ~ a", TABLE).step_normalize("y"), FOLDS, "different units"),
    ],
)
def test_results_that_are_not_paired_are_refused(searched, formula, folds, cause):
    other = tb.linear_reg().fit_resamples(formula, folds)
    with pytest.raises(tb.SpecError, match=cause):
        tb.perf_mod(searched.results() | {"other": other})


def test_scores_of_different_rows_are_refused():
    folds = tb.vfold_cv(TABLE.assign(b=TABLE["b"].where(TABLE.index > 3)), v=3)
    models = tb.workflow_set({"a": "y ~ a", "b": "y ~ b"}, {"lm": tb.linear_reg()})
    recipe = tb.recipe("y ~ b", folds.data).step_naomit("b")
    with pytest.warns(tb.TidyboostWarning, match="cannot score"):
        gappy = tb.linear_reg().fit_resamples(recipe, folds)
    with pytest.raises(tb.DataError, match="different rows"):
        tb.perf_mod(models["a_lm"].workflow_map(resamples=folds).results() | {"b": gappy})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"a": [1, np.nan, 2]}, "not paired"),
        ({"id": ["Fold1"] * 3}, "several rows"),
        ({"id": [*"xyz"]}, "prop=0.9"),
        ({"model": [*"xyz"]}, "must hold scores"),
    ],
)
def test_a_bad_frame_is_refused(change, cause):
    frame = pd.DataFrame({"id": ["Fold1", "Fold2", "Fold3"], "a": [1, 3, 2], "b": [2, 2, 1]})
    with pytest.raises(tb.TidyboostError, match=cause):
        tb.perf_mod(frame.assign(**change))


def test_plots_put_the_best_first_whichever_way_the_metric_runs(searched):
    for metric in ("rmse", "rsq"):
        best = searched.rank_results(metric)["wflow_id"][0]
        rope = searched.perf_mod(metric=metric).autoplot(type="ROPE", size=0.01)
        assert rope.data[["model", "pract_equiv"]].iloc[0].tolist() == [best, 1]
    plt.close(searched.perf_mod().contrast_models().autoplot(size=0.1).draw())


def test_a_pivoted_frame_is_read_without_its_apparent_scores():
    ids = pd.Index(["Bootstrap1", "Bootstrap2", "Bootstrap3", "Apparent"], name="id")
    posterior = tb.perf_mod(pd.DataFrame({"a": [1, 3, 2, 0], "b": [1, 3, 2, 9]}, ids))
    assert posterior.prop == pytest.approx(0.632, abs=1e-3)
    assert posterior.contrast_models().summary()[["lower", "upper"]].iloc[0].tolist() == [0, 0]


def test_an_interval_covers_a_difference_of_zero_nine_times_in_ten():
    rng, tables = np.random.default_rng(0), 500
    x = rng.normal(size=(2, tables, 100))  # each model gets one of two equally useful columns
    y, scores = x.sum(axis=0) + rng.normal(size=(tables, 100)), []
    for _ in range(25):
        train, test = np.split(rng.permutation(100), [75])
        slopes = (x * y)[..., train].sum(axis=2) / (x**2)[..., train].sum(axis=2)
        scores.append(((y - slopes[..., None] * x)[..., test] ** 2).mean(axis=2).ravel() ** 0.5)
    posterior = tb.perf_mod(pd.DataFrame(scores), prop=0.75)
    found = posterior.contrast_models(*np.split(posterior.scores.columns.to_numpy(), 2)).summary()
    assert 0.87 < ((found["lower"] < 0) & (found["upper"] > 0)).mean() < 0.96
