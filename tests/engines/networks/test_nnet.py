"""The nnet engine of `mlp` minimizes the loss of R's nnet, and `bag_mlp` averages such networks."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.samples import garden
from tests.tables import from_r, read

PENGUINS = read("penguins").dropna(ignore_index=True).assign(w=lambda t: 1 + (t.index + 1) % 3)


@pytest.mark.parametrize("outcome", ["body_mass_g", "sex", "species"])
def test_some_start_converges_to_the_lowest_minimum_that_r_finds(outcome):
    mode = "regression" if outcome == "body_mass_g" else "classification"
    spec = tb.mlp(mode, hidden_units=2, penalty=8, epochs=2000)
    formula = f"{outcome} ~ bill_length_mm + bill_depth_mm + island"
    expected, new = np.array(from_r("networks")[outcome]), PENGUINS.iloc[::30]

    def predicted(seed):
        model = spec.fit(formula, PENGUINS, case_weights=tb.importance_weights("w"), seed=seed)
        if mode == "classification":
            return model.predict(new, type="prob").to_numpy()[:, -expected.shape[1] :]
        copies = PENGUINS[outcome].repeat(PENGUINS["w"])
        return (model.predict(new).to_numpy() - copies.mean()) / copies.std(ddof=0)

    assert any(np.abs(predicted(seed) - expected).max() < 2e-3 for seed in range(8))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"dropout": 0.1}, "no setting for 'dropout'"),
        ({"activation": "relu"}, "no setting for 'activation'"),
        ({"learn_rate": 0.1}, "no setting for 'learn_rate'"),
        ({"stop_iter": 3}, "no setting for 'stop_iter'"),
        ({"hidden_units": [3, 2]}, "one hidden layer"),
        ({"hidden_units": []}, "`hidden_units` must be"),
    ],
)
def test_what_it_cannot_honour_is_refused(args, message):
    with pytest.raises(tb.SpecError, match=message):
        tb.mlp("regression", **args).fit("y ~ .", garden())


def test_a_bag_is_the_mean_of_networks_with_its_arguments():
    table, spec = garden(), tb.bag_mlp("regression", hidden_units=2, epochs=7)
    bag = spec.set_engine("nnet", times=3).fit("y ~ a + b", table)
    members = list(bag.extract_members().values())
    assert [each.glance().iloc[0].to_dict() for each in members] == [
        {"parameters": 9, "epochs": 7}
    ] * 3
    mean = np.mean([each.predict(table)[".pred"] for each in members], axis=0)
    np.testing.assert_allclose(bag.predict(table)[".pred"], mean)


def test_it_fits_predictors_of_which_none_is_continuous():
    table = pd.DataFrame({"pet": ["cat", "dog", "emu"] * 5, "y": [1.0, 5.0, 2.0] * 5})
    model = tb.mlp("regression").fit("y ~ pet", table, seed=1)
    np.testing.assert_allclose(model.predict(table)[".pred"], table["y"], atol=0.01)


def test_a_bag_takes_the_engine_arguments_of_its_networks():
    table, bag = pd.DataFrame({"x": range(9), "y": range(9)}), tb.bag_mlp("regression", epochs=2)
    model = bag.set_engine("nnet", times=2, MaxNWts=5000, trace=False).fit("y ~ x", table)
    assert len(model.extract_members()) == 2
    with pytest.raises(tb.SpecError, match="no log"):
        bag.set_engine("nnet", trace=True).fit("y ~ x", table)
