"""An ensemble hands its offset on, averages quantiles, and refuses what it cannot combine."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb

rng = np.random.default_rng(0)
DATA = pd.DataFrame({"x": rng.normal(size=80), "e": rng.uniform(0.1, 3, 80)})
DATA["y"] = rng.poisson(DATA["e"] * np.exp(1 + DATA["x"] / 2))
FORMULA = "y ~ x + offset(log(e))"
LEVELS = [0.1, 0.9]
QUANTILES = tb.linear_reg().set_engine("quantreg").set_mode("quantile regression", LEVELS)


def predicted(model, data=DATA):
    return model.predict(data).to_numpy()


def test_a_vote_gives_its_offset_to_each_member_even_once_extracted():
    members = {"counts": tb.poisson_reg(), "line": tb.linear_reg()}
    model = tb.voting(members).fit(FORMULA, DATA)
    alone = {name: predicted(spec.fit(FORMULA, DATA)) for name, spec in members.items()}
    assert predicted(model) == pytest.approx(sum(alone.values()) / 2)
    assert predicted(model.extract_members()["counts"]) == pytest.approx(alone["counts"])


def test_a_bag_is_the_same_whether_it_or_its_member_has_the_offset():
    member = tb.workflow(FORMULA, tb.poisson_reg())
    inner = tb.bagging(member, times=3).fit("y ~ x + e", DATA)
    outer = tb.bagging(tb.poisson_reg(), times=3).fit(FORMULA, DATA)
    assert predicted(inner) == pytest.approx(predicted(outer))
    assert predicted(outer, DATA.assign(e=2 * DATA["e"])) == pytest.approx(2 * predicted(outer))
    with pytest.raises(tb.SpecError, match="so has the ensemble"):
        tb.bagging(member).fit(FORMULA, DATA)


def test_a_stack_counts_the_offset_once():
    model = tb.stacking({"counts": tb.poisson_reg()}, meta=tb.linear_reg(), v=2).fit(FORMULA, DATA)
    intercept, slope = model.tidy()["estimate"]
    member = predicted(tb.poisson_reg().fit(FORMULA, DATA))
    assert predicted(model) == pytest.approx(intercept + slope * member)


def test_bags_and_votes_average_quantiles(tmp_path):
    bag = tb.bagging(QUANTILES, times=2)
    vote = tb.voting({"bag": bag, "line": QUANTILES})
    for model in bag.fit("y ~ x", DATA), vote.fit("y ~ x", DATA):
        mean = np.mean([predicted(each) for each in model.extract_members().values()], axis=0)
        model.save(tmp_path / "model.tb")
        assert list(model.predict(DATA)) == [".pred_0.1", ".pred_0.9"]
        assert predicted(tb.load(tmp_path / "model.tb")) == pytest.approx(mean)
    assert bag.fit("y ~ x", DATA).oob_metrics()[".metric"].tolist() == ["pinball_loss"]


def test_what_cannot_be_combined_is_refused():
    with pytest.raises(tb.SpecError, match="same `quantile_levels`"):
        tb.voting({"a": QUANTILES, "b": QUANTILES.set_mode("quantile regression", [0.5])})
    with pytest.raises(tb.SpecError, match="does not do quantile regression"):
        tb.stacking({"a": QUANTILES})
    with pytest.raises(tb.SpecError, match="does not do censored regression"):
        tb.bagging(tb.survival_reg())
    with pytest.raises(tb.SpecError, match="does not do censored regression"):
        tb.bagging(tb.boost_tree()).set_mode("censored regression")
    results = QUANTILES.fit_resamples("y ~ x", tb.vfold_cv(DATA, v=2))
    with pytest.raises(tb.SpecError, match="does quantile regression"):
        tb.stacks().add_candidates(results)
