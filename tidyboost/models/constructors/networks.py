"""Neural networks."""

from collections.abc import Sequence

from tidyboost.data.outcome import Mode
from tidyboost.docstrings import shared_args
from tidyboost.models.constructors.descriptions import ARGS
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune


@shared_args(ARGS)
def mlp(
    mode: Mode | None = None,
    *,
    engine: str = "nnet",
    hidden_units: int | Sequence[int] | Tune | None = None,
    penalty: float | Tune | None = None,
    dropout: float | Tune | None = None,
    epochs: int | Tune | None = None,
    activation: str | Tune | None = None,
    learn_rate: float | Tune | None = None,
    stop_iter: int | Tune | None = None,
) -> ModelSpec:
    """Specify a multilayer perceptron, which is a feed-forward neural network.

    Numeric predictors and a numeric outcome are scaled first. Missing values must be imputed.
    "nnet" takes only `hidden_units`, `penalty` and `epochs`.

    Args:
        engine: "nnet" (default), which follows the R package of that name, has one small hidden
            layer. "sklearn" trains any number of layers by Adam, and is usually more accurate on
            a thousand rows or more.
        hidden_units: Number of units in the hidden layer, or a list with a number for each layer.
            Default: 5 for "nnet", and [64, 64] for "sklearn".
        penalty: Amount of weight decay. For "nnet" it multiplies the sum of the squared weights.
            For "sklearn" each step shrinks the weights by the fraction `learn_rate * penalty`, as
            in AdamW. Default: 0 for "nnet", and 0.2 for "sklearn".
        dropout: Fraction of the hidden units that are left out of each training step. Default: 0.
        epochs: Number of passes over the training rows. Default: 100 for "nnet", and 30 for
            "sklearn".
        activation: The hidden units' function: "relu", "elu", "tanh" or "sigmoid". Default:
            "relu". Those of "nnet" are always sigmoid.
        learn_rate: Adam's learning rate. Default: 0.01.
        stop_iter: Stop early after this many epochs without improvement on a validation set, and
            keep the best epoch. The set is 10% of the training rows unless
            `set_engine(..., validation=)` is given. Default: no early stopping.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> tb.mlp("regression", hidden_units=3).fit("Y ~ X", sine).predict(sine).shape
        (200, 1)
    """
    given = {
        "hidden_units": hidden_units,
        "penalty": penalty,
        "dropout": dropout,
        "epochs": epochs,
        "activation": activation,
        "learn_rate": learn_rate,
        "stop_iter": stop_iter,
    }
    return ModelSpec("mlp", given, engine, mode)
