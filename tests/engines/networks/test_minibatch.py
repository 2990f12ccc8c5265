"""The sklearn engine of `mlp`: its gradient, its optimizer, its inputs and what a fit keeps."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neural_network import MLPRegressor

import tidyboost as tb
from tests.samples import garden, two_classes
from tidyboost.engines.networks.inputs import Bins
from tidyboost.engines.networks.network import ACTIVATIONS, Embedding, Network
from tidyboost.engines.networks.training import Adam

TABLE = garden(200)


def network(mode="regression", **args):
    return tb.mlp(mode, engine="sklearn", hidden_units=[8, 4], epochs=6).set_args(**args)


def predicted(spec, table=TABLE, **options):
    return spec.fit("y ~ a + b + soil", table, seed=1, **options).predict(table)[".pred"]


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_gradient_is_that_of_finite_differences(activation):
    normal = np.random.default_rng(0).normal
    x, error, columns = normal(size=(9, 3)), normal(size=(2, 9)), np.array([0, 2])
    embedding = Embedding(columns, normal(size=(2, 3, 2)), normal(size=(2, 2, 3)))
    weights = tuple(normal(size=shape) / 2 for shape in [(4, 3 + 4 + 4), (3, 4), (2, 3)])
    biases = tuple(normal(size=len(each)) for each in weights)
    model = Network(weights, biases, activation, Bins.of(x, columns, 2), embedding)

    def forward(flat):
        def dropout(shape):
            return 2.0 * (np.arange(np.prod(shape)).reshape(shape) % 4 > 0)

        return model.viewing(flat).forward(x, training=True, dropout=dropout)

    flat, gradient = model.flat(), np.empty_like(model.flat())
    model.backward(forward(flat), error, model.viewing(gradient))
    steps = 1e-6 * np.eye(len(flat))
    changes = [np.vdot(forward(flat + h).scores - forward(flat - h).scores, error) for h in steps]
    np.testing.assert_allclose(gradient, np.array(changes) / 2e-6, atol=1e-6)


def test_training_steps_equal_those_of_scikit_learn():
    x, y = TABLE[["a", "b"]].to_numpy(), TABLE["y"].to_numpy()
    theirs = MLPRegressor(hidden_layer_sizes=[5], activation="tanh", alpha=0, beta_2=0.95)
    theirs.set_params(learning_rate_init=1e-300, random_state=0).partial_fit(x, y)
    start = Network(tuple(w.T for w in theirs.coefs_), tuple(theirs.intercepts_), "tanh")
    flat, gradient = start.flat(), np.empty_like(start.flat())
    ours, adam = start.viewing(flat), Adam(flat, np.full(len(flat), 0.01), np.zeros(len(flat)))
    for _ in range(8):
        forward = ours.forward(x, training=True)
        ours.backward(forward, (forward.scores - y) / len(y), start.viewing(gradient))
        adam.step(gradient)
    with pytest.warns(UserWarning, match="Maximum iterations"):
        theirs.set_params(learning_rate_init=0.01, max_iter=8).fit(x, y)
    np.testing.assert_allclose(ours.scores(x)[0], theirs.predict(x), atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        {"hidden_units": 8},
        {"penalty": 0},
        {"dropout": 0.2},
        {"activation": "tanh"},
        {"learn_rate": 0.001},
        {"batch_size": 500},
        {"bins": 3},
        {"frequencies": 3.0},
        {"frequency_scale": 2},
    ],
    ids=str,
)
def test_each_argument_changes_the_fit(change):
    base = network(frequencies=2, bins=2)
    assert not np.allclose(predicted(base), predicted(base.set_args(**change)))


@pytest.mark.parametrize("encoding", [{"bins": 24}, {"frequencies": 16}], ids=str)
def test_an_encoding_learns_a_wave_that_a_small_plain_network_cannot(encoding):
    table = garden(600).assign(y=lambda t: np.sin(7 * t["a"]))
    spec = network(hidden_units=8, epochs=25, bins=0)

    def error(spec):
        return np.std(predicted(spec, table) - table["y"])

    assert error(spec.set_args(**encoding)) < 0.6 * error(spec)


@pytest.mark.parametrize("engine", ["nnet", "sklearn"])
def test_units_do_not_change_the_fit(engine):
    spec = tb.mlp("regression", engine=engine, hidden_units=4, epochs=5)
    far = TABLE.assign(a=TABLE["a"] * 1e-30, b=TABLE["b"] + 1e9, y=TABLE["y"] * 1e20)
    np.testing.assert_allclose(predicted(spec, far) / 1e20, predicted(spec), atol=1e-3)


def test_constants_and_outliers_give_finite_predictions():
    spec = network(bins=4, frequencies=2)
    assert set(predicted(spec, TABLE.assign(y=3.0))) == {3}
    model = spec.fit("y ~ a + b", TABLE.assign(b=1))
    new = pd.DataFrame({"a": [1e200, 1e9, 1e9], "b": [1, 1, 50]})
    assert np.ptp(model.predict(new)[".pred"]) < 1e-6


@pytest.mark.parametrize("stopping", [{}, {"stop_iter": 2}, {"validation": 0.2}], ids=str)
def test_a_fitted_model_keeps_and_saves_one_epoch(stopping, tmp_path):
    table, spec = two_classes(), network("classification", bins=3, frequencies=2, **stopping)
    model = spec.fit("y ~ .", table)
    assert list(model.extract_fit_engine().networks) == [model.best_iteration or 6]
    model.save(tmp_path / "model.zip")
    assert tb.load(tmp_path / "model.zip").augment(table).equals(model.augment(table))
    with pytest.raises(tb.SpecError, match="keeps only its final weights"):
        model.multi_predict(table, epochs=[2])


def test_a_grid_of_layers_epochs_and_patience_scores_what_separate_fits_do():
    folds, names = tb.vfold_cv(TABLE, v=2, seed=1), ["hidden_units", "epochs", "stop_iter"]
    grid = {"hidden_units": [3, (4, 2)], "epochs": [2, 9], "stop_iter": [1, 3]}
    spec = network(learn_rate=0.2, **dict.fromkeys(names, tb.tune()))

    def scores(**options):
        control = tb.control_grid(seed=0, n_jobs=1, **options)
        results = spec.tune_grid("y ~ .", folds, grid=grid, metrics=tb.rmse, control=control)
        return results.collect_metrics()

    pd.testing.assert_frame_equal(scores(), scores(extract=bool))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"activation": "reul"}, "relu"),
        ({"dropout": 1}, "`dropout` must be"),
        ({"bins": -1}, "`bins` must be"),
        ({"frequency_scale": 1}, "needs a periodic embedding"),
    ],
)
def test_bad_arguments_are_refused(args, message):
    with pytest.raises(tb.SpecError, match=message):
        network(**args).fit("y ~ .", TABLE)


def test_a_level_that_the_scaling_sample_missed_is_still_learned(monkeypatch):
    monkeypatch.setattr("tidyboost.engines.networks.inputs._MAX_SAMPLE_ROWS", 10)
    shops = np.arange(400) % 40
    table = pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "y": shops % 5.0})
    model = network(hidden_units=32, epochs=20).fit("y ~ shop", table, seed=1)
    np.testing.assert_allclose(model.predict(table)[".pred"], table["y"], atol=0.3)


@pytest.mark.parametrize("engine", ["nnet", "sklearn"])
def test_a_column_that_varies_only_by_rounding_is_ignored(engine):
    table = TABLE.assign(b=np.resize([0.3, 0.1 + 0.2, 0.7 - 0.4], len(TABLE)))
    model = tb.mlp("regression", engine=engine, epochs=3).fit("y ~ a + b", table)
    pd.testing.assert_frame_equal(model.predict(table.assign(b=0.31)), model.predict(table))
