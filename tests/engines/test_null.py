"""`null_model` predicts the outcome's average, whatever the predictors."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb

TABLE = pd.DataFrame(
    {
        "x": [1.0, np.nan, 3.0, 4.0],
        "y": [1.0, 2.0, 3.0, 10.0],
        "pet": ["cat", "dog", "dog", "emu"],
        "w": [5, 1, 1, 1],
    }
)


@pytest.mark.parametrize("predictors", ["1", "x + pet"])
def test_it_predicts_the_mean_for_every_row(predictors):
    model = tb.null_model("regression").fit(f"y ~ {predictors}", TABLE)
    assert model.predict(TABLE)[".pred"].tolist() == [4, 4, 4, 4]
    assert model.tidy().to_dict("list") == {"value": [4]}


def test_it_predicts_the_shares_of_the_classes_after_saving(tmp_path):
    tb.null_model("classification").fit("pet ~ x", TABLE).save(tmp_path / "null.zip")
    model = tb.load(tmp_path / "null.zip")
    assert model.predict(TABLE, type="prob").to_numpy().tolist() == [[0.25, 0.5, 0.25]] * 4
    assert set(model.predict(TABLE)[".pred_class"]) == set(model.tidy()["value"]) == {"dog"}
    assert model.vi()["Importance"].tolist() == [0]


@pytest.mark.parametrize(("outcome", "mode"), [("y", "regression"), ("pet", "classification")])
def test_frequency_weights_equal_copies(outcome, mode):
    spec, formula = tb.null_model(mode), f"{outcome} ~ x"
    weighted = spec.fit(formula, TABLE, case_weights=tb.frequency_weights("w"))
    copied = spec.fit(formula, TABLE.loc[TABLE.index.repeat(TABLE["w"])])
    pd.testing.assert_frame_equal(weighted.augment(TABLE), copied.augment(TABLE))
