"""The interface to Optuna: ask a study for trials, and tell it their results."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.pruners import BasePruner, NopPruner, WilcoxonPruner
from optuna.samplers import BaseSampler, BruteForceSampler, TPESampler
from optuna.trial import FrozenTrial, Trial, TrialState, create_trial

from tidyboost.data.columns import Floats
from tidyboost.errors import SpecError, listing, wrap_errors
from tidyboost.params.ranges import Parameter, Quantitative, fingerprint, plain
from tidyboost.protocols.workflow import Candidate
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tuning.optuna_search.samplers import constraints_of, copy_of, named_values

Callback: TypeAlias = Callable[[optuna.Study, FrozenTrial], object]

_RANDOM_TRIALS = 4


class StudyAdapter:
    """An Optuna study, driven by ask and tell, on copies of the user's sampler and pruner.

    Its methods take losses, which are lower if better. The study holds the metric's own values.

    Attributes:
        prunes: Whether trials may be pruned at all.
        own_pruner: Whether the user's pruner decides that, in place of the paired t-test.
    """

    def __init__(
        self,
        ranges: Mapping[str, Parameter],
        direction: str,
        seed: int,
        sampler: BaseSampler | None,
        pruner: object,
        callbacks: Iterable[Callback] | None = None,
    ) -> None:
        self._callbacks = _checked_callbacks(callbacks)
        if pruner is not False and not isinstance(pruner, BasePruner | None):
            raise SpecError(
                "`pruner` must be an Optuna pruner, such as optuna.pruners.MedianPruner(), or "
                f"False for none, not {pruner!r}."
            )
        self.prunes = pruner is not False and not isinstance(pruner, NopPruner)
        self.own_pruner = self.prunes and pruner is not None
        self._sign = -1 if direction == "maximize" else 1
        self._space = {id: _distribution(parameter) for id, parameter in ranges.items()}
        _check_space(sampler, self._space)
        self._listed = {
            id: p.every() for id, p in ranges.items() if not isinstance(p, Quantitative)
        }
        if sampler is None:
            self._sampler: BaseSampler = TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
        else:
            self._sampler = copy_of(sampler)
        self._pruner: Any = copy.deepcopy(pruner) or NopPruner()
        self._study, self._starts_at_midpoints = self._new_study(), sampler is None
        # Optuna's own `stop` works only under Study.optimize. This one also pickles.
        self._stops: list[bool] = []
        self._study.stop = partial(self._stops.append, True)  # type: ignore[method-assign]

    @property
    def stopped(self) -> bool:
        """Whether a callback, or a sampler with nothing left to try, has stopped the study."""
        return bool(self._stops)

    def ask(self) -> tuple[Trial, Candidate]:
        """Start the next trial, and return it with its parameter values."""
        with quietly(), wrap_errors("The sampler"):
            if self._starts_at_midpoints and not self._study.get_trials(deepcopy=False):
                self._study.enqueue_trial(_midpoints(self._space))
            trial = self._study.ask(self._space)
        values = trial.params
        for id, listed in self._listed.items():
            values[id] = listed[int(self._space[id].to_internal_repr(values[id]))]
        return trial, values

    def should_prune(self, trial: Trial, losses: Floats, since: int) -> bool:
        """Report the folds from `since` on, and ask the user's pruner."""
        each_fold = isinstance(self._pruner, WilcoxonPruner)
        with quietly(), wrap_errors("The pruner"):
            for fold in range(since, len(losses)):
                so_far = losses[fold if each_fold else 0 : fold + 1]
                if np.isfinite(so_far).any():
                    trial.report(self._sign * float(np.nanmean(so_far)), fold + 1)
            return self.own_pruner and trial.should_prune()

    def tell(self, trial: Trial, state: str, loss: float, attrs: Mapping[str, Any]) -> bool:
        """End a trial as `COMPLETE`, `PRUNED` or `FAIL`. Return whether it is feasible."""
        with quietly(), wrap_errors("The sampler"):
            for name, value in attrs.items():
                trial.set_user_attr(name, value)
            value = self._sign * loss if state == "COMPLETE" else None
            self._study.tell(trial, value, TrialState[state])
            return all(each <= 0 for each in trial.constraints.values())

    def call_back(self, trial: Trial) -> None:
        """Show a trial that has ended to the user's callbacks."""
        for callback in self._callbacks:
            frozen = self._study.get_trials(deepcopy=False)[trial.number]
            with wrap_errors("A callback"):
                callback(self._study, copy.deepcopy(frozen))

    def is_feasible(self, values: Candidate, attrs: Mapping[str, Any]) -> bool:
        """Whether a candidate that the sampler did not suggest meets its constraints."""
        return all(each <= 0 for each in self._constraints(values, attrs).values())

    def add_initial(self, values: Candidate, loss: float, attrs: Mapping[str, Any]) -> int | None:
        """Add a candidate that is already scored. Return its number, or None if out of range."""
        params = self._params(values)
        if not all(_within(params[id], each) for id, each in self._space.items()):
            return None
        trial = create_trial(
            value=self._sign * loss,
            params=params,
            distributions=self._space,
            user_attrs=dict(attrs),
            constraints=self._constraints(values, attrs),
        )
        self._study.add_trial(trial)
        return len(self._study.get_trials(deepcopy=False)) - 1

    def revise(self, losses: Mapping[int, float]) -> None:
        """Change the losses of complete trials, by their numbers."""
        trials = self._study.get_trials(deepcopy=False)  # the objects that the sampler reads
        for number, loss in losses.items():
            trials[number].value = self._sign * loss

    def _params(self, values: Candidate) -> dict[str, Any]:
        """A candidate's values, with the study's labels for those that are listed."""
        params = {id: values[id] for id in self._space}
        for id, distribution in self._space.items():
            if isinstance(distribution, CategoricalDistribution):
                keys = map(fingerprint, self._listed[id])
                labels = dict(zip(keys, distribution.choices, strict=True))
                params[id] = labels.get(fingerprint(values[id]), values[id])
        return params

    def _constraints(self, values: Candidate, attrs: Mapping[str, Any]) -> dict[str, float]:
        if (constraints := constraints_of(self._sampler)) is None:
            return {}
        trial: FrozenTrial = create_trial(state=TrialState.RUNNING, user_attrs=dict(attrs))
        trial.params, trial.distributions = self._params(values), self._space
        with wrap_errors("`constraints_func`"):
            return {str(at): float(value) for at, value in enumerate(constraints(trial))}

    def finished(self) -> optuna.Study:
        """A new study that has only the finished trials."""
        study = self._new_study()
        study.add_trials(trial for trial in self._study.trials if trial.state.is_finished())
        return study

    def _new_study(self) -> optuna.Study:
        with quietly():
            return optuna.create_study(
                study_name="tidyboost",  # Hyperband hashes the name, which is otherwise random
                direction="maximize" if self._sign < 0 else "minimize",
                sampler=self._sampler,
                pruner=self._pruner,
            )


