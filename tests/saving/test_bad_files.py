"""A damaged, foreign or tampered file is refused, and a failed save spoils nothing."""

import io
import json
import os
import pickle
import resource
import stat
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pytest

import tidyboost as tb
from tests.saving import fixtures
from tests.saving.tampering import edited, members_of, rewrite
from tidyboost.grower.nodes import NODE
from tidyboost.saving import archive, registry
from tidyboost.saving.archive import DESCRIPTION
from tidyboost.saving.migrations import version

FILES = fixtures.FOLDER / str(version())
ROWS = fixtures.new_rows(FILES)
LINE = FILES / "linear_reg-lm-y.zip"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.zip"


def refuses(path, message, **options):
    with pytest.raises(tb.SavedFileError, match=message):
        tb.load(path, **options)


def test_damage_is_refused_unless_it_changes_nothing(path):
    data, expected = LINE.read_bytes(), fixtures.outputs(tb.load(LINE), ROWS)
    for at in range(0, len(data), 7):
        path.write_bytes(data[:at])
        refuses(path, "damaged|not a file that")
        path.write_bytes(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        with suppress(tb.SavedFileError):
            assert fixtures.outputs(tb.load(path), ROWS) == expected


class Trap:
    def __init__(self, folder):
        self.folder = str(folder)

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_a_foreign_file_is_named_as_such_and_never_run(path):
    sprung = path.parent / "sprung"
    path.write_bytes(pickle.dumps(Trap(sprung)))
    refuses(path, "not a file that tidyboost's save")
    refuses(rewrite(path, {"model.pkl": pickle.dumps(Trap(sprung))}), "not a file that")
    refuses(rewrite(path, {DESCRIPTION: b"[]"}), "not a file that")
    refuses(path.parent, "no file")
    refuses(path.parent / "absent.zip", "no file")
    assert not sprung.exists()


def test_a_later_format_asks_for_an_upgrade(path):
    header = {"format": "tidyboost", "version": version() + 1}
    refuses(rewrite(path, {DESCRIPTION: json.dumps(header)}), "later tidyboost.*Upgrade")


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("regression", lambda n: n.update(type="os:system"), "'os:system' is missing"),
        ("regression", lambda n: n["fields"].update(__class__=1), "wrong fields"),
        ("regression", lambda n: n["fields"].update(link=1), "`link` of a regression"),
        ("regression", lambda n: n["fields"].update(kept=n["fields"]["root"]), "damaged"),
        ("array", lambda n: n["value"].__setitem__(0, "|O"), "not of numbers"),
        ("array", lambda n: n["value"].__setitem__(1, [10**12]), "larger than its data"),
        ("array", lambda n: n["value"].__setitem__(1, [10**12, 0]), "larger than its data"),
        ("expression", lambda n: n["fields"].update(text="exec('1')"), "not available"),
        ("feed", lambda n: n["fields"].update(present=[7]), "disagree"),
        ("fitted_model", lambda n: n.update(n["fields"]["outcome"]), "only a part"),
    ],
)
def test_only_registered_classes_with_their_declared_fields_are_built(kind, change, message, path):
    refuses(rewrite(path, edited(members_of(LINE), kind, change)), message)


@pytest.mark.parametrize(
    ("file", "kind", "change"),
    [
        ("kknn-levels", "neighbors", lambda n: n["x"]["value"].__setitem__(1, [2**19, 0])),
        ("kknn-levels", "neighbors", lambda n: n.update(classes=2**30)),
        ("forecast", "learned_step", lambda n: n.update(gives=n["gives"] * 2)),
        ("step_interact", "step_interact", lambda n: n["args"]["value"].pop(0)),
    ],
)
def test_parts_that_disagree_are_refused_on_loading(file, kind, change, path):
    members = edited(members_of(FILES / f"{file}.zip"), kind, lambda node: change(node["fields"]))
    refuses(rewrite(path, members), "damaged")


@pytest.mark.parametrize(
    ("file", "kind", "field"),
    [("tailor-steps", "calibration_steps", "y"), ("stacks-greedy", "weighted_mean", "weights")],
)
def test_an_emptied_array_gives_our_own_error(file, kind, field, path):
    def empty(node):
        node["fields"][field]["value"][1] = [0]

    model = tb.load(rewrite(path, edited(members_of(FILES / f"{file}.zip"), kind, empty)))
    with pytest.raises(tb.FitError, match=r"The (tailor|blend) failed"):
        model.predict(ROWS)


def test_a_selector_that_lacks_its_terms_is_refused(path):
    tb.recipe("y ~ a", fixtures.TRAIN).step_center("a").prep().save(path)
    members = edited(members_of(path), "selector", lambda node: node["fields"].update(terms=[]))
    refuses(rewrite(path, members), "damaged")


@pytest.mark.parametrize(("field", "value"), [("left", 10**6), ("left", -1), ("column", 99)])
def test_a_trees_indices_are_checked_before_a_kernel_follows_them(field, value, path):
    members = members_of(FILES / "rand_forest-ranger-y.zip")
    data = bytearray(members["arrays.bin"])

    def change(node):
        np.frombuffer(data, NODE, 1, node["fields"]["nodes"]["value"][-1])[field] = value

    edited(members, "trees", change)
    refuses(rewrite(path, {**members, "arrays.bin": bytes(data)}), "not trees")


