"""The nnet engine of `mlp`: one logistic hidden layer, fitted by a quasi-Newton method."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import minimize

from tidyboost.arguments import flag
from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.engines.linear.blas import one_thread
from tidyboost.engines.networks.base import Data, NetworkEngine, NetworkState, hidden_layers
from tidyboost.engines.networks.inputs import Scaling
from tidyboost.engines.networks.network import Network, mean_response
from tidyboost.errors import SpecError
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

_INITIAL_RANGE = 0.7


class NnetNetwork(NetworkEngine):
    """The model and the loss of R's `nnet::nnet`, on standardized columns.

    The loss is the weighted sum of the squared errors or of the log losses, plus `penalty` times
    the sum of the squares of all the weights and biases.
    """

    name = "nnet"
    native_names = {"hidden_units": "size", "penalty": "decay", "epochs": "maxit"}
    defaults = {"hidden_units": 5, "penalty": 0.0, "epochs": 100}
    data_args = ()

    def native_args(self) -> Collection[str]:
        """`MaxNWts` and `trace` lift a limit and silence a log that do not exist here."""
        return ("MaxNWts", "trace")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless there is one hidden layer, and `trace` is off."""
        if len(hidden_layers(args)) > 1:
            raise SpecError(
                "The nnet engine has one hidden layer, so `hidden_units` must be one number. For "
                "more layers, use engine='sklearn'."
            )
        if flag("trace", args.get("trace", False)):
            raise SpecError("The nnet engine prints no log of its progress. Leave `trace` out.")

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """Standardize the columns and the outcome."""
        x = train.matrix(order="F")
        scaling = Scaling.standard(x, train.weights)
        return Data.of(train, scaling, scaling.apply(x))

    def fit(self, data: Data, train: DesignMatrix, args: Args, context: FitContext) -> NetworkState:
        """Run L-BFGS from random weights. As in R, reaching `epochs` iterations is no fault."""
        sizes = [train.width, *hidden_layers(args), len(data.targets)]
        shapes = tuple(np.empty((units, inputs)) for inputs, units in pairwise(sizes))
        template = Network(shapes, tuple(np.empty(units) for units in sizes[1:]), "sigmoid")
        weights = np.ones(len(train)) if train.weights is None else train.weights
        shares, decay = weights / weights.sum(), args["penalty"] / weights.sum()

        def objective(flat: Floats) -> tuple[float, Floats]:
            context.check()
            network, gradient = template.viewing(flat), np.empty_like(flat)
            forward = network.forward(data.x, training=True)
            losses, error = _losses(forward.scores, data.targets, train.classes)
            network.backward(forward, error * shares, template.viewing(gradient))
            return float(losses @ shares + decay * (flat @ flat)), gradient + 2 * decay * flat

        generator = np.random.default_rng(context.seed)
        start = generator.uniform(-_INITIAL_RANGE, _INITIAL_RANGE, len(template.flat()))
        options: Any = {"maxiter": args["epochs"], "maxfun": np.inf, "gtol": 1e-7}
        with one_thread(context):
            found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        return replace(data.untrained, networks={int(found.nit): template.viewing(found.x)})


def _losses(scores: Floats, targets: Floats, classes: int) -> tuple[Floats, Floats]:
    """Each row's loss, and its derivative in each score."""
    error = mean_response(scores, classes) - targets
    if not classes:
        return np.square(error[0]), 2 * error
    top = scores.max(axis=0, initial=0 if classes == 2 else -np.inf)
    total = np.exp(scores - top).sum(axis=0) + (np.exp(-top) if classes == 2 else 0)
    return top + np.log(total) - (scores * targets).sum(axis=0), error
