"""`mlp` against scikit-learn's networks, with the same layers, batches and number of epochs."""

import numpy as np
from sklearn.neural_network import MLPRegressor

import tidyboost as tb
from benchmarks.engines import scaled, simulated
from benchmarks.frame import Comparison, benchmark, within


def against_sklearn(case, spec, rows, **options):
    x, y = simulated(rows, 20, 0)
    data = x.assign(y=y)

    def error(predicted):
        return np.sqrt(np.mean((predicted - y) ** 2)) / y.std()

    def peer():
        model = scaled(MLPRegressor(**options, tol=0, random_state=0))
        columns = x.to_numpy(np.float64 if case == "nnet" else np.float32)
        return error(model.fit(columns, y.to_numpy(columns.dtype)).predict(columns))

    return Comparison(
        {
            "tidyboost": lambda: error(spec.fit("y ~ .", data, seed=0).predict(x)[".pred"]),
            "scikit-learn": peer,
        },
        [within("scikit-learn", 1.10)],
        tolerance=0.05,
        case=case,
    )


@benchmark
def network_fit():
    """`fit` and `predict` of each engine. A score is the RMSE over the outcome's deviation."""
    spec = tb.mlp("regression", hidden_units=[128, 64], epochs=10)
    yield against_sklearn(
        "sklearn",
        spec.set_engine("sklearn", batch_size=128, bins=0),
        50_000,
        hidden_layer_sizes=[128, 64],
        batch_size=128,
        max_iter=10,
    )
    yield against_sklearn(
        "nnet",
        tb.mlp("regression", hidden_units=20),
        50_000,
        hidden_layer_sizes=[20],
        activation="logistic",
        solver="lbfgs",
        alpha=0,
        max_iter=100,
    )
