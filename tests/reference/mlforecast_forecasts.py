"""Record mlforecast's forecasts of txhousing. It needs pandas 2, so run it in its own environment.

pip install mlforecast xgboost lightgbm scikit-learn
python tests/reference/mlforecast_forecasts.py
"""

import json
from pathlib import Path

import mlforecast
import pandas as pd
from mlforecast.lag_transforms import RollingMax, RollingMean, RollingStd
from sklearn.linear_model import LinearRegression
from xgboost import XGBRegressor

HERE = Path(__file__).parent
houses = pd.read_csv(HERE.parents[1] / "tidyboost/datasets/txhousing.csv.gz", parse_dates=["month"])
whole = houses.groupby("city")["month"].transform("size") == houses["month"].nunique()
# Austin ends early, so that its forecast starts before the others'.
houses = houses[whole & ((houses["city"] != "Austin") | (houses["month"] < "2015-05"))]
houses = houses.rename(columns={"city": "unique_id", "month": "ds", "sales": "y"})


def forecasts(model, dropna):
    forecaster = mlforecast.MLForecast(
        {"pred": model},
        freq="MS",
        lags=[1, 2, 12],
        lag_transforms={1: [RollingMean(3), RollingMean(12), RollingStd(6)], 2: [RollingMax(4)]},
        date_features=["month"],
    )
    found = forecaster.fit(houses, dropna=dropna).predict(14)
    return {
        "city": [*found["unique_id"]],
        "month": [*found["ds"].astype(str)],
        "pred": [*found["pred"]],
    }


# The default method bins its columns differently from one version of xgboost to another.
trees = XGBRegressor(n_estimators=20, max_depth=4, learning_rate=0.3, tree_method="exact", n_jobs=1)
recorded = {
    "version": mlforecast.__version__,
    "xgboost": forecasts(trees, dropna=False),
    "lm": forecasts(LinearRegression(), dropna=True),
}
(HERE / "mlforecast_forecasts.json").write_text(json.dumps(recorded) + "\n")
