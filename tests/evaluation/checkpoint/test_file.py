"""The file is safe to open, whatever it holds, and safe from a disk that fails."""

import json
import os
import shutil
import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tidyboost as tb
from tests.evaluation.helpers import assert_same
from tests.samples import classifier, two_classes

# Written by the first release, with `search` below. Never write it again.
FORMAT_1 = Path(__file__).parents[2] / "data" / "checkpoint_format_1.db"


def search(path, depths=(1, 3)):
    spec = classifier(tree_depth=tb.tune(), stop_iter=2).set_args(learn_rate=tb.tune("rate"))
    folds = tb.vfold_cv(two_classes(60), v=2, seed=1)
    control = tb.control_grid(checkpoint=path, n_jobs=1)
    grid = {"tree_depth": list(depths), "rate": [0.5]}
    return spec.tune_grid("y ~ .", folds, grid=grid, control=control)


def run_sql(path, sql, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql, values).fetchall()


def read_all(results):
    results.collect_metrics(summarize=False), results.collect_notes(), repr(results)
    return results.collect_metrics(), results.show_best(), results.select_best()


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    path = tmp_path_factory.mktemp("good") / "run.db"
    return search(path), path.read_bytes()


@pytest.mark.filterwarnings("ignore:The checkpoint .* cannot be used")
def test_a_file_of_the_first_format_still_opens(path):
    shutil.copy(FORMAT_1, path)
    for _ in range(2):
        results = tb.load_results(path, search=1)
        best = results.show_best("brier_class")
        assert best[["tree_depth", "rate", "n"]].to_numpy().tolist() == [[3, 0.5, 2], [1, 0.5, 2]]
        assert best["mean"].tolist() == pytest.approx([0.14998353, 0.15578773])
        assert results.collect_metrics(summarize=False)["id"].unique().tolist() == [
            "Fold1",
            "Fold2",
        ]
        assert_same(search(path), search(None))


def test_the_file_is_as_the_manual_describes(good, path):
    path.write_bytes(good[1])
    assert run_sql(path, "PRAGMA user_version") == [(1,)]
    *texts, raw, checksum = run_sql(path, "SELECT * FROM fits")[0]
    assert checksum == zlib.crc32("".join(f"{text}\n" for text in texts).encode() + raw)
    (_, dtype, (rows,)), (name, prob_dtype, shape) = json.loads(texts[-1])["arrays"]
    stored = np.frombuffer(raw, prob_dtype, offset=rows * np.dtype(dtype).itemsize).reshape(shape)
    predictions = good[0].collect_predictions()[[".pred_high", ".pred_low"]]
    assert name == "prob"
    assert np.array_equal(stored, predictions[:rows])


def other_database(path, good):
    run_sql(path, "CREATE TABLE people (name)")


def later_version(path, good):
    path.write_bytes(good)
    run_sql(path, "PRAGMA user_version = 2")


def edited_score(path, good):
    path.write_bytes(good)
    run_sql(path, "UPDATE fits SET body = replace(body, '0.', '1.')")


def with_a_trigger(path, good):
    path.write_bytes(good)
    run_sql(path, "CREATE TRIGGER t AFTER INSERT ON searches BEGIN DELETE FROM fits; END")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path, good: path.write_text("a,b\n1,2\n" * 99), "is not a tidyboost checkpoint"),
        (lambda path, good: path.write_text("\n"), "is not a tidyboost checkpoint"),
        (other_database, "is not a tidyboost checkpoint"),
        (later_version, "format 2, from a later version"),
        (lambda path, good: path.write_bytes(good[:-5000]), "It is damaged"),
        (edited_score, "checksum.*It is damaged"),
        (with_a_trigger, "It is damaged"),
    ],
)
@pytest.mark.parametrize("use", [search, tb.load_results])
def test_a_file_that_cannot_be_used_is_left_untouched(make, message, use, good, path, fits):
    make(path, good[1])
    before = path.read_bytes()
    with pytest.raises(tb.CheckpointError, match=message):
        use(path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]
    assert fits.take() == 0


def test_paths_that_lead_nowhere_are_explained(tmp_path):
    with pytest.raises(tb.CheckpointError, match="no checkpoint file at"):
        tb.load_results(tmp_path / "run.db")
    with pytest.raises(tb.CheckpointError, match="no checkpoint file at"):
        search(tmp_path)
    with pytest.raises(tb.CheckpointError, match="its folder exists"):
        search(tmp_path / "absent" / "run.db")
    assert os.listdir(tmp_path) == []


def test_any_name_works_and_so_does_an_empty_file(tmp_path, good):
    path = tmp_path / "a b?mode=ro#%41é.db"
    path.touch()
    search(str(path))
    assert_same(tb.load_results(path), good[0], predictions=False)


