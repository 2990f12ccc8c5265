import numpy as np
import pandas as pd

import tidyboost as tb
from tidyboost.data.outcome import Outcome
from tidyboost.scoring.confusion import resampled_confusion


def test_the_table_has_predictions_in_rows_and_every_class_on_both_sides():
    frame = pd.DataFrame({"y": ["b", "b", "a", None], "p": ["c", "b", "b", "a"], "w": [2, 1, 4, 9]})
    matrix = tb.conf_mat(frame, "y", "p", case_weights="w", dnn=["Said", "Was"])
    assert repr(matrix).split("\n") == [
        "Was   a  b  c",
        "Said         ",
        "a     0  0  0",
        "b     4  1  0",
        "c     0  2  0",
    ]


def test_resampled_matrices_are_averaged_cell_by_cell():
    folds = [
        (np.array([0, 0, 1]), np.array([0, 1, -1]), None),
        (np.array([0, 1]), np.array([1, 1]), np.array([2.0, 5.0])),
    ]
    outcome = Outcome.from_fields("y", ("no", "yes"))
    assert resampled_confusion(folds, outcome, tidy=True).to_dict("list") == {
        "Prediction": ["no", "no", "yes", "yes"],
        "Truth": ["no", "yes", "no", "yes"],
        "Freq": [0.5, 0, 1.5, 2.5],
    }
    assert resampled_confusion(folds, outcome, tidy=False).table.loc["yes", "no"] == 1.5
