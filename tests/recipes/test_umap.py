"""UMAP. Its library takes long to compile in each process, so no other file fits one."""

import sys
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors

import tidyboost as tb
from tests.tables import from_r, read

R = from_r("reductions")
CELLS = read("cells")[list(R["new"])]
TRAIN, NEW = CELLS[:300], CELLS[300:500]
ALL = tb.all_predictors()
scaled = tb.recipe("~ .", TRAIN).step_normalize(ALL)


@cache
def embedded():
    return scaled.step_umap(ALL, seed=1).prep()


def nearest(ready):
    search = NearestNeighbors(n_neighbors=10).fit(ready.juice())
    return search.kneighbors(ready.bake(NEW), return_distance=False)


def test_new_rows_keep_as_many_of_their_neighbors_as_in_r():
    pairs = zip(nearest(scaled.prep()), nearest(embedded()), strict=True)
    kept = np.mean([np.isin(before, after).mean() for before, after in pairs])
    assert kept > min(R["umap_kept_neighbors"]) - 0.02


def test_a_row_gets_the_same_place_in_any_batch():
    table = pd.concat([TRAIN, NEW.mask(np.eye(*NEW.shape, dtype=bool))])
    whole = embedded().bake(table)
    pd.testing.assert_frame_equal(whole[:300], embedded().juice(), check_exact=True)
    assert np.flatnonzero(whole["UMAP1"].isna()).tolist() == list(range(300, 308))
    for rows in [], [5], [300], [444], [499, 301, 17, 350, 350]:
        found = embedded().bake(table.iloc[rows])
        pd.testing.assert_frame_equal(found, whole.iloc[rows], check_exact=True)


def test_a_saved_file_has_no_pickle_and_needs_no_library(tmp_path, monkeypatch):
    embedded().save(path := tmp_path / "umap.zip")
    with zipfile.ZipFile(path) as file:
        assert not any(file.read(name).startswith(b"\x80") for name in file.namelist())
    monkeypatch.setitem(sys.modules, "umap", None)
    found = tb.load(path, trusted=[]).bake(NEW)
    pd.testing.assert_frame_equal(found, embedded().bake(NEW), check_exact=True)
    with pytest.raises(tb.MissingExtraError, match="pip install umap-learn"):
        scaled.step_umap(ALL).prep()


def test_the_seed_decides_the_layout_whatever_the_copies():
    twice = tb.recipe("~ .", pd.concat([TRAIN, TRAIN[::-1]])).step_umap(ALL, epochs=20, seed=1)
    pd.testing.assert_frame_equal(twice.prep().bake(NEW), twice.prep(TRAIN).bake(NEW))


def test_a_random_outcome_stays_at_chance():
    table = CELLS[:600].assign(y=np.random.default_rng(0).permutation([True, False] * 300))
    rec = tb.recipe("y ~ .", table).step_normalize(ALL).step_umap(ALL, outcome="y", epochs=50)
    spec, folds = tb.boost_tree("classification", trees=10), tb.vfold_cv(table, v=2, seed=1)
    scores = spec.fit_resamples(rec, folds, metrics=tb.roc_auc).collect_metrics()
    assert scores["mean"].item() == pytest.approx(0.5, abs=0.07)
    losses = spec.set_args(stop_iter=10, validation=0.3).fit(rec, table, seed=1).engine_fit.losses
    assert np.min(losses) > 0.9 * np.log(2)
    calibrated = tb.workflow(rec, spec).add_tailor(tb.tailor().adjust_probability_calibration())
    stack = tb.stacking({"umap": tb.workflow(rec, spec), "none": tb.null_model()}, v=2)
    for model in calibrated.fit(table, seed=1), stack.fit("y ~ .", table, seed=1):
        assert model.predict(table, type="prob").iloc[:, 0].std() < 0.15
    with pytest.raises(tb.SpecError, match="would leak above"):
        stack.fit(rec, table)


def test_its_code_builds_it_again():
    rec, names = scaled.step_umap(ALL, neighbors=tb.tune(), metric="cosine"), {"data": TRAIN}
    exec(rec.code(), names)
    assert names["rec"] == rec


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: scaled.step_umap(ALL).prep(TRAIN[:4]), "needs 5 distinct rows"),
        (lambda: scaled.step_umap(ALL, target_weight=0.9), "no use without `outcome`"),
        (lambda: scaled.step_umap(ALL, initial="agspectral"), "`initial` must be one of"),
        (lambda: scaled.step_umap(ALL, outcome="area_ch_1").prep(), "would leak"),
    ],
)
def test_what_cannot_work_is_refused(make, message):
    with pytest.raises(tb.TidyboostError, match=message):
        make()
