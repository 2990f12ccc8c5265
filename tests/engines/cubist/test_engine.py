import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import from_r, read

CREDIT = read("credit_data")[:1200]
CREDIT["Time"] = pd.cut(CREDIT["Time"], [0, 24, 36, 48, 72], labels=["1", "2", "3", "4"])
TABLES = {"concrete": read("concrete"), "credit_data": CREDIT}


def simulated(rows=200):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(-2, 2, rows), "kind": rng.choice(list("abc"), rows)})
    y = np.where(data["kind"] == "b", 10 - 3 * data["x"], np.abs(data["x"]))
    return data.assign(y=y + rng.normal(0, 0.05, rows))


DATA = simulated()


def predicted(spec, data=DATA):
    return spec.fit("y ~ .", data).predict(data)[".pred"].to_numpy()


@pytest.mark.parametrize("case", from_r("cubist"), ids=lambda case: "{table}-{args}".format(**case))
def test_predictions_and_importance_equal_r(case):
    data = TABLES[case["table"]]
    held = np.arange(1, len(data) + 1) % 4 == 0
    x, y = data.drop(columns=case["outcome"]), data[case["outcome"]]
    weights = 1 + np.arange(1, (~held).sum() + 1) % 3 if case["weighted"] else None
    spec = tb.cubist_rules().set_args(**case["args"])
    model = spec.fit_xy(x[~held], y[~held], case_weights=weights)
    found = model.predict(x[held])[".pred"].to_numpy()
    assert found[:5] == pytest.approx(case["first"], rel=1e-6)
    assert np.mean(found * np.arange(1, len(found) + 1)) == pytest.approx(case["digest"], rel=1e-6)
    # R rounds each percentage, and loses the last line of the library's table.
    importance = model.vi().set_index("Variable")["Importance"]
    usage = pd.Series(case["usage"])[importance.index]
    assert importance[usage > 0].tolist() == pytest.approx(usage[usage > 0].tolist(), abs=1)
    assert (importance[usage == 0] > 1).sum() <= 1


def test_names_and_levels_that_mean_something_to_the_library_change_nothing():
    odd = DATA.assign(kind=DATA["kind"].map({"a": "*** Error: a|b,\n", "b": "?", "c": "N/A"}))
    odd = odd.rename(columns={"x": "case weight", "kind": "sample"}).assign(same=1.0, one="k")
    spec = tb.cubist_rules(committees=2, neighbors=3)
    assert predicted(spec, odd) == pytest.approx(predicted(spec))


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (0, 1e-9), (1e10, 1)])
def test_the_tidy_rules_give_the_predictions_in_any_units(shift, scale):
    data = DATA.assign(x=DATA["x"] * scale + shift, y=DATA["y"] * scale + shift)
    model, by_rule = tb.cubist_rules().fit("y ~ .", data), []
    for rule, terms in model.tidy().groupby("rule"):
        rows = data.assign(**{"(Intercept)": 1.0})
        values = rows[terms["term"]] @ terms["estimate"].to_numpy()
        by_rule.append(values[data.eval(rule)])
    found = model.predict(data)[".pred"]
    assert ((pd.concat(by_rule, axis=1).mean(axis=1) - found).abs() / scale).median() < 1e-4
    assert ((found - data["y"]).abs() / scale).mean() < 0.1


def test_fits_on_threads_equal_fits_in_turn():
    specs = [tb.cubist_rules(committees=k, neighbors=k) for k in range(1, 7)]
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal(list(pool.map(predicted, specs)), list(map(predicted, specs)))


def test_only_a_model_with_neighbors_holds_the_rows(tmp_path):
    assert tb.cubist_rules().fit("y ~ .", DATA).extract_fit_engine().rows is None
    model = tb.cubist_rules(neighbors=2).fit("y ~ .", DATA)
    model.save(tmp_path / "model.zip")
    assert tb.load(tmp_path / "model.zip").predict(DATA).equals(model.predict(DATA))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('entries="1"', 'entries="2"'),
        ('insts="0"', 'insts="1"'),
        ('rules="', 'rules="9'),
        ('conds="', 'conds="-'),
        ('type="2" att="x0"', 'type="2" att="c1"'),
        ('att="x0" coeff', 'att="x7" coeff'),
        ("cover=", "a" * 50 + "="),
    ],
)
def test_a_damaged_model_never_reaches_the_library(old, new):
    state = tb.cubist_rules().fit("y ~ .", DATA).extract_fit_engine()
    with pytest.raises(ValueError, match="a Cubist model"):
        replace(state, model=state.model.replace(old, new, 1)).after_loading()


@pytest.mark.parametrize(
    "args", [{"neighbors": 10}, {"committees": 101}, {"max_rules": 0}, {"extrapolation": -1}]
)
def test_a_value_that_the_library_cannot_take_is_refused(args):
    with pytest.raises(tb.SpecError, match=f"`{next(iter(args))}` must"):
        tb.cubist_rules().set_args(**args).fit("y ~ .", DATA)


def test_the_package_loads_only_on_use_and_its_absence_gives_the_install_command():
    script = (
        "import sys; sys.modules['cubist'] = None; import tidyboost as tb; "
        "tb.cubist_rules().set_engine('Cubist')"
    )
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "MissingExtraError" in errors
    assert "pip install cubist" in errors
