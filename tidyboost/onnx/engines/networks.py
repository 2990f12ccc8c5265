"""Export the neural networks."""

from collections.abc import Callable

import numpy as np

from tidyboost.engines.networks.base import NetworkState
from tidyboost.engines.networks.inputs import CLIP
from tidyboost.engines.networks.network import MAX_LOG_ODDS, Embedding
from tidyboost.onnx.design import Design
from tidyboost.onnx.graph import Tensor, hstack, op
from tidyboost.onnx.numeric import (
    affine,
    clip,
    cos,
    exp,
    expit,
    normalize,
    of_event,
    row_max,
    where,
)


def _sigmoid(scores: Tensor) -> Tensor:
    return expit(clip(scores, -MAX_LOG_ODDS, MAX_LOG_ODDS))


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": lambda z: op("Relu", z),
    "elu": lambda z: where(z > 0, z, exp(z) - 1),
    "tanh": lambda z: op("Tanh", z),
    "sigmoid": _sigmoid,
}


def network(state: NetworkState, rows: Design) -> Tensor:
    """Both engines of `mlp`."""
    net, x = state.network, (rows.x - state.scaling.centers) * state.scaling.factors
    if state.scaling.clipped:
        x = clip(x, -1e100, 1e100)
        x = x / op("Sqrt", 1 + x * x / CLIP**2)
    inputs = [x]
    if (bins := net.bins) and len(bins.columns):
        inputs.append(clip((x.take(bins.columns) - bins.starts) / bins.widths, 0, 1) - bins.means)
    if net.embedding:
        inputs += _embedded(x, net.embedding)
    scores = affine(hstack(inputs), net.weights[0], net.biases[0])
    for weights, biases in zip(net.weights[1:], net.biases[1:], strict=True):
        scores = affine(_ACTIVATIONS[net.activation](scores), weights, biases)
    if not state.classes:
        return scores * state.scale + state.center
    if state.classes == 2:
        return of_event(_sigmoid(scores))
    return normalize(exp(clip(scores - row_max(scores), -MAX_LOG_ODDS)))


def _embedded(x: Tensor, embedding: Embedding) -> list[Tensor]:
    parts = zip(
        embedding.columns, np.moveaxis(embedding.waves, 2, 1), embedding.mixtures, strict=True
    )
    return [
        affine(cos(x.take(column) * frequencies + phases), mixtures)
        for column, (frequencies, phases), mixtures in parts
    ]
