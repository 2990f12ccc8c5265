"""Train a network on minibatches, by Adam with decoupled weight decay and averaged weights.

The learned scale of each input, the periodic embedding and their faster learning rates follow
RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024).
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.engines.networks.base import Data, hidden_layers
from tidyboost.engines.networks.network import Embedding, Network, mean_response
from tidyboost.errors import FitError
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.95, 1e-7
# Added to every gradient, so that a dead unit's moments never decay into slow denormal floats.
_GRADIENT_FLOOR = 1e-12
# Multiples of `learn_rate`.
_SCALE_RATE, _WAVE_RATE, _MIXTURE_RATE = 10, 4 * math.pi, 2
_MAX_RAISED_RATE = 0.15  # no multiple lifts a rate above this, where training is erratic
_WARM_UP_STEPS = 20  # at their full size, the first steps can kill most of the units
_EMBEDDING_OUTPUTS = 4
# The average reaches back this many epochs, or this share of the steps so far if that is less.
_AVERAGED_EPOCHS, _AVERAGED_SHARE = 3, 0.25
_STEPS_PER_AVERAGE = 4
_DEFAULT_BATCHES, _MIN_BATCH, _MAX_BATCH = 32, 32, 512


class Adam:
    """AdamW on one vector of parameters, each with its own learning rate and decay."""

    def __init__(self, parameters: Floats, rates: Floats, decays: Floats) -> None:
        self._parameters, self._rates, self._kept = parameters, rates, np.exp(-rates * decays)
        self._first, self._second = np.zeros_like(parameters), np.zeros_like(parameters)
        self.steps = 0

    def step(self, gradient: Floats, share: float = 1) -> None:
        """Move the parameters by a share of a full step. The gradient is used as working space."""
        self.steps += 1
        gradient += _GRADIENT_FLOOR
        # The moments are kept as discounted sums, and the correction makes means of them.
        self._first *= _BETA_1
        self._first += gradient
        self._second *= _BETA_2
        self._second += np.square(gradient, out=gradient)
        first, second = ((1 - beta) / (1 - beta**self.steps) for beta in (_BETA_1, _BETA_2))
        change = np.sqrt(self._second, out=gradient)
        change += _EPSILON
        np.divide(self._first, change, out=change)
        change *= self._rates
        change *= share * first / math.sqrt(second)
        self._parameters *= self._kept
        self._parameters -= change


class Trainer:
    """One fit in progress.

    Its vector of parameters holds the network's, and then a scale for each input, which multiplies
    the first layer's weights. The scales let training turn a useless input off quickly.
    """

    def __init__(self, data: Data, weights: Floats | None, args: Args, seed: int) -> None:
        self._data, self._dropout = data, args["dropout"]
        self._generator = np.random.default_rng(seed)
        self._weights = None if weights is None else (weights / weights.mean()).astype(np.float32)
        rows = len(data.x)
        default = min(max(rows // _DEFAULT_BATCHES, _MIN_BATCH), _MAX_BATCH)
        self._batches = math.ceil(rows / args.get("batch_size", default))

        start = _initial_network(data, self._weights, args, self._generator)
        self._inputs = start.weights[0].shape[1]
        self._flat = np.concatenate([start.flat(), np.ones(self._inputs)], dtype=np.float32)
        self._average, self._flat_gradient = self._flat.copy(), np.zeros_like(self._flat)
        self._unscaled = start.viewing(self._flat)
        self._gradient = start.viewing(self._flat_gradient)
        first, *later = self._unscaled.weights
        self._network = replace(self._unscaled, weights=(first.copy(), *later))

        rates, decays = np.ones_like(self._flat), np.full_like(self._flat, args["penalty"])
        rates[-self._inputs :] = _SCALE_RATE
        if embedding := start.viewing(rates).embedding:
            embedding.waves[:], embedding.mixtures[:] = _WAVE_RATE, _MIXTURE_RATE
        for undecayed in start.viewing(decays).parameters[len(start.weights) :]:
            undecayed[:] = 0
        rate = float(args["learn_rate"])
        rates = np.minimum(rates * rate, max(rate, _MAX_RAISED_RATE))
        self._adam = Adam(self._flat, rates, decays)

    def epoch(self, context: FitContext) -> Network:
        """Pass over the rows once, in a random order. Return a copy of the averaged network."""
        order = self._generator.permutation(len(self._data.x))
        with np.errstate(all="ignore"):  # overflow is reported below
            for number, rows in enumerate(np.array_split(order, self._batches), 1):
                self._step(rows)
                if number % _STEPS_PER_AVERAGE == 0 or number == self._batches:
                    context.check()
                    self._update_average((number - 1) % _STEPS_PER_AVERAGE + 1)
            network = self._unscaled.viewing(self._average[: -self._inputs].copy())
            network.weights[0][:] *= self._average[-self._inputs :]
        if not np.isfinite(self._average).all():
            raise FitError("The network's weights overflowed. Lower `learn_rate`.")
        return network

    def _step(self, rows: Ints) -> None:
        data, scales, unscaled = self._data, self._flat[-self._inputs :], self._unscaled.weights[0]
        np.multiply(unscaled, scales, out=self._network.weights[0])
        dropout = self._draw_dropout if self._dropout else None
        forward = self._network.forward(data.x.take(rows, 0), training=True, dropout=dropout)
        error = mean_response(forward.scores, data.untrained.classes) - data.targets.take(rows, 1)
        error *= (1 if self._weights is None else self._weights[rows]) / len(rows)
        self._network.backward(forward, error, self._gradient)
        first = self._gradient.weights[0]
        np.einsum("ij,ij->j", first, unscaled, out=self._flat_gradient[-self._inputs :])
        first *= scales
        self._adam.step(self._flat_gradient, min((self._adam.steps + 1) / _WARM_UP_STEPS, 1))

    def _update_average(self, steps: int) -> None:
        span = min(_AVERAGED_EPOCHS * self._batches, _AVERAGED_SHARE * self._adam.steps)
        self._average += min(steps / span, 1) * (self._flat - self._average)

    def _draw_dropout(self, shape: tuple[int, ...]) -> Floats:
        kept = self._generator.random(shape, np.float32) >= self._dropout
        return np.asarray(kept * np.float32(1 / (1 - self._dropout)))


def _initial_network(
    data: Data, row_weights: Floats | None, args: Args, generator: np.random.Generator
) -> Network:
    """Small random weights, with output biases that give the outcome's average."""

    def uniform(shape: tuple[int, ...], fan_in: int) -> Floats:
        return generator.uniform(-1, 1, shape) / math.sqrt(fan_in)

    inputs, embedding = data.x.shape[1] + (len(data.bins.columns) if data.bins else 0), None
    columns, classes = data.untrained.scaling.continuous, data.untrained.classes
    if len(columns) and (count := int(args["frequencies"])):
        frequencies = generator.normal(
            0, 2 * np.pi * args["frequency_scale"], (len(columns), count)
        )
        waves = np.dstack([frequencies, generator.uniform(-np.pi, np.pi, frequencies.shape)])
        mixtures = uniform((len(columns), _EMBEDDING_OUTPUTS, count), count)
        embedding = Embedding(columns, waves, mixtures)
        inputs += len(columns) * _EMBEDDING_OUTPUTS
    layers = list(pairwise([inputs, *hidden_layers(args), len(data.targets)]))
    weights = tuple(uniform((units, fan_in), fan_in) for fan_in, units in layers)
    biases = [uniform((units,), fan_in) for fan_in, units in layers[:-1]]
    means = np.average(data.targets, axis=1, weights=row_weights)
    if classes:
        means = means.clip(1e-6, 1 - 1e-6)
        means = np.log(means / (1 - means) if classes == 2 else means)
    return Network(weights, (*biases, means), args["activation"], data.bins, embedding)
