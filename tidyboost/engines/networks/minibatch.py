"""The sklearn engine of `mlp`: any number of layers, trained by Adam an epoch at a time.

It is the model of scikit-learn's `MLPClassifier` and `MLPRegressor`, with their argument names.
Their own loop is not used, since it takes over twice as long, has no dropout or embeddings, and
swallows Ctrl-C.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from tidyboost.arguments import one_of, positive, whole
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.linear.blas import one_thread
from tidyboost.engines.networks.base import Data, NetworkEngine, NetworkState
from tidyboost.engines.networks.inputs import Bins, Scaling, sample_of
from tidyboost.engines.networks.network import ACTIVATIONS
from tidyboost.engines.networks.training import Trainer
from tidyboost.errors import SpecError
from tidyboost.params import dials
from tidyboost.params.ranges import ranged
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

_FREQUENCY_SCALE = 0.5


class MinibatchNetwork(NetworkEngine, Booster[Data, NetworkState]):
    """A network whose rounds are epochs. Its learning rate is constant, so they form a path."""

    name = "sklearn"
    rounds_arg = "epochs"
    encoding = "one_hot"
    native_names = {
        "hidden_units": "hidden_layer_sizes",
        "penalty": "weight_decay",
        "dropout": "dropout",
        "epochs": "max_iter",
        "activation": "activation",
        "learn_rate": "learning_rate_init",
        "stop_iter": "n_iter_no_change",
    }
    aliases = {"stop_iter": "n_iter_no_change"}
    defaults = {
        "hidden_units": (64, 64),
        "penalty": 0.2,
        "dropout": 0.0,
        "epochs": 30,
        "activation": "relu",
        "learn_rate": 0.01,
        "bins": 0,
        "frequencies": 0,
    }
    ranges = {
        "hidden_units": dials.hidden_units((16, 256)),
        "penalty": dials.penalty((-3, 0)),
        "dropout": dials.dropout((0, 0.5)),
        "epochs": dials.epochs((5, 100)),
        "activation": dials.activation(list(ACTIVATIONS)),
        "learn_rate": dials.learn_rate((-3, -1.5)),
        "batch_size": ranged("batch_size", "Batch Size", (5, 9), "log2", whole=True),
        "bins": ranged("bins", "# Bins", (0, 32), None, whole=True),
        "frequencies": ranged("frequencies", "# Frequencies", (4, 32), None, whole=True),
        "frequency_scale": ranged("frequency_scale", "Frequency Scale", (-1.5, 0.5), "log10"),
    }
    data_args = ("bins",)

    def native_args(self) -> Collection[str]:
        """The size of a minibatch, and the two ways to encode continuous columns."""
        return ("batch_size", "bins", "frequencies", "frequency_scale")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless each argument has a value that it can act on."""
        one_of("activation", args["activation"], ACTIVATIONS)
        whole("batch_size", args.get("batch_size", 1))
        whole("bins", args["bins"], 0)
        positive("frequency_scale", args.get("frequency_scale", 1))
        if not whole("frequencies", args["frequencies"], 0) and "frequency_scale" in args:
            raise SpecError("`frequency_scale` needs a periodic embedding. Add frequencies=16.")

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """Scale the columns, and place any bins."""
        sample = sample_of(train)
        scaling = Scaling.robust(sample, train)
        data = Data.of(train, scaling, scaling.matrix(train, np.float32))
        if not (args["bins"] and len(scaling.continuous)):
            return data
        scaled = scaling.apply(sample).astype(np.float32)
        return replace(data, bins=Bins.of(scaled, scaling.continuous, int(args["bins"])))

    def rounds(
        self, data: Data, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[NetworkState, int]]:
        """Train an epoch at a time. Earlier epochs are kept only for a search or for `cut`."""
        state = replace(data.untrained, networks={}, keeps_path=not context.keep_model)
        settings = {"frequency_scale": _FREQUENCY_SCALE, **args}
        trainer = Trainer(data, train.weights, settings, context.seed)
        for epoch in range(1, args["epochs"] + 1):
            with one_thread(context):
                network = trainer.epoch(context)
            if not (state.keeps_path or "stop_iter" in args):
                state.networks.clear()
            state.networks[epoch] = network
            yield state, epoch

    def staged_predictor(
        self, state: NetworkState, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """Return a function that predicts with the network of any epoch."""
        x = state.scaling.matrix(rows, np.float64)
        return lambda epoch: state.predict(x, context, epoch)

    def validation_loss(
        self, state: NetworkState, rows: DesignMatrix, args: Args, context: FitContext
    ) -> Callable[[range], Sequence[float]]:
        """Score each epoch in 32 bits, which takes half as long."""
        x = state.scaling.matrix(rows, np.float32)
        return lambda epochs: [
            rows.outcome.loss(rows.y, state.predict(x, context, epoch), rows.weights)
            for epoch in epochs
        ]

    def cut(self, state: NetworkState, rounds: int) -> NetworkState:
        """Drop the later epochs, and outside a search the earlier ones too."""
        last = min(rounds, max(state.networks))
        kept = range(1 if state.keeps_path else last, last + 1)
        return replace(state, networks={epoch: state.networks[epoch] for epoch in kept})

    def check_point(self, args: Args, point: Args) -> None:
        """Raise for any other number of epochs, whose weights a fitted model no longer has."""
        if point["epochs"] != args["epochs"]:
            raise SpecError(
                "A fitted network keeps only its final weights, so it cannot predict for "
                f"epochs={point['epochs']}. Fit it again with that value, or use tune_grid()."
            )
