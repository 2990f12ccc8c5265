"""What both engines of `mlp` share: their training rows, their state and their predictions."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.prediction import Prediction
from tidyboost.engines.linear.blas import one_thread
from tidyboost.engines.networks.inputs import Bins, Scaling
from tidyboost.engines.networks.network import Network, mean_response
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext

_PROFILE = np.array([-1.3, -0.5, 0, 0.5, 1.3])
"""The middles of a normal distribution's fifths, in standard deviations."""
_PROFILED_AT_ONCE = 100


@dataclass(frozen=True, eq=False)
class NetworkState:
    """A fitted network, with the scaling of its inputs and of its outcome.

    Attributes:
        scaling: How the design matrix's columns are scaled.
        classes: The number of classes, or 0 in regression.
        center: A numeric outcome's mean.
        scale: Its standard deviation. The network predicts it standardized.
        networks: The network after each epoch that is kept. A finished model has only its last.
        keeps_path: Whether a search will read earlier epochs too.
    """

    scaling: Scaling
    classes: int
    center: float
    scale: float
    networks: dict[int, Network]
    keeps_path: bool = False

    @property
    def network(self) -> Network:
        """The network after the last epoch."""
        return self.networks[max(self.networks)]

    def predict(self, x: Floats, context: FitContext, epoch: int = sys.maxsize) -> Prediction:
        """Predict a matrix of scaled rows. An epoch beyond the last means the last."""
        network = self.networks[min(epoch, max(self.networks))]
        with one_thread(context):
            response = mean_response(network.scores(x).astype(np.float64), self.classes)
        if not self.classes:
            return Prediction(self.center + self.scale * response[0])
        if self.classes == 2:
            return Prediction.of_event(response[0], 1)
        return Prediction.of_probabilities(response.T)


@dataclass(frozen=True, eq=False)
class Data:
    """The training rows, ready for a network.

    Attributes:
        x: The scaled matrix.
        targets: What the network should predict, with a row for each output.
        untrained: The state of a fit before its first epoch.
        bins: The piecewise-linear encoding of `x`, if any.
    """

    x: Floats
    targets: Floats
    untrained: NetworkState
    bins: Bins | None = None

    @classmethod
    def of(cls, train: DesignMatrix, scaling: Scaling, x: Floats) -> "Data":
        """Standardize a numeric outcome, or make indicators of the classes."""
        center, scale = 0.0, 1.0
        if train.classes:
            targets = train.y == np.arange(train.classes == 2, train.classes)[:, None]
        else:
            center = float(np.average(train.y, weights=train.weights))
            scale = float(np.sqrt(np.average(np.square(train.y - center), weights=train.weights)))
            targets = (train.y[None] - center) / (scale or 1)
        state = NetworkState(scaling, train.classes, center, scale, {})
        return cls(x, targets.astype(x.dtype), state)


class NetworkEngine(Engine[Data, NetworkState]):
    """The base class of both engines. They use one thread, so no result depends on the cores."""

    def predict(self, state: NetworkState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict in 64 bits, so that a row's result does not depend on the rows beside it."""
        return state.predict(state.scaling.matrix(rows, np.float64), context)

    def importance(self, state: NetworkState, encoder: Encoder) -> Floats:
        """Lek's profile method: how far the outputs move with a column, with the rest at means."""
        means, deviations, spreads = state.scaling.means, state.scaling.deviations, []
        for start in range(0, len(means), _PROFILED_AT_ONCE):
            columns = np.arange(start, min(start + _PROFILED_AT_ONCE, len(means)))
            x = np.tile(means, (len(columns), len(_PROFILE), 1))
            x[np.arange(len(columns)), :, columns] += np.outer(deviations[columns], _PROFILE)
            scores = state.network.scores(x.reshape(-1, len(means)))
            scores = scores - scores.mean(axis=0) if state.classes > 2 else scores
            spreads.append(scores.reshape(-1, *x.shape[:2]).std(axis=2).mean(axis=0))
        return np.asarray(state.scale * np.concatenate(spreads))

    def summary(self, state: NetworkState) -> Mapping[str, Any]:
        """The numbers of parameters and of epochs."""
        return {"parameters": len(state.network.flat()), "epochs": max(state.networks)}


def hidden_layers(args: Args) -> list[int]:
    """The number of units in each hidden layer."""
    return [int(units) for units in np.atleast_1d(args["hidden_units"])]