def test_loaded_results_select_and_draw_and_say_what_they_lack(good, path):
    path.write_bytes(good[1])
    results = tb.load_results(path)
    assert results.select_by_pct_loss("tree_depth").equals(good[0].select_by_pct_loss("tree_depth"))
    assert len(results.filter_parameters("tree_depth > 1").show_best()) == 1
    assert repr(results) == repr(good[0])
    results.autoplot().draw()
    for verb in ("collect_predictions", "fit_best", "augment", "conf_mat_resampled"):
        with pytest.raises(tb.SpecError, match="scores only"):
            getattr(results, verb)()
    with pytest.raises(tb.SpecError, match="no search 'forest'"):
        tb.load_results(path, search="forest")
    assert path.read_bytes() == good[1]


fuzzing = settings(max_examples=120, suppress_health_check=list(HealthCheck))


@fuzzing
@given(st.data())
@pytest.mark.filterwarnings("ignore:The checkpoint .* cannot be used")
def test_damaged_bytes_give_an_error_or_the_right_scores(good, tmp_path_factory, data):
    path, damaged = tmp_path_factory.mktemp("fuzz") / "run.db", bytearray(good[1])
    in_use = np.flatnonzero(damaged).tolist()
    for at in data.draw(st.lists(st.sampled_from(in_use), min_size=1, max_size=3)):
        damaged[at] = data.draw(st.integers(0, 255))
    path.write_bytes(damaged)
    with suppress(tb.CheckpointError):
        assert_same(tb.load_results(path), good[0], predictions=False)
        assert_same(search(path), good[0])


JSON = st.recursive(
    st.none() | st.integers(-3, 10**30) | st.floats() | st.sampled_from(["", "O", "mean", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("id"), inner),
    max_leaves=4,
)


def altered(value, data):
    if not (isinstance(value, dict | list) and value) or data.draw(st.integers(0, 5)) == 5:
        return data.draw(JSON)
    key = data.draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value)))))
    value[key] = altered(value[key], data)
    return value


@fuzzing
@given(st.sampled_from(["searches", "candidates", "scores", "fits"]), st.data())
@pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
def test_forged_rows_give_only_our_own_errors(good, tmp_path_factory, table, data):
    path = tmp_path_factory.mktemp("fuzz") / "run.db"
    path.write_bytes(good[1])
    rowid, *row, _ = run_sql(path, f"SELECT rowid, * FROM {table}")[0]
    raw = row.pop() if table == "fits" else b""
    row[-1] = json.dumps(altered(json.loads(row[-1]), data))
    checksum = zlib.crc32("".join(f"{value}\n" for value in row).encode() + raw)
    sql = f"UPDATE {table} SET body = ?, checksum = ? WHERE rowid = ?"
    run_sql(path, sql, row[-1], checksum, rowid)
    with suppress(tb.TidyboostError):
        read_all(search(path) if table == "fits" else tb.load_results(path))


def test_a_full_disk_spoils_nothing_and_leaves_the_finished_scores(good, path, fits):
    resource = pytest.importorskip("resource")
    path.write_bytes(good[1])
    limits, depths = resource.getrlimit(resource.RLIMIT_FSIZE), range(1, 30)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(good[1]) + 8192, limits[1]))
    try:
        with pytest.raises(tb.CheckpointError, match=r"free space.*last_results"):
            search(path, depths)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    finished, fitted = tb.last_results().collect_metrics(summarize=False), fits.take()
    assert len(finished) >= 3 * fitted > 0
    assert_same(tb.load_results(path, search=1), good[0], predictions=False)
    ((stored,),) = run_sql(path, "SELECT count(*) FROM fits")
    results = search(path, depths)
    assert fits.take() == 2 * 29 - stored < 2 * 29 - 4
    assert_same(results, search(None, depths))


@pytest.mark.skipif(not hasattr(os, "geteuid"), reason="needs Unix permissions")
def test_a_read_only_folder_is_refused_before_any_fit_and_can_be_read(good, path, fits):
    path.write_bytes(good[1])
    user, folders = os.geteuid(), {path.parent: 0o555}
    if user == 0:  # root may write anywhere, so act as a user who can reach the folder
        folders |= {up: 0o711 for up in path.parents[1:] if not up.stat().st_mode & 0o001}
    modes = {folder: folder.stat().st_mode for folder in folders}
    try:
        for folder, mode in folders.items():
            folder.chmod(mode)
        os.seteuid(user or 65534)
        for target in (path, path.with_name("new.db")):
            with pytest.raises(tb.CheckpointError, match="can be written to"):
                search(target)
        loaded = tb.load_results(path)
    finally:
        os.seteuid(user)
        for folder, mode in modes.items():
            folder.chmod(mode)
    assert_same(loaded, good[0], predictions=False)
    assert path.read_bytes() == good[1]
    assert fits.take() == 0
