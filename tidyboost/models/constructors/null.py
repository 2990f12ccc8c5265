"""The model that ignores its predictors."""

from tidyboost.data.outcome import Mode
from tidyboost.docstrings import shared_args
from tidyboost.models.constructors.descriptions import ARGS
from tidyboost.models.specs import ModelSpec


@shared_args(ARGS)
def null_model(mode: Mode | None = None, *, engine: str = "parsnip") -> ModelSpec:
    """Specify a model that ignores the predictors, as a baseline for others to beat.

    It predicts the mean of a numeric outcome. For classes it predicts the most common one, and
    each class's share of the training rows as its probability. Both use any case weights.

    Args:
        engine: "parsnip" (default), the only engine.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 2, 3], "y": [1.0, 2.0, 6.0]})
        >>> tb.null_model("regression").fit("y ~ x", data).predict(data)[".pred"].tolist()
        [3.0, 3.0, 3.0]
    """
    return ModelSpec("null_model", {}, engine, mode)
