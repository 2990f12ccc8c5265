"""Engines and a model, written as a user outside the package would write them."""

from dataclasses import dataclass

import numpy as np

import tidyboost as tb
from tidyboost.extend import Booster, Engine, Prediction, register_engine, register_model


class Ridge(Engine):
    name, modes, takes_weights = "ridge", ("regression",), False
    native_names, defaults = {"penalty": "alpha"}, {"penalty": 1.0}

    def prepare(self, train, args, context):
        x = train.matrix()
        centre = x.mean(axis=0)
        x -= centre
        return centre, x.T @ x, x.T @ train.y

    def fit(self, data, train, args, context):
        centre, gram, moments = data
        slopes = np.linalg.solve(gram + args["penalty"] * np.eye(len(gram)), moments)
        return train.y.mean() - centre @ slopes, slopes

    def predict(self, state, rows, context):
        return Prediction(state[0] + rows.matrix() @ state[1])


class LinearBooster(Booster):
    """Gradient descent on a linear model, with a step for each round."""

    name, modes, takes_weights = "steps", ("regression",), False
    native_names, defaults = {"learn_rate": "rate"}, {"learn_rate": 0.3}

    def prepare(self, train, args, context):
        return np.c_[np.ones(len(train)), train.matrix()]

    def rounds(self, data, train, args, context):
        path = [np.zeros(data.shape[1])]
        for count in range(1, args["trees"] + 1):
            gradient = data.T @ (data @ path[-1] - train.y) / len(data)
            path.append(path[-1] - args["learn_rate"] * gradient)
            yield path, count

    def staged_predictor(self, state, rows, context):
        x = self.prepare(rows, {}, context)
        return lambda count: Prediction(x @ state[: count + 1][-1])

    def cut(self, state, rounds):
        return state[: rounds + 1]


@dataclass(frozen=True)
class Memory:
    x: np.ndarray
    targets: np.ndarray
    bandwidth: float


class Gaussian(Engine):
    """Kernel smoothing, in both modes, with a dataclass as its state."""

    name, takes_weights = "gaussian", False
    native_names, defaults = {"bandwidth": "h"}, {"bandwidth": 0.5}

    def prepare(self, train, args, context):
        return train.matrix()

    def fit(self, data, train, args, context):
        targets = train.y if train.mode == "regression" else np.eye(train.classes)[train.y]
        return Memory(data, targets, args["bandwidth"])

    def predict(self, state, rows, context):
        squares = ((rows.matrix()[:, None] - state.x) ** 2).sum(axis=2)
        weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / state.bandwidth**2)
        mean = weights / weights.sum(axis=1, keepdims=True) @ state.targets
        return Prediction(mean) if rows.mode == "regression" else Prediction.of_probabilities(mean)


def register_smoother():
    args = {"bandwidth": tb.tune(range=(0.1, 10), log=True), "penalty": None}
    smoother = register_model("smoother", args, default_engine="gaussian")
    register_engine("smoother", "gaussian", Gaussian, state_classes=[Memory])
    return smoother


def ridge(**overrides):
    """The spec of a registered variant of `Ridge`."""
    register_engine("linear_reg", "ridge", type("Variant", (Ridge,), overrides))
    return tb.linear_reg(engine="ridge")
