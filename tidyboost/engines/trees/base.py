"""What the engines on tidyboost's own tree grower share."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tidyboost.arguments import whole
from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Mode
from tidyboost.data.prediction import Prediction
from tidyboost.errors import SpecError
from tidyboost.grower.table import Table, Targets
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.inspection import State
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import FitContext
from tidyboost.seeds import derive_seed, resolve_seed

Data: TypeAlias = tuple[Table, Targets]


class GrowerEngine(Engine[Data, State]):
    """The base of the grower's engines, which take level codes and missing values."""

    data_args = ()
    encoding = "codes"
    supports_missing = True

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """Code the columns by rank. Ordered levels are cut as numbers are."""
        n_levels = np.where(ordered_columns(train.encoder), 0, train.encoder.level_counts)
        table = Table.of(matrix(train), n_levels, context)
        return table, Targets.of(table, train.y, train.classes, train.weights)

    def importance(self, state: State, encoder: Encoder) -> Floats:
        """The importance that the `DecisionTree`, `Forest` or `Boosted` gives each column."""
        return np.asarray(self.extract(state, encoder).importance())

    def tree_structure(self, state: State, encoder: Encoder, tree: int) -> TreeStructure:
        """Describe one tree, counted from 0."""
        structure: TreeStructure = self.extract(state, encoder).tree_structure(tree)
        return structure

    def own_context(self, args: Args, context: FitContext) -> FitContext:
        """The context, with the engine's own `seed` and `num_threads` if they were given."""
        seed = derive_seed(resolve_seed(args["seed"])) if "seed" in args else context.seed
        return replace(context, seed=seed, threads=context.threads_within(args.get("num_threads")))


def matrix(rows: DesignMatrix) -> Floats:
    """The rows, laid out as the grower reads them."""
    return rows.matrix(order="F")


def ordered_columns(encoder: Encoder) -> NDArray[np.bool_]:
    """Which columns hold the codes of ordered levels."""
    ordered = [how == "codes" and name in encoder.ordered for (name, how), *_ in encoder.terms]
    return np.repeat(ordered, encoder.widths)


def as_prediction(values: Floats, mode: Mode) -> Prediction:
    """Wrap the grower's one column of numbers, or its column for each class."""
    return Prediction(values[:, 0]) if mode == "regression" else Prediction.of_probabilities(values)


def check_shared(args: Args, *counts: str) -> None:
    """Raise unless these arguments are counts, and any `seed` and `verbose` can be honoured."""
    for name in counts:
        whole(name, args.get(name, 1))
    resolve_seed(args.get("seed"))
    if args.get("verbose"):
        raise SpecError("This engine prints no log of its progress. Leave `verbose` out.")
