"""Predict means in the original units, by smearing."""

import numpy as np
import pandas as pd

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, under


@benchmark
def smearing():
    """Smear a million predictions of a square root. numpy averages over each of 400 residuals."""
    rng = np.random.default_rng(0)
    train, new = (pd.DataFrame({"x": rng.random(rows)}) for rows in (2000, 1_000_000))
    train["y"] = (5 + train["x"] + rng.normal(size=len(train)) / 2) ** 2
    wf = tb.workflow("sqrt(y) ~ x", tb.linear_reg())
    model = wf.add_tailor(tb.tailor().adjust_outcome_scale(smear=True)).fit(train, ordered=True)
    plain, held_out = wf.fit(train[:1600]), train[1600:]
    residuals = np.sqrt(held_out["y"]) - plain.predict(held_out)[".pred"]

    def ours():
        return model.predict(new)[".pred"].mean()

    def every_residual():
        roots = plain.predict(new)[".pred"].to_numpy()
        return (sum((roots + residual) ** 2 for residual in residuals) / len(residuals)).mean()

    yield Comparison({"tidyboost": ours, "numpy": every_residual}, [under(1)], tolerance=1e-8)
