"""`rand_forest` on scikit-learn's forests."""

import math
from collections.abc import Collection, Iterator, Sequence

from sklearn import ensemble

from tidyboost.arguments import whole
from tidyboost.data.columns import Floats
from tidyboost.data.design import Design
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.sampling import cuts_at_random
from tidyboost.engines.scikit.copying import Copying, averaged, block_ends
from tidyboost.engines.scikit.stand import Stand
from tidyboost.protocols.booster import by_rising_trees
from tidyboost.protocols.engine import Args
from tidyboost.running.run import Run

_KINDS = {
    False: (ensemble.RandomForestRegressor, ensemble.RandomForestClassifier),
    True: (ensemble.ExtraTreesRegressor, ensemble.ExtraTreesClassifier),
}


class Forest(Copying):
    """With ranger's defaults. A factor is one column of level positions."""

    encoding = "codes"
    takes_gaps = True
    native_names = {"mtry": "max_features", "trees": "n_estimators", "min_n": "min_samples_split"}
    converted = ("mtry", "min_n")
    aliases = {**Copying.aliases, "num_threads": "n_jobs"}
    defaults = {"trees": 500}
    further = (
        *("splitrule", "max_depth", "min_samples_leaf", "min_impurity_decrease", "ccp_alpha"),
        *("bootstrap", "max_samples", "n_jobs"),
    )

    def check(self, args: Args, outcome: Outcome) -> None:
        """`mtry` and `min_n` are counts."""
        for name in self.converted:
            whole(name, args.get(name, 1))
        cuts_at_random(args)

    def path_params(self, args: Args) -> Collection[str]:
        """A small forest is the start of a large one."""
        return ("trees",)

    def predict_path(
        self, state: Stand, rows: Design, points: Sequence[Args], run: Run
    ) -> Iterator[tuple[int, Prediction]]:
        """Add trees to the mean in rising order."""
        return by_rising_trees(self.follow(state, rows, run), points)

    def fit(self, data: Floats, train: Design, args: Args, run: Run) -> Stand:
        """Grow blocks of trees by warm starts, so that the work can be cancelled."""
        params = {
            "max_features": min(args.get("mtry", math.isqrt(train.width)), train.width),
            "min_samples_split": args.get("min_n", 10 if train.classes else 5) + 1,
            "bootstrap": True,
            **self.params(args, train, run),
            "n_jobs": run.threads_within(args.get("n_jobs")),
        }
        kind = _KINDS[params.pop("splitrule", None) == "extratrees"][bool(train.classes)]
        library = kind(warm_start=True, **params)
        for library.n_estimators in block_ends(args["trees"]) if run.cancel else [args["trees"]]:
            run.check()
            library.fit(data, train.y, train.weights)
        return averaged(library.estimators_, library, train.classes)
