"""A fitted LightGBM booster, and how its output is read."""

from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import lightgbm as lgb
import numpy as np
from scipy.special import expit, softmax

from tidyboost.data.columns import Floats
from tidyboost.engines.lightgbm.arguments import boosting
from tidyboost.engines.lightgbm.base_scores import with_base_scores
from tidyboost.errors import SpecError

_LINKS: dict[str, Callable[[Floats], Floats]] = {
    "regression": np.asarray,
    "poisson": np.exp,
    "binary": expit,
    "multiclass": lambda scores: softmax(scores, axis=1),
}


@dataclass(frozen=True)
class LightGBMState:
    """A fitted LightGBM booster, with what is needed to read its output.

    Attributes:
        event: The class that is coded as 1, if the objective is binary.
        link: The key in `_LINKS` of what turns a sum of trees into a prediction, if any does.
        threads: The user's `num_threads`, if any.
        stalled: The rounds that found no split, and so added no tree.
        intercepts: Each output's base score, if the trees do not hold it. That is so beside an
            offset, and under dropout until the rounds are over.
    """

    booster: lgb.Booster
    event: int | None
    link: str | None
    threads: int | None
    stalled: list[int] = field(default_factory=list)
    intercepts: list[float] = field(default_factory=list)

    def length(self, rounds: int) -> int:
        """The library's count of iterations after so many rounds, or after all that it has."""
        return min(max(rounds - bisect(self.stalled, rounds), 1), self.booster.current_iteration())

    def copy(self, length: int = -1) -> "LightGBMState":
        """A copy of the first iterations (-1 for all), which holds no training data."""
        return replace(self, booster=lgb.Booster(model_str=self.booster.model_to_string(length)))

    def cut(self, rounds: int) -> "LightGBMState":
        """The model of the first rounds. A copy goes through text, so none is made needlessly."""
        length = self.length(rounds)
        return self.copy(length) if length < self.booster.current_iteration() else self

    def staged_values(self, x: Any, offset: Floats | None, threads: int) -> Callable[[int], Floats]:
        """A function from a count of rounds, which never decreases, to the predicted values."""
        scores: Any = 0
        done = 0

        def values(count: int) -> Floats:
            nonlocal scores, done
            length = self.length(count)
            if self.link is None:
                return np.asarray(self.booster.predict(x, 0, length, num_threads=threads))
            if done and boosting(self.booster.params) == "dart":  # earlier trees may have changed
                scores, done = 0, 0
            if length > done:
                new = self.booster.predict(x, done, length - done, True, num_threads=threads)
                scores, done = scores + new, length
            start = np.array(self.intercepts or 0) + (0 if offset is None else offset)
            return _LINKS[self.link](scores + start)

        return values

    def contributions(self, x: Floats, offset: Floats | None, threads: int) -> Floats:
        """SHAP values on the scale of the link. LightGBM leaves a forest's unaveraged."""
        booster, params = self.booster, self.booster.params
        if params.get("linear_tree"):
            raise SpecError(
                "LightGBM has no SHAP values with `linear_tree`. "
                "vi(method='permute') works for any model."
            )
        found = np.asarray(booster.predict(x, pred_contrib=True, num_threads=threads))
        if params.get("objective") in ("binary", "multiclassova"):
            found *= params.get("sigmoid", 1)
        found[:, x.shape[1] :: x.shape[1] + 1] += self.intercepts or 0  # each output's bias
        found[:, -1] += 0 if offset is None else offset
        return found / booster.current_iteration() if boosting(params) == "rf" else found

    def named_booster(self, names: list[str]) -> lgb.Booster:
        """A copy that holds the intercept, and the columns' names unless LightGBM refuses one."""
        text = self.booster.model_to_string()
        if self.intercepts:
            text = with_base_scores(text, self.intercepts)
        if all(name.isprintable() and name and not set(' []{}":,=') & set(name) for name in names):
            line = "\nfeature_names={}\n".format
            text = text.replace(line(" ".join(self.booster.feature_name())), line(" ".join(names)))
        return lgb.Booster(model_str=text)


State: TypeAlias = LightGBMState | list[LightGBMState]
"""One booster or, since LightGBM fits one quantile at a time, a booster for each level."""


def members(state: State) -> list[LightGBMState]:
    """The boosters of a state."""
    return state if isinstance(state, list) else [state]


def each_booster(state: State, change: Callable[[LightGBMState], LightGBMState]) -> State:
    """The state with each of its boosters changed."""
    return list(map(change, state)) if isinstance(state, list) else change(state)
