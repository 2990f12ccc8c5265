"""The step for independent component analysis."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import number, one_of, positive, whole
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.selectors import Selection
from tidyboost.errors import SpecError, warn
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import ColumnCreatorOptions, optional_seed, settings, text
from tidyboost.recipes.base import R, State, step_args
from tidyboost.recipes.components import LinearComponents
from tidyboost.recipes.statistics import complete_matrix
from tidyboost.recipes.steps.pca import principal_axes, with_fixed_signs
from tidyboost.recipes.training import TrainingData
from tidyboost.runtime.warnings import caught_warnings

_ROUNDING_ERROR = 1e-14


class Ica(LinearComponents):
    """Independent components, by FastICA."""

    name = "ica"
    checks: ClassVar = {
        "num_comp": partial(whole, minimum=0),
        "seed": optional_seed,
        "prefix": text,
        "alg_typ": partial(one_of, options=("parallel", "deflation")),
        "fun": partial(one_of, options=("logcosh", "exp")),
        "alpha": partial(number, minimum=1, maximum=2),
        "maxit": whole,
        "tol": positive,
    }
    ranges: ClassVar = {"num_comp": dials.num_comp((1, 4))}

    def learn(self, x: Columns, train: TrainingData) -> State:
        if not (count := min(self.args["num_comp"], len(x))):
            return None
        matrix = complete_matrix(x, self.call)
        center = matrix.mean(axis=1)
        matrix -= center[:, None]
        squares, axes = principal_axes(matrix, count if 20 * count < len(x) else None)
        spreads = np.sqrt(squares[:count] / len(train))
        # Whitening would blow up the rounding error past the columns' rank, so that part is zero.
        noise = max(_ROUNDING_ERROR**0.5 * spreads[0], _ROUNDING_ERROR * np.linalg.norm(center))
        spreads, rotation = spreads[spreads > noise], np.zeros((count, len(x)))
        if rank := len(spreads):
            whitening = axes[:rank] / spreads[:, None]
            unmixing = self._unmixing(whitening @ matrix, train)
            largest_first = np.argsort(-np.linalg.norm(unmixing * spreads, axis=1))
            rotation[:rank] = with_fixed_signs(unmixing[largest_first] @ whitening)
        return {"center": center, "scale": np.ones(len(x)), "rotation": rotation}

    def _unmixing(self, whitened: Floats, train: TrainingData) -> Floats:
        from sklearn.decomposition import FastICA

        args = self.args
        ica = FastICA(
            algorithm=args["alg_typ"],
            whiten=False,
            fun=args["fun"],
            fun_args={"alpha": args["alpha"]},
            max_iter=args["maxit"],
            tol=args["tol"],
            random_state=train.seed_for(args["seed"]),
        )
        with caught_warnings():  # its advice names other arguments
            ica.fit(whitened.T)
        if ica.n_iter_ >= args["maxit"]:
            warn(
                f"{self.call} did not converge, so its components are uncorrelated but may not be "
                "independent. Lower `num_comp`, or raise `maxit` in `options`."
            )
        return np.asarray(ica.components_)

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        table = super().tidy(columns, state)[["terms", "component", "value"]]
        return table.sort_values("terms", kind="stable", ignore_index=True)


@step_args(Ica)
def step_ica(
    recipe: R,
    /,
    *columns: Selection,
    num_comp: int | Tune = 5,
    options: Mapping[str, Any] | None = None,
    seed: int | None = None,
    prefix: str = "IC",
    **common: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace numeric columns with components that are as independent as possible (FastICA).

    The columns are centered but not scaled, so put `step_normalize` first. They must have no
    missing values. Each component has a variance of 1, and the one that explains the most of the
    columns comes first. `tidy` gives the coefficients.

    Args:
        num_comp: Number of components to keep. With 0, the columns are left unchanged. Tunable.
            Default: 5.
        options: A dict that may set `alg_typ`, `fun`, `alpha`, `maxit` and `tol`, as in R's
            fastICA. Default: "parallel", "logcosh", 1, 200 and 0.0001.
        seed: Seed of the random start. Default: derived from the seed of the fit, or of `prep`.
        prefix: Start of the components' names. Default: "IC".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> square, saw = np.arange(60) % 2, np.arange(60) % 5
        >>> mixed = pd.DataFrame({"a": saw + square, "b": saw - square})
        >>> unmixed = tb.recipe("~ .", mixed).step_ica("a", "b").prep().juice()
        >>> unmixed["IC2"].abs().round(1).unique().tolist()
        [1.0]
    """
    args = settings(options, alg_typ="parallel", fun="logcosh", alpha=1, maxit=200, tol=1e-4)
    if args["fun"] == "exp" and args["alpha"] != 1:
        raise SpecError('`alpha` has no use with fun="exp". Leave it out.')
    step = Ica.of(columns, common, num_comp=num_comp, seed=seed, prefix=prefix, **args)
    return recipe.with_step(step)
