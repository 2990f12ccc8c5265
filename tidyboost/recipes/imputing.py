"""What steps share that fill a column's gaps from the rest of the row."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tidyboost.data.columns import (
    Columns,
    Floats,
    Ints,
    Kind,
    Values,
    as_floats,
    kind_of,
    missing_mask,
)
from tidyboost.data.levels import Level, levels_of, locate
from tidyboost.data.selectors import Selector
from tidyboost.errors import DataError, SpecError, counted, listing, warn
from tidyboost.recipes.base import BaseStep, Made, State
from tidyboost.recipes.coding import relabeled, spread
from tidyboost.recipes.training import Training


class Imputer(BaseStep):
    """Works on a matrix of the sources and then the other targets, with levels as positions.

    The state has each such column's `levels` (None for numbers), the count of `sources`, the
    `targets`, and whatever `learn_models` adds.
    """

    kinds: ClassVar[tuple[Kind, ...]] = ("numeric", "nominal", "logical")
    finite = True
    reads_levels = True

    def learn_models(self, matrix: Floats, state: State, train: Training) -> Mapping[str, Any]:
        """The rest of the state."""
        raise NotImplementedError

    def predict(self, x: Floats, state: State, holes: Mapping[str, Ints]) -> Iterable[Floats]:
        """For each target, its values in some rows of `x`, the sources of the rows with gaps."""
        raise NotImplementedError

    def mentions(self) -> list[tuple[Selector, ...]]:
        """The targets, and the sources."""
        return [self.selectors, self.args["impute_with"]]

    def learn(self, x: Columns, train: Training) -> State:
        """The columns involved, and a way to fill each target."""
        # A date has no distance or slope here, and all_predictors() should not trip over one.
        chosen = self.resolve(train, self.args["impute_with"])
        sources = {name: values for name, values in chosen.items() if kind_of(values) != "date"}
        if outcomes := sources.keys() & train.with_role("outcome"):
            raise SpecError(
                f"`impute_with` includes the outcome {listing(outcomes)}, which would leak and "
                "which new data lacks. Choose among the predictors."
            )
        for name in x:
            if len(sources) == (name in sources):
                raise SpecError(f"{self.call} has no other column to fill {name!r} from.")
        if empty := [name for name, values in x.items() if missing_mask(values).all()]:
            raise DataError(
                f"{listing(empty, len(empty))} has no training values for {self.call}. Remove it."
            )
        levels = {name: _levels(values) for name, values in (sources | x).items()}
        state = {"levels": levels, "sources": len(sources), "targets": tuple(x)}
        return {**state, **self.learn_models(_matrix(sources | x, levels), state, train)}

    def reads(self, x: Columns, state: State) -> Iterable[str]:
        """The sources and the targets."""
        return list(state["levels"]) if x else ()

    def apply(self, x: Columns, state: State, rows: int) -> Made:
        """The targets, each filled from the sources as they were before this step."""
        levels = state["levels"]
        sources = list(levels)[: state["sources"]]
        if any(name not in x for name in sources):
            return ()
        filled = {name: x[name] for name in state["targets"] if name in x}
        holes = {n: at for n, v in filled.items() if len(at := np.flatnonzero(missing_mask(v)))}
        if holes:
            asking = np.unique(np.concatenate(list(holes.values())))
            places = {name: np.searchsorted(asking, at) for name, at in holes.items()}
            found = self.predict(_matrix({n: x[n][asking] for n in sources}, levels), state, places)
            for name, values in zip(holes, found, strict=True):
                filled[name] = self._filled(x[name], holes[name], values, levels[name])
            if left := {n: count for n in holes if (count := int(missing_mask(filled[n]).sum()))}:
                warn(
                    f"{self.call} leaves {counted(sum(left.values()), 'gap')} in {listing(left)}, "
                    "where the columns that it fills from have gaps too. Fill those first, or use "
                    "step_impute_knn()."
                )
        return filled.items()

    def _filled(self, values: Values, holes: Ints, found: Floats, levels: Any) -> Values:
        if not isinstance(values, pd.Categorical):
            values = values.copy()
            values[holes] = found if levels is None else found.astype(bool)
            return values
        values = relabeled(values, levels, bool(values.ordered))
        codes = values.codes.copy()
        codes[holes] = found
        return pd.Categorical.from_codes(codes, dtype=values.dtype)


def _levels(values: Values) -> tuple[Level, ...] | None:
    if isinstance(values, pd.Categorical):
        return levels_of(values)
    return (False, True) if kind_of(values) == "logical" else None


def _matrix(x: Columns, levels: Mapping[str, Any]) -> Floats:
    def numbers(name: str, values: Values) -> Floats:
        if not isinstance(values, pd.Categorical):
            return as_floats(values)
        places = np.array(locate(values.categories.tolist(), levels[name]), dtype=float)
        return spread(values, np.where(places < 0, np.nan, places))

    return np.array([numbers(name, values) for name, values in x.items()], ndmin=2).T
