import numpy as np
import pandas as pd
import pytest
from scipy.stats import gaussian_kde, iqr

import tidyboost as tb
from tests.tables import from_r, read

CREDIT = read("credit_data")[:1200]
CREDIT["Owes"] = CREDIT["Debt"].astype("Float64") > 0
TABLES = {"penguins": read("penguins"), "credit_data": CREDIT}
# Where rounding errors decide R's answer: in a gap between a class's values, and for klaR midway
# between its extremes, which is equally near two points of the grid.
GAPS = {"penguins": [], "credit_data": [59]}
TIES = {("penguins", "klaR", 1): [55, 111, 283]}


@pytest.mark.parametrize(
    "case", from_r("naive_bayes"), ids=lambda case: "{table}-{engine}-{args}".format(**case)
)
def test_probabilities_equal_r(case):
    data = TABLES[case["table"]][case["columns"]]
    held = (np.arange(1, len(data) + 1) % 4 == 0) | data.isna().any(axis=1)
    spec = tb.naive_Bayes(engine=case["engine"]).set_args(**case["args"])
    prob = spec.fit(f"{case['outcome']} ~ .", data[~held]).predict(data[held], type="prob")
    errors = (prob.iloc[:, 0] - case["prob"]).abs().drop(GAPS[case["table"]])
    ties = TIES.get((case["table"], case["engine"], case["args"].get("smoothness")), [])
    assert errors.drop(ties).max(skipna=False) < 1e-7
    assert errors.max() < 1e-3


def test_densities_are_sums_of_kernels_at_the_values_that_are_not_missing():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.gamma(3, size=300), "y": rng.choice(["a", "b"], 300)})
    data.loc[::7, "x"] = np.nan
    new = pd.DataFrame({"x": np.linspace(0.5, 6, 20)})

    def joint(x):
        known = x.dropna()
        width = 0.9 * min(known.std(), iqr(known) / 1.34) * len(known) ** -0.2
        return len(x) * gaussian_kde(known, width / known.std())(new["x"])

    a, b = (joint(x) for _, x in data.groupby("y")["x"])
    prob = tb.naive_Bayes(engine="naivebayes").fit("y ~ x", data).predict(new, type="prob")
    assert prob[".pred_a"].to_numpy() == pytest.approx(a / (a + b), abs=1e-3)


@pytest.mark.parametrize("usekernel", [True, False])
def test_a_value_far_from_all_of_a_class_counts_against_it_in_any_units(usekernel):
    noise = np.random.default_rng(0).normal(size=200)
    y = np.repeat(["a", "b"], 100)
    x = noise + 100 * (y == "b")
    x[0] = 300 if usekernel else x[0]  # which leaves a gap in the density of a
    for unit in (1e-9, 1e9):
        model = tb.naive_Bayes().set_args(usekernel=usekernel).fit_xy(x[:, None] * unit, y)
        assert model.predict(x[100:, None] * unit, type="prob")[".pred_a"].max() < 1e-9


def test_many_columns_do_not_underflow():
    x, y = np.random.default_rng(0).normal(size=(40, 600)) * 1e6, np.repeat(["a", "b"], 20)
    assert (tb.naive_Bayes().fit_xy(x, y).predict(x)[".pred_class"] == y).all()


def test_columns_that_cannot_compare_the_classes_leave_the_prior():
    data = pd.DataFrame({"y": list("aaab"), "same": 7.0, "holed": [1, 2, 3, None], "kind": "k"})
    prob = tb.naive_Bayes().fit("y ~ .", data).predict(data, type="prob")
    assert prob[".pred_a"].tolist() == pytest.approx([0.75] * 4)


def test_normal_densities_refuse_a_constant_and_a_smoothness():
    data = pd.DataFrame({"y": list("aaabbb"), "x": [1, 2, 3, 0.1, 0.1, 0.1]})
    normal = tb.naive_Bayes().set_engine("klaR", usekernel=False)
    with pytest.raises(tb.DataError, match="Class 'b' has no variance in 'x'"):
        normal.fit("y ~ x", data)
    with pytest.raises(tb.SpecError, match="`smoothness` is for kernel densities"):
        normal.set_args(smoothness=2).fit("y ~ x", data)
