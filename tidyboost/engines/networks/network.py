"""A multilayer perceptron's forward and backward passes.

Inside a pass, an array has a row for each unit and a column for each row of the data. Groups of
inputs are then contiguous, so they are cheap to compute and to join.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.engines.networks.inputs import Bins

# Beyond this a probability is 0 or 1 for any purpose, and would soon be a slow denormal float.
MAX_LOG_ODDS = 36
_ROWS_PER_PASS = 512


def _sigmoid(scores: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-scores.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))))


class Activation(NamedTuple):
    """A function, which may overwrite its argument, and its slope in terms of its result."""

    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], NDArray[Any]]


ACTIVATIONS = {
    "relu": Activation(lambda z: z.clip(0, np.inf, out=z), lambda h: h > 0),
    "elu": Activation(
        lambda z: np.maximum(z, np.exp(z.clip(-MAX_LOG_ODDS, 0)) - 1),
        lambda h: h.clip(-1, 0) + 1,
    ),
    "tanh": Activation(lambda z: np.tanh(z, out=z), lambda h: 1 - h * h),
    "sigmoid": Activation(_sigmoid, lambda h: h * (1 - h)),
}


@dataclass(frozen=True, eq=False)
class Embedding:
    """A periodic embedding: each column becomes a few learned mixtures of learned cosine waves.

    Attributes:
        columns: The columns that are embedded.
        waves: Each wave's frequency and phase, of shape (columns, waves, 2).
        mixtures: The weight of each wave in each output, of shape (columns, outputs, waves).
    """

    columns: Ints
    waves: Floats
    mixtures: Floats


class Pass(NamedTuple):
    """What a forward pass computed, which the backward pass reads.

    Attributes:
        scores: The last layer's output.
        inputs: The input of each layer, after any dropout.
        slopes: The slope of each hidden layer's activation, with any dropout.
        periodic: The embedding's columns (each beside a constant), angles and cosines.
    """

    scores: Floats
    inputs: list[Floats]
    slopes: list[NDArray[Any]]
    periodic: tuple[Floats, ...]


@dataclass(frozen=True, eq=False)
class Network:
    """A network's weights.

    Attributes:
        weights: Each layer's matrix, with a row for each unit and a column for each input. The
            first layer's inputs are the scaled columns, then any bins, then any embedding.
        biases: Each layer's biases.
        activation: The name of the hidden layers' activation function.
        bins: The piecewise-linear encoding of the continuous columns, if any.
        embedding: Their periodic embedding, if any.
    """

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    activation: str
    bins: Bins | None = None
    embedding: Embedding | None = None

    @property
    def parameters(self) -> list[Floats]:
        """The arrays that training changes: the weights, the biases and any embedding's."""
        embedded = [self.embedding.waves, self.embedding.mixtures] if self.embedding else []
        return [*self.weights, *self.biases, *embedded]

    def flat(self) -> Floats:
        """The parameters, copied into one vector."""
        return np.concatenate([each.ravel() for each in self.parameters])

    def viewing(self, flat: Floats) -> "Network":
        """A network of the same shape whose parameters are views of the start of a vector."""
        views, depth = list(_views(flat, self.parameters)), len(self.weights)
        embedding = self.embedding and Embedding(self.embedding.columns, *views[2 * depth :])
        weights, biases = tuple(views[:depth]), tuple(views[depth : 2 * depth])
        return replace(self, weights=weights, biases=biases, embedding=embedding)

    def scores(self, x: Floats) -> Floats:
        """The outputs for a matrix of scaled rows, computed in parts that fit the cache."""
        starts = range(0, len(x), _ROWS_PER_PASS)
        return np.hstack([self.forward(x[at : at + _ROWS_PER_PASS]).scores for at in starts])

    def forward(
        self,
        x: Floats,
        *,
        training: bool = False,
        dropout: Callable[[tuple[int, ...]], Floats] | None = None,
    ) -> Pass:
        """Pass a matrix of scaled rows through. `dropout` draws a hidden layer's multipliers."""
        first, periodic = self._first_inputs(x)
        activation, inputs, slopes = ACTIVATIONS[self.activation], [first], []
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            scores = weights @ inputs[-1]
            scores += biases[:, None]
            inputs.append(activation.value(scores))
            if training:
                slopes.append(activation.slope(inputs[-1]))
            if dropout:
                kept = dropout(scores.shape)
                inputs[-1] *= kept
                slopes[-1] = slopes[-1] * kept
        scores = self.weights[-1] @ inputs[-1] + self.biases[-1][:, None]
        return Pass(scores, inputs, slopes, periodic)

    def backward(self, forward: Pass, error: Floats, gradient: "Network") -> None:
        """Write a loss's gradient into `gradient`, from its derivative in each of the scores."""
        ones = np.ones(error.shape[1], error.dtype)
        for layer in reversed(range(len(self.weights))):
            np.matmul(error, forward.inputs[layer].T, out=gradient.weights[layer])
            np.matmul(error, ones, out=gradient.biases[layer])
            if layer:
                error = np.dot(self.weights[layer].T, error)  # `@` is slow for one output
                error *= forward.slopes[layer - 1]
        if self.embedding and gradient.embedding:
            (points, angles, cosines), mixtures = forward.periodic, self.embedding.mixtures
            columns, outputs, _ = mixtures.shape
            error = self.weights[0][:, -columns * outputs :].T @ error
            error = error.reshape(columns, outputs, -1)
            np.matmul(error, cosines.mT, out=gradient.embedding.mixtures)
            error = -mixtures.mT @ error
            error *= np.sin(angles)
            np.matmul(error, points.mT, out=gradient.embedding.waves)

    def _first_inputs(self, x: Floats) -> tuple[Floats, tuple[Floats, ...]]:
        if not (self.bins or self.embedding):
            return x.T, ()
        parts = [np.ascontiguousarray(x.T)]
        periodic: tuple[Floats, ...] = ()
        if self.bins:
            parts.append(self.bins.encode(parts[0]))
        if self.embedding:
            points = np.ones((len(self.embedding.columns), 2, len(x)), x.dtype)
            points[:, 0] = parts[0][self.embedding.columns]
            angles = self.embedding.waves @ points
            periodic = points, angles, np.cos(angles)
            parts.append((self.embedding.mixtures @ periodic[-1]).reshape(-1, len(x)))
        return np.concatenate(parts), periodic


def mean_response(scores: Floats, classes: int) -> Floats:
    """Apply the inverse link to scores. Two classes have one score, which is the second's."""
    if classes <= 2:
        return _sigmoid(scores) if classes else scores
    odds = np.exp((scores - scores.max(axis=0)).clip(-MAX_LOG_ODDS, 0))
    return np.asarray(odds / odds.sum(axis=0))


def _views(flat: Floats, shaped: Sequence[Floats]) -> Iterator[Floats]:
    start = 0
    for each in shaped:
        yield flat[start : start + each.size].reshape(each.shape)
        start += each.size
