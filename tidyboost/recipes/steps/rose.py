"""The step for random over-sampling examples (Menardi and Torelli, 2014)."""

from dataclasses import replace
from functools import partial
from typing import ClassVar, Unpack

import numpy as np

from tidyboost.arguments import number, positive, proportion
from tidyboost.data.columns import Columns, Ints, kind_of, missing_mask
from tidyboost.data.memory import require_memory
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, listing
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import Options, optional_seed
from tidyboost.recipes.base import R, step_args
from tidyboost.recipes.steps.sampling import ClassSampler
from tidyboost.recipes.training import TrainingData


class Rose(ClassSampler):
    """Draws rows from each class's kernel density.

    A synthetic row has the metadata, weight and other columns of the row that it is drawn around.
    """

    name = "rose"
    synthesizes = True
    checks: ClassVar = {
        "over_ratio": positive,
        "minority_prop": proportion,
        "minority_smoothness": partial(number, minimum=0),
        "majority_smoothness": partial(number, minimum=0),
        "seed": optional_seed,
    }
    ranges: ClassVar = {"over_ratio": dials.over_ratio()}

    def resample(self, x: Columns, train: TrainingData) -> TrainingData:
        (minority, majority), random = self._two_classes(x), self.random(train)
        total = max(int(2 * len(majority) * self.args["over_ratio"]), 2)
        require_memory(self.call, total * len(train.columns), "Lower `over_ratio`.")
        rare = np.clip(random.binomial(total, self.args["minority_prop"]), 1, total - 1)
        unclassed = np.flatnonzero(missing_mask(*x.values()))
        drawn = random.choice(minority, rare), random.choice(majority, total - rare), unclassed
        starts = np.sort(np.concatenate(drawn))
        kernels = [
            (minority, np.flatnonzero(np.isin(starts, minority)), self.args["minority_smoothness"]),
            (majority, np.flatnonzero(np.isin(starts, majority)), self.args["majority_smoothness"]),
        ]
        predictors = {n: train.columns[n] for n in train.with_role("predictor") if n not in x}
        numbers = self.dense({n: v for n, v in predictors.items() if kind_of(v) == "numeric"})
        sample, width = replace(train, columns=train.columns | numbers).take(starts), len(numbers)
        made = {name: np.array(sample.columns[name], float) for name in numbers}
        for rows, at, smoothness in kernels:
            # Silverman's bandwidth, in standard deviations.
            bandwidth = smoothness * (4 / ((width + 2) * len(rows))) ** (1 / (width + 4))
            for name, values in numbers.items():
                own = values[rows][np.isfinite(values[rows])]
                spread = own.std(ddof=1) if len(own) > 1 and np.ptp(own) else 0
                made[name][at] += random.normal(0, bandwidth * spread, len(at))
        return replace(sample, columns=sample.columns | made)

    def _two_classes(self, x: Columns) -> list[Ints]:
        """The rows of the rarer class, and those of the other."""
        classes = self.classes(x)
        if len(classes) != 2:
            raise DataError(
                f"{self.call} needs two classes, but {listing(x)} has {listing(classes)}. Use "
                "step_smote() or step_upsample()."
            )
        return sorted(classes.values(), key=len)


@step_args(Rose)
def step_rose(
    recipe: R,
    /,
    *columns: Selection,
    over_ratio: float | Tune = 1,
    minority_prop: float | Tune = 0.5,
    minority_smoothness: float | Tune = 1,
    majority_smoothness: float | Tune = 1,
    seed: int | None = None,
    **options: Unpack[Options],
) -> R:
    """Balance two classes by replacing the training rows with noisy copies of them (ROSE).

    Each new row is a random row of its class, with normal noise added to its numeric predictors.
    Other columns and missing values are copied, so put this step before `step_dummy`. New data is
    never changed, so every new row gets a prediction.

    Args:
        *columns: The name of the one column that holds the classes, usually the outcome.
        over_ratio: The result has twice this many times the rows of the more frequent class.
            Tunable. Default: 1.
        minority_prop: The chance that a new row is of the rarer class. Default: 0.5.
        minority_smoothness: A multiplier of the noise in the rarer class. Default: 1.
        majority_smoothness: A multiplier of the noise in the other class. Default: 1.
        seed: Seed of the random sampling. Default: derived from the seed of the fit, or of `prep`.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": range(1000), "y": ["no"] * 900 + ["yes"] * 100})
        >>> prepared = tb.recipe("y ~ x", train).step_rose("y").prep()
        >>> prepared.juice()["y"].value_counts(normalize=True).round(1).tolist()
        [0.5, 0.5]
    """
    step = Rose.of(
        columns,
        options,
        over_ratio=over_ratio,
        minority_prop=minority_prop,
        minority_smoothness=minority_smoothness,
        majority_smoothness=majority_smoothness,
        seed=seed,
    )
    return recipe.with_step(step)