def test_an_imputers_tree_with_a_loop_is_refused(path):
    members = members_of(FILES / "step_impute_bag.zip")
    looped = {**members, "arrays.bin": bytes(len(members["arrays.bin"]))}
    refuses(rewrite(path, looped), "have a loop")


def test_a_booster_with_more_classes_than_the_outcome_gives_no_stray_codes(path):
    two, three = (members_of(FILES / f"boost_tree-xgboost-{y}.zip") for y in ("high", "pet"))
    members = edited(two, "xgboost_trees", lambda node: node["fields"].update(event=None))
    model = tb.load(rewrite(path, {**members, "1.xgboost.ubj": three["1.xgboost.ubj"]}))
    with pytest.raises(tb.FitError, match=r"malformed.*\(8, 3\)"):
        model.predict(ROWS)


def test_what_unpacks_past_the_limit_is_refused_unread(path, monkeypatch):
    monkeypatch.setattr(archive, "_unpacked", pytest.fail)
    refuses(LINE, r"would unpack to .* max_bytes=\d+", max_bytes=1000)
    with zipfile.ZipFile(rewrite(path, members_of(LINE)), "a") as bomb:
        bomb.writestr("bomb", b"")
        bomb.getinfo("bomb").file_size = 2**30
    refuses(path, "limit is 1,073,741,824")
    refuses(rewrite(path, {DESCRIPTION: b"[" * (2**25 + 1)}), "would unpack")
    refuses(rewrite(path, {f"{n:60000}": b"" for n in range(80)}), "too many members")


def test_a_member_is_read_no_further_than_the_size_that_it_declares(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as liar:
        liar.writestr(DESCRIPTION, bytes(2**22))
        liar.getinfo(DESCRIPTION).file_size = 10
    refuses(path, "CRC")
    refuses(rewrite(path, members_of(LINE), zipfile.ZIP_BZIP2), "unknown method")


def test_a_zip_within_the_zip_cannot_pass_the_limit(path):
    members = members_of(FILES / "from_sklearn.zip")
    inner = rewrite(io.BytesIO(), members_of(io.BytesIO(members["1.skops"])), zipfile.ZIP_DEFLATED)
    refuses(rewrite(path, {**members, "1.skops": inner.getvalue()}), "more than its size")


def test_deep_nesting_is_damage(path):
    refuses(rewrite(path, {DESCRIPTION: b"[" * 10**5}), "damaged")


FUZZ = """
import sys, warnings, contextlib, numpy as np, tidyboost as tb
from tests.saving.tampering import members_of, mutated, rewrite
from tests.saving.test_bad_files import FILES, ROWS, fixtures
warnings.simplefilter("ignore")
for pattern, times in (("*", 5), ("*boost-*", 40), ("*lightgbm*", 40)):
    for number, file in enumerate(sorted(FILES.glob(f"{pattern}.zip"))):
        members = members_of(file)
        for seed in range(times):
            print(file.name, seed, flush=True)
            rewrite(sys.argv[1], mutated(members, np.random.default_rng([number, seed])))
            with contextlib.suppress(tb.TidyboostError):
                fixtures.outputs(tb.load(sys.argv[1], trusted=[]), ROWS)
"""


def test_random_tampering_gives_only_tidyboosts_errors(path):
    command, root = [sys.executable, "-c", FUZZ, path], fixtures.FOLDER.parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, (done.stdout.splitlines()[-1:], done.stderr[-2000:])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "skops.io", None)
    monkeypatch.delitem(sys.modules, "tidyboost.engines.scikit.serialization", raising=False)
    registry._imported.cache_clear()
    with pytest.raises(tb.MissingExtraError, match="pip install skops"):
        tb.load(FILES / "from_sklearn.zip")


def test_a_full_disk_spoils_no_earlier_file(path):
    model, limits = tb.load(LINE), resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_bytes(b"earlier")
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        with pytest.raises(tb.SavedFileError, match="earlier file there is unchanged"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {each.name: each.read_bytes() for each in path.parent.iterdir()} == {
        "model.zip": b"earlier"
    }


def test_an_interrupted_save_leaves_the_earlier_file_alone(path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    path.write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tb.load(LINE).save(path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"earlier"]


def test_a_path_that_cannot_be_written_is_refused(path):
    os.mkfifo(pipe := path.parent / "pipe")
    for target in (path.parent, pipe, path.parent / "absent" / "model.zip"):
        with pytest.raises(tb.SavedFileError, match="Choose a"):
            tb.load(LINE).save(target)
    refuses(pipe, "no file")


@pytest.mark.skipif(os.geteuid() == 0, reason="root writes anywhere")
def test_a_read_only_folder_spoils_no_earlier_file(path):
    path.write_bytes(b"earlier")
    path.parent.chmod(0o500)
    with pytest.raises(tb.SavedFileError, match="Permission denied"):
        tb.load(LINE).save(path)
    assert path.read_bytes() == b"earlier"


def test_saving_again_keeps_a_files_permissions_and_links(path):
    path.touch(0o600)
    (link := path.parent / "latest.zip").symlink_to(path)
    tb.load(LINE).save(link)
    assert link.is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert repr(tb.load(path)) == repr(tb.load(LINE))
