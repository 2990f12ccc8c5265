"""`auto_ml`, the spec of a model that finds its own members."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from tidyboost.arguments import one_of, seconds_of, whole
from tidyboost.data.outcome import Mode
from tidyboost.ensembles.base import MEMBERS
from tidyboost.ensembles.members import Members
from tidyboost.ensembles.spec import ENGINE, as_member
from tidyboost.errors import SpecError, listing
from tidyboost.evaluation.control import Control, as_control
from tidyboost.models.specs import ModelSpec
from tidyboost.protocols.engine import Args, Engine
from tidyboost.scoring.metric import Metric
from tidyboost.scoring.sets import named_metric
from tidyboost.workflows._workflow import Workflow

_CONTROLLED = ("verbose", "seed", "n_jobs", "checkpoint", "checkpoint_tag", "event_level")


@dataclass(frozen=True, repr=False)
class AutoSpec(ModelSpec):
    """The model specification that `auto_ml` returns.

    Attributes:
        candidates: The user's own candidates. One with no preprocessor gets `auto_recipe`.
        removed: The names of the portfolio's candidates that the user took out.
        control: How to run the search. It is not saved with a model.
    """

    candidates: Members = field(default_factory=dict)
    removed: tuple[str, ...] = ()
    control: Control | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        args = dict(self.args)
        if args["time_limit"] is not None:
            args["time_limit"] = seconds_of("time_limit", args["time_limit"], 60) / 60
        for name, minimum in ("max_models", 1), ("max_members", 1), ("v", 2):
            args[name] = None if args[name] is None else whole(name, args[name], minimum)
        if isinstance(args["metric"], str):
            args["metric"] = named_metric(args["metric"])
        if not isinstance(args["metric"], Metric | None):
            raise SpecError(f"`metric` must be one metric, such as rmse, not {args['metric']!r}.")
        object.__setattr__(self, "args", args)

    @property
    def infers_mode(self) -> bool:
        """Whether the mode is left to the outcome."""
        return self.mode is None

    def check_engine_name(self) -> None:
        """Raise unless the engine is the only one that there is."""
        one_of("engine", self.engine, (ENGINE,))

    def load_engine(self) -> Engine[Any, Any]:
        """The engine. Each candidate's library is imported only when its turn comes."""
        from tidyboost.automl.engine import AutoML

        return AutoML(self.args["metric"], as_control(self.control))

    def engine_args(self) -> Args:
        """Its own arguments and its candidates."""
        args, control = dict(ModelSpec.engine_args(self)), as_control(self.control)
        if "max_models" not in args:
            args.setdefault("time_limit", 1)
        if control.event_level is not None:
            args["event_level"] = control.event_level
        return args | {MEMBERS: self.candidates, "removed": self.removed}

    def __repr__(self) -> str:
        given = {"mode": self.mode, **self.args, **self.native}
        given["metric"] = getattr(given["metric"], "name", None)
        given["candidates"] = [*self.candidates] or None
        own = [f"{name}={value!r}" for name, value in given.items() if value is not None]
        return f"auto_ml({', '.join(own)})"


def auto_ml(
    mode: Mode | None = None,
    engine: str = ENGINE,
    *,
    time_limit: float | timedelta | None = None,
    max_models: int | None = None,
    metric: Metric | str | None = None,
    candidates: Mapping[str, ModelSpec | Workflow | None] | None = None,
    max_members: int | None = None,
    v: int | None = None,
    control: Control | None = None,
) -> ModelSpec:
    """Specify a model that finds a good blend of boosters, networks and other models by itself.

    Its `fit` takes a raw table. It cross-validates candidates from a portfolio, each with the
    recipe that `auto_recipe` writes, keeps their fold models, and blends them. It uses LightGBM and
    CatBoost if they are installed, which `pip install "tidyboost[auto]"` does.

    Args:
        mode: "classification" or "regression". Default: classification if the outcome holds labels
            or booleans, and regression if it holds fractions. Whole numbers need a mode.
        engine: Must be "tidyboost" (default).
        time_limit: Minutes, or a `timedelta`, within which `fit` returns. Default: 1, or no limit
            if `max_models` is given.
        max_models: Number of candidates to try. Without a `time_limit`, the result then does not
            depend on the machine's speed or on the number of workers. Default: no limit.
        metric: The metric that the blend is chosen by, or its name. Default: `rmse` for regression,
            and `mn_log_loss` for classification.
        candidates: Your own model specs or workflows by name, which are tried first. One with the
            name of a candidate in the portfolio replaces it, and None removes it. Default: the
            portfolio as it is.
        max_members: Maximum number of candidates in the blend. Fewer make a smaller and faster
            model, which is usually a little less accurate. Default: no limit.
        v: Number of folds. When time is short, candidates are compared on only some of them.
            Default: 8.
        control: The options `checkpoint`, `checkpoint_tag`, `n_jobs`, `verbose`, `seed` and
            `event_level`, from `control_grid`. Default: that function's defaults.

    Returns:
        An unfitted `ModelSpec`. Its fitted model also has `rank_results`, `collect_metrics`,
        `extract_workflow` and `autoplot`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> model = tb.auto_ml(max_models=1).fit("Y ~ X", sine)
        >>> model.predict(sine).shape
        (200, 1)
    """
    if candidates is not None and not isinstance(candidates, Mapping):
        raise SpecError("`candidates` must be a dict of model specs or workflows, by name.")
    given = {str(name): each for name, each in (candidates or {}).items()}
    if reserved := [name for name in given if name in ("baseline", "best")]:
        raise SpecError(f"auto_ml() uses the name {listing(reserved)} itself. Choose another.")
    own = {name: as_member(name, each) for name, each in given.items() if each is not None}
    if tuned := [name for name, member in own.items() if member.tunables()]:
        raise SpecError(
            f"The candidate {listing(tuned)} has a tune() placeholder, but auto_ml() fits each as "
            "it is. Give it a value, or add a candidate for each value."
        )
    options = vars(as_control(control)).items()
    if unused := [n for n, v in options if n not in _CONTROLLED and v != getattr(Control(), n)]:
        raise SpecError(
            f"auto_ml() has no use for the control's {listing(unused)}. It takes "
            f"{listing(_CONTROLLED)} from a control, and has a `time_limit` of its own."
        )
    args = {"time_limit": time_limit, "max_models": max_models, "metric": metric}
    args |= {"max_members": max_members, "v": v}
    removed = tuple(name for name in given if name not in own)
    return AutoSpec("auto_ml", args, engine, mode, candidates=own, removed=removed, control=control)
