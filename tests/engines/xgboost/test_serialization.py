"""A model from another version of xgboost predicts what it did, or names the version it needs."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.engines.xgboost.objectives import VERSION

FOLDER = Path(__file__).parents[1] / "xgboost_files"
RECORDED = json.loads((FOLDER / "predictions.json").read_text())
NEEDED = {"dropout-3.3.0.ubj": (3, 3), "dropout-3.5.0.ubj": (3, 4), "poisson-3.5.0.ubj": (3, 5)}
ROWS = pd.DataFrame({"x": np.arange(20.0), "y": np.arange(20.0)})


@pytest.fixture
def saved_with(tmp_path):
    """A function from a booster's bytes to the path of a saved model that holds them."""
    ours, path = tmp_path / "ours.zip", tmp_path / "model.zip"
    tb.boost_tree("regression", trees=3).fit("y ~ x", ROWS).save(ours)

    def save(booster):
        with ZipFile(ours) as source, ZipFile(path, "w") as copy:
            for name in source.namelist():
                copy.writestr(name, booster if name.endswith(".ubj") else source.read(name))
        return path

    return save


@pytest.mark.filterwarnings("ignore:(?s).*(dart|older version)")
@pytest.mark.parametrize("name", RECORDED)
def test_a_file_predicts_what_it_did_or_names_the_version_that_it_needs(name, saved_with):
    path, needed = saved_with((FOLDER / name).read_bytes()), NEEDED.get(name, (3, 2))
    if needed > VERSION:
        with pytest.raises(tb.SavedFileError, match="needs xgboost {}.{} or".format(*needed)):
            tb.load(path)
    else:
        np.testing.assert_allclose(tb.load(path).predict(ROWS)[".pred"], RECORDED[name], rtol=1e-6)


def test_a_later_version_whose_format_is_not_known_is_refused(saved_with):
    booster, version = (FOLDER / "plain-3.5.0.ubj").read_bytes(), b"i\x03i\x05i\x00"
    assert booster.count(version) == 1
    with pytest.raises(tb.SavedFileError, match=r"needs xgboost 99\.1 or"):
        tb.load(saved_with(booster.replace(version, b"i\x63i\x01i\x00")))
