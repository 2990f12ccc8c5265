"""Record MAPIE's intervals. From the root: python -m tests.reference.mapie_intervals"""

import json
from pathlib import Path

import numpy as np
from mapie.regression import CrossConformalRegressor, SplitConformalRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit

from tests.tables import read

LEVELS = [0.8, 0.95]

table = read("concrete")
y = table.pop("compressive_strength").to_numpy()
x, part = table.to_numpy(), np.arange(len(table)) % 5
train, calibration, new = part < 3, part == 3, np.flatnonzero(part == 4)[::20]

split = SplitConformalRegressor(LinearRegression().fit(x[train], y[train]), LEVELS)
split.conformalize(x[calibration], y[calibration])
folds = PredefinedSplit(np.arange(train.sum()) // 155)
cv = CrossConformalRegressor(LinearRegression(), LEVELS, cv=folds)
cv.fit_conformalize(x[train], y[train])

recorded = {}
for name, method in {"split": split, "cv": cv}.items():
    _, bounds = method.predict_interval(x[new])
    recorded[name] = {level: bounds[:, :, at].tolist() for at, level in enumerate(LEVELS)}
Path(__file__).with_suffix(".json").write_text(json.dumps(recorded) + "\n")
