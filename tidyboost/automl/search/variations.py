"""Ask Optuna for variations of the candidates that have weight."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tidyboost.automl.portfolio import Entry, variation_ranges
from tidyboost.automl.search.standings import Standings
from tidyboost.seeds import derive_seed

if TYPE_CHECKING:
    import optuna

_RANDOM_TRIALS = 4


class Variations:
    """A study for each line of the portfolio, which is asked in proportion to its weight."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._studies: dict[str, optuna.Study] = {}
        self._asked = Counter[str]()
        self._open: dict[str, tuple[optuna.Study, optuna.Trial]] = {}

    def ask(self, standings: Standings, count: int) -> list[Entry]:
        """Suggest some candidates. There are none if no member has an argument to vary."""
        weights, entries = Counter[str](), {bag.name: bag.entry for bag in standings.bags}
        for bag, weight in standings.weighted:
            if variation_ranges(bag.entry) and not bag.inputs:
                weights[bag.entry.parent or bag.name] += round(1000 * weight)
        suggested = []
        for _ in range(count if weights else 0):
            parent = max(weights, key=lambda name: weights[name] / (1 + self._asked[name]))
            self._asked[parent] += 1
            name = f"{parent}_{self._asked[parent]}"
            while name in entries:
                name += "_"
            suggested.append(self._suggest(entries[parent], name))
        return suggested

    def tell(self, standings: Standings) -> None:
        """Report the losses of the last suggestions. One that was not tried counts as the worst."""
        losses = {bag.name: standings.loss(bag) for bag in standings.bags if bag.name in self._open}
        for name, (study, trial) in self._open.items():
            study.tell(trial, losses.get(name, float("inf")))
        self._open.clear()

    def _suggest(self, parent: Entry, name: str) -> Entry:
        import optuna

        from tidyboost.tuning.optuna_search.study import quietly

        with quietly():
            if parent.name not in self._studies:
                seed = derive_seed(self._seed, parent.name) % 2**32
                sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
                self._studies[parent.name] = optuna.create_study(sampler=sampler)
            trial = self._studies[parent.name].ask()
            values: dict[str, Any] = {}
            for argument, (low, high) in variation_ranges(parent).items():
                if isinstance(parent.args[argument], int):
                    values[argument] = trial.suggest_int(argument, int(low), int(high), log=True)
                else:
                    value = trial.suggest_float(argument, low, high, log=True)
                    values[argument] = float(f"{value:.3g}")
        self._open[name] = self._studies[parent.name], trial
        return replace(parent, name=name, parent=parent.name, args={**parent.args, **values})
