"""What the xgboost, LightGBM and CatBoost engines share.

Each of the three libraries has a folder with the same files:

| File | Job |
|---|---|
| `engine` | The engine and its fitted state |
| `arguments` | Check the user's arguments, and turn them into the library's parameters |
| `objectives` | Losses and stopping metrics: the outcomes that they suit, and their units |
| `serialization` | Write the library's own file format, and validate it before it is read |
| `tree_export` | Read one tree, for `plot_tree` |

`intercepts`, beside this file, has the formulas for where a booster with an offset starts.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, Literal, NoReturn, TypeAlias

from numpy.typing import NDArray

from tidyboost.arguments import flag, proportion, whole
from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.errors import SpecError, did_you_mean, listing
from tidyboost.params import dials
from tidyboost.params.ranges import Parameter
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args, Native
from tidyboost.protocols.inspection import State
from tidyboost.runtime.context import FitContext

Task: TypeAlias = Literal["regression", "binary", "multiclass", "quantile", "censored"]
"""The kind of problem, which decides a library's default objective."""

_TASKS: dict[Mode, Task] = {
    "regression": "regression",
    "quantile regression": "quantile",
    "censored regression": "censored",
}


class LibraryBooster(Booster[Native, State]):
    """The base class of the three engines. `mtry` is a count, or a proportion if `counts=False`.

    Attributes:
        objective_arg: The argument that names the objective.
        offset_objectives: The objectives that a message suggests for an offset, by their link.
    """

    modes: ClassVar[Collection[Mode]] = ("classification", "regression", "quantile regression")
    supports_missing = supports_offset = threaded = True
    converted = ("mtry",)
    metric_args = ("eval_metric", "metric")
    objective_arg: ClassVar[str] = "objective"
    offset_objectives: ClassVar[Mapping[Literal["log", "identity", "logit"], str]]

    def ranges_given(self, args: Args) -> Mapping[str, Parameter]:
        """The tuning ranges, with that of a proportion for `mtry` if `counts=False`."""
        by_proportion = args.get("counts") is False
        return {**self.ranges, "mtry": dials.mtry_prop()} if by_proportion else self.ranges

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless `mtry` is in the right units, and any `num_class` fits the outcome."""
        if args.get("num_class", len(outcome.levels)) != len(outcome.levels):
            raise SpecError(f"`num_class` is found from {outcome.name!r}. Leave it out.")
        if "mtry" not in args:
            return
        if not flag("counts", args.get("counts", True)):
            proportion("mtry", args["mtry"], one=True)
        elif args["mtry"] < 1:
            raise SpecError(
                f"`mtry` is a count of columns, not {args['mtry']}. For a proportion, use "
                f"set_engine({self.name!r}, counts=False)."
            )
        else:
            whole("mtry", args["mtry"])

    def check_offset(self, args: Args, outcome: Outcome) -> None:
        """Raise unless the user has named an objective, and so chosen the offset's scale."""
        if (task := task_of(outcome)) not in ("regression", "binary"):
            raise SpecError(
                f"The {self.name} engine takes an offset only in regression and with two classes. "
                "Make the column a predictor."
            )
        if self.objective_arg in args:
            return
        names = self.offset_objectives
        advice = f"{names['logit']!r}), for an offset that is the log odds of the second class"
        if task == "regression":
            advice = (
                f"{names['log']!r}) for counts with offset(log(exposure)), or "
                f"objective={names['identity']!r} for an offset in the outcome's units"
            )
        raise SpecError(
            "An offset is on the scale of the objective's link, so name the objective: "
            f"set_engine({self.name!r}, objective={advice}."
        )

    def validation_loss(
        self, state: State, rows: DesignMatrix, args: Args, context: FitContext
    ) -> Callable[[range], Sequence[float]]:
        """Score the validation set by the mode's own loss, in the user's units."""
        losses = super().validation_loss(state, rows, args, context)
        return lambda counts: [loss * rows.rescaling.scale for loss in losses(counts)]

    def event_args(self, args: Args) -> Collection[str]:
        """The class weight and the monotone constraints, which both refer to the event."""
        own = [name for name in ("scale_pos_weight", "monotone_constraints") if name in args]
        return [*super().event_args(args), *own]


def task_of(outcome: Outcome) -> Task:
    """The kind of problem that an outcome poses."""
    return _TASKS.get(outcome.mode, "binary" if len(outcome.levels) == 2 else "multiclass")


def refuse_with_offset(setting: str, reason: str) -> NoReturn:
    """Raise for a setting under which a library cannot add an offset."""
    raise SpecError(
        f"An offset cannot be used with {setting}, which {reason}. Change that, or make the "
        "offset's column a predictor."
    )


def refuse_own_level(name: str) -> NoReturn:
    """Raise for an argument that gives a quantile's level, which is the mode's job."""
    raise SpecError(
        f"In quantile regression the levels come from set_mode(quantile_levels=). Leave {name} out."
    )


def require_suitable(kind: str, name: str, suitable: Collection[str], subject: str) -> None:
    """Raise unless an objective or a metric is one of those that suit `subject`."""
    if name not in suitable:
        raise SpecError(
            f"The {kind} {name!r} does not suit {subject}. "
            f"Choose one of {listing(suitable, len(suitable))}.{did_you_mean(name, suitable)}"
        )


def refuse_ranking(name: str) -> NoReturn:
    """Raise for an objective or a metric that ranks the rows within queries."""
    raise SpecError(
        f"{name!r} ranks the rows within each query, and tidyboost has no queries. "
        "Choose an objective and a metric for regression or classification."
    )


def check_monotone(args: Args, *, multiclass: bool) -> None:
    """Raise if monotone constraints are given under a multiclass objective."""
    if multiclass and args.get("monotone_constraints") is not None:
        raise SpecError(
            "Under a multiclass objective, `monotone_constraints` would move every class's score "
            "the same way, and so constrain no probability. Leave them out."
        )


def mtry_proportion(args: Args, n_columns: int) -> float:
    """`mtry` as a proportion of the columns."""
    return float(min(args["mtry"] / n_columns, 1) if args.get("counts", True) else args["mtry"])


def to_prediction(values: Floats, rows: DesignMatrix, event: int | None) -> Prediction:
    """Wrap a library's output: numbers, the probability of `event`, or one for each class."""
    if rows.mode == "regression":
        return Prediction(values)
    if rows.mode == "quantile regression":
        return Prediction(values.reshape(len(rows), -1))
    if event is not None:
        return Prediction.of_event(values, event)
    # One-against-all probabilities do not sum to 1 by themselves.
    return Prediction.of_probabilities(values / values.sum(axis=1, keepdims=True))


def require(condition: Any) -> None:
    """Assert a condition on a saved booster. `load` reports a failure as a damaged file."""
    if not condition:
        raise ValueError("a booster's trees do not fit together")


def within(indices: NDArray[Any], length: int) -> bool:
    """Whether all the indices are valid in an array of this length."""
    return bool(((indices >= 0) & (indices < length)).all())
