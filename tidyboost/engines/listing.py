"""List a model's engines."""

import pandas as pd

from tidyboost.arguments import one_of
from tidyboost.engines.registry import ENGINES, load_engine
from tidyboost.errors import MissingExtraError
from tidyboost.protocols.engine import Engine

_ONE_MODE = {
    "linear_reg": "regression",
    "logistic_reg": "classification",
    "multinom_reg": "classification",
}


def show_engines(x: str) -> pd.DataFrame:
    """Each `engine` of a model, in a row for each `mode` that it has.

    Example:
        `show_engines("boost_tree")`
    """
    rows = []
    for name, path in ENGINES[one_of("x", x, ENGINES)].items():
        try:
            modes = load_engine(path).modes
        except MissingExtraError:
            modes = Engine.modes
        rows += [(name, mode) for mode in modes if _ONE_MODE.get(x, mode) == mode]
    return pd.DataFrame(rows, columns=["engine", "mode"])
