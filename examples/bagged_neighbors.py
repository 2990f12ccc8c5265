"""Bagged neighbours on two moons: regions, out-of-bag scores, and four kinds of sampling.

Argument: the number of members.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_moons

import tidyboost as tb

times = int(sys.argv[1]) if len(sys.argv) > 1 else 40

x, y = make_moons(600, noise=0.25, random_state=0)
moons = pd.DataFrame(x, columns=["across", "up"]).assign(moon=np.where(y, "lower", "upper"))
tb.set_seed(1)
near = tb.nearest_neighbor("classification", neighbors=3, weight_func="rectangular")

bag = tb.bagging(near, times=times).fit("moon ~ .", moons)
print(f"{times} bagged 3-neighbour models, scored out of bag:")
print(bag.oob_metrics())
print(bag.oob_predictions().head(3))

Path("plots").mkdir(exist_ok=True)
for name, model in {"one": near.fit("moon ~ .", moons), "bagged": bag}.items():
    regions = model.plot_decision_regions(moons, resolution=40 + 3 * times)
    regions.save(f"plots/moons_{name}.png", verbose=False)

# Drawing columns needs more than two, so add the same plane turned by 45 degrees.
wide = moons.assign(rising=x[:, 0] + x[:, 1], falling=x[:, 0] - x[:, 1])
kinds = {
    "one model": near,
    "bagging": tb.bagging(near, times=times),
    "pasting": tb.bagging(near, times=times, sample_size=0.5, replace=False),
    "random subspaces": tb.bagging(near, times=times, mtry=2),
    "random patches": tb.bagging(near, times=times, sample_size=0.5, replace=False, mtry=2),
}
folds = tb.vfold_cv(wide, v=5, strata="moon")
scores = {
    name: spec.fit_resamples("moon ~ .", folds).collect_metrics().set_index(".metric")["mean"]
    for name, spec in kinds.items()
}
print("\nBy 5-fold cross-validation:", pd.DataFrame(scores).T.round(3), sep="\n")
