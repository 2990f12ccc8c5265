import contextlib
from datetime import timedelta

import numpy as np
import pytest

import tidyboost as tb

SINE = tb.datasets.sine().head(60)
SPEC = tb.nearest_neighbor("regression", neighbors=tb.tune())
GRID = {"neighbors": range(1, 7)}


def search(plan=None, **options):
    return SPEC.tune_grid("Y ~ X", plan or tb.vfold_cv(SINE, v=3), grid=GRID, **options)


def test_a_notebook_shows_the_best_candidates_in_order():
    results = search()
    html, best = results._repr_html_(), results.show_best()
    assert "Tuning results: 6 candidates" in html
    assert [*best[".config"]] == sorted(
        (name for name in results.candidates[".config"] if name in html), key=html.index
    )
    assert f"{best['mean'][0]:.4g}" in html


def test_users_text_is_escaped():
    name = "<script>$x$ & co"
    spec = tb.nearest_neighbor("regression", neighbors=tb.tune(name))
    metric = tb.metric_tweak(name + "!", tb.mae)
    results = spec.tune_grid("Y ~ X", tb.vfold_cv(SINE, v=2), grid={name: [1, 2]}, metrics=metric)
    html = results._repr_html_()
    assert "<script" not in html
    assert "<td>&lt;script&gt;$x$ &amp; co!</td>" in html


@pytest.mark.parametrize(
    "run",
    [
        lambda **o: search(**o),
        lambda **o: search(tb.loo_cv(SINE.head(14)), **o),
        lambda **o: tb.linear_reg().fit_resamples("Y ~ X", tb.vfold_cv(SINE, v=2), **o),
        lambda **o: tb.linear_reg().last_fit("Y ~ X", tb.initial_split(SINE), **o),
        lambda **o: SPEC.tune_nested(
            "Y ~ X", tb.nested_cv(SINE, tb.vfold_cv(SINE, v=2), inside=2), grid=GRID, **o
        ),
    ],
)
def test_every_kind_of_results_shows_its_scores_from_a_checkpoint_too(run, tmp_path):
    results = run(control=tb.control_grid(checkpoint=tmp_path / "run.db"))
    for shown in (results, tb.load_results(tmp_path / "run.db")):
        assert "<td>rmse</td>" in shown._repr_html_()


@pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("trouble", ["undefined", "failed", "no time"])
def test_results_without_scores_are_still_shown(trouble, pooled):
    @tb.numeric_metric(direction="minimize")
    def broken(truth, estimate, weights):
        return 1 / 0 if trouble == "failed" else np.nan

    control = tb.control_grid(
        time_limit=timedelta(microseconds=1) if trouble == "no time" else None
    )
    with contextlib.suppress(tb.TidyboostError):
        search(tb.loo_cv(SINE.head(14)) if pooled else None, metrics=broken, control=control)
    assert "Tuning results" in tb.last_results()._repr_html_()
