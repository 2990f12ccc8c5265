"""`auto_ml` for five minutes on a million rows: its time, its memory and its test RMSE."""

import resource
import time

import numpy as np
import pandas as pd


def table(rows, rng):
    """Fifty normal predictors, of which thirty matter, and noise with a standard deviation of 1."""
    x = pd.DataFrame({f"x{number}": rng.normal(size=rows) for number in range(50)})
    signal = x.x0 * x.x1 + np.sin(2 * x.x2) + abs(x.x3) * x.x4 + (x.x5 > 0) * x.x6
    signal += sum(0.1 * x[f"x{number}"] for number in range(7, 30))
    x["y"] = signal + rng.normal(size=rows)
    return x


def million():
    import lightgbm

    import tidyboost as tb

    rng = np.random.default_rng(0)
    train, test = table(1_000_000, rng), table(50_000, rng)
    start = time.perf_counter()
    model = tb.auto_ml(time_limit=5).fit("y ~ .", train)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{seconds:.0f} s, and {1024 * peak / train.memory_usage().sum():.2f} times the frame")
    truth, y = test.pop("y"), train.pop("y")
    print(f"auto_ml: {tb.rmse_vec(truth, model.predict(test)['.pred']):.3f}")
    default = lightgbm.LGBMRegressor(verbose=-1).fit(train, y)
    print(f"LightGBM's defaults: {tb.rmse_vec(truth, default.predict(test)):.3f}")