def _checked_callbacks(callbacks: object) -> list[Callback]:
    if callbacks is None:
        return []
    if isinstance(callbacks, Iterable) and all(map(callable, listed := list(callbacks))):
        return listed
    raise SpecError(
        "`callbacks` must be a list of functions that take a study and a trial, as in "
        "callbacks=[lambda study, trial: print(trial.value)]."
    )


def _check_space(sampler: BaseSampler | None, space: Mapping[str, BaseDistribution]) -> None:
    """Raise if the sampler would suggest values that are outside the search space."""
    for id, values in named_values(sampler).items():
        if id not in space:
            raise SpecError(
                f"The sampler has values for {id!r}, which is not set to tune(). "
                f"The tuned parameters are {listing(space)}."
            )
        if outside := [value for value in map(plain, values) if not _within(value, space[id])]:
            raise SpecError(
                f"The sampler gives {id!r} the values {listing(outside)}, outside its range. "
                "Widen the range in tune(), or change the sampler's values."
            )
    continuous = [id for id, each in space.items() if isinstance(each, FloatDistribution)]
    if isinstance(sampler, BruteForceSampler) and continuous:
        raise SpecError(
            f"BruteForceSampler cannot try every value of {listing(continuous)}. List the values, "
            "as in tune(values=[0.1, 0.3])."
        )


def _distribution(parameter: Parameter) -> BaseDistribution:
    """Convert a parameter's range to Optuna's form. Values that it cannot hold get labels."""
    if isinstance(parameter, Quantitative):
        assert parameter.upper is not None
        log = bool(parameter.log_base)
        if parameter.whole:
            return IntDistribution(int(parameter.lower), int(parameter.upper), log=log)
        return FloatDistribution(parameter.lower, parameter.upper, log=log)
    values = parameter.every()
    simple = all(isinstance(value, bool | int | float | str | None) for value in values)
    if simple and len(set(values)) == len(values):
        return CategoricalDistribution(values)
    return CategoricalDistribution([f"{at}: {value!r}" for at, value in enumerate(values)])


def _midpoints(space: Mapping[str, BaseDistribution]) -> dict[str, float]:
    """The middle of each numeric range, which is more often good than a random point is."""
    middle = {}
    for id, each in space.items():
        if isinstance(each, IntDistribution | FloatDistribution):
            value = math.sqrt(each.low * each.high) if each.log else (each.low + each.high) / 2
            value = min(max(value, each.low), each.high)
            middle[id] = round(value) if isinstance(each, IntDistribution) else value
    return middle


def _within(value: object, distribution: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return isinstance(value, bool | int | float | str | None) and value in distribution.choices
    kinds = int if isinstance(distribution, IntDistribution) else int | float
    return isinstance(value, kinds) and bool(distribution.low <= value <= distribution.high)


@contextmanager
def quietly() -> Iterator[None]:
    """Silence Optuna's log lines and warnings."""
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with caught_warnings():
            yield
    finally:
        optuna.logging.set_verbosity(level)
