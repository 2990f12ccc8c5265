"""Both engines give the numbers of R's survival package, with ties, weights and offsets."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import from_r

R = from_r("survival_engines")
DATA = pd.DataFrame(R["data"])
CASES = [(tb.proportional_hazards, case) for case in R["cox"]]
CASES += [(tb.survival_reg, case) for case in R["parametric"]]
IDS = [f"{case['args']}-{case['right']}-{case['weights']}" for _, case in CASES]


def close(values):
    return pytest.approx(np.array(values, float), rel=2e-6, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize(("model", "case"), CASES, ids=IDS)
def test_a_fit_has_rs_coefficients_summary_and_predictions(model, case):
    weights = tb.importance_weights(case["weights"]) if case["weights"] else None
    spec = model().set_args(**case["args"])
    fit = spec.fit(f"Surv(time, event) ~ {case['right']}", DATA, case_weights=weights)

    tidy, expected = fit.tidy(conf_int="conf.low" in case["tidy"]), pd.DataFrame(case["tidy"])
    assert list(tidy) == list(expected)
    expected.loc[expected["estimate"].isna(), "std.error"] = np.nan  # R gives 0
    assert tidy.iloc[:, 1:].to_numpy() == close(expected.iloc[:, 1:])

    glance = fit.glance().iloc[0].drop("nobs")
    if "robust.se" in tidy:  # R's is then the robust test
        glance = glance.drop(["statistic.wald", "p.value.wald"])
    if model is tb.survival_reg and "twice" in case["right"]:  # R counts the collinear column
        glance = glance[["statistic", "logLik"]]
    # R rounds the Wald statistic.
    assert glance.to_dict() == {
        name: pytest.approx(case["glance"][name], rel=1e-2 if "wald" in name else 2e-6)
        for name in glance.index
    }

    new = DATA.head().drop(columns=["time", "event"])
    for kind in ("time", "linear_pred"):
        assert fit.predict(new, kind)[f".pred_{kind}"].to_numpy() == close(case[kind])
    survival = fit.predict(new, "survival", eval_time=R["eval_time"])[".pred_survival"]
    assert survival.to_numpy() == close(case["survival"])
