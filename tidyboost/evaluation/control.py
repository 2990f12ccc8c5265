"""The options of a search, and the `control_*` functions that set them."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Any, ParamSpec, TypedDict, Unpack

from tidyboost.arguments import file_path, flag, require_known, seconds_of, whole
from tidyboost.data.outcome import EventLevel
from tidyboost.docstrings import with_args
from tidyboost.errors import SpecError
from tidyboost.fitted.model import FittedModel
from tidyboost.r_names import refusing_r_arguments
from tidyboost.seeds import resolve_seed

P = ParamSpec("P")

CONTROL_ARGS = {
    "save_pred": """Whether to keep the out-of-fold predictions. Default: they are kept while they
        fit in 200 MB. If they were not kept, `collect_predictions` can still refit one
        candidate to get them.""",
    "event_level": """The positive class, as a label, `"first"` or `"second"`. Default: the
        engine's `event_level`, or else the first level of a categorical outcome, or 1 if
        the classes are 0 and 1.""",
    "extract": """A function that is called with each fitted model. `collect_extracts` returns
        what it gave. Candidates then cannot share a fit, so the search may be slower.
        Default: nothing is extracted.""",
    "verbose": """Whether to report progress. Default: a progress bar in a terminal or a notebook,
        and nothing elsewhere. There, True logs lines to the `tidyboost` logger.""",
    "seed": "The random seed of the fits and the grid. Default: the last `set_seed` value.",
    "n_jobs": """The number of threads or workers to use, or -1 for all. Default: that of an active
        `joblib.parallel_config`, or else every core.""",
    "checkpoint": """The path of an SQLite file that stores each fit's scores as they arrive.
        Running the same script again resumes from it. Default: no checkpoint.""",
    "checkpoint_tag": """A version label, which a checkpoint needs if one of the model's arguments
        is a function of your own. Change it whenever the function, or anything that it
        reads, changes. Default: no tag.""",
    "time_limit": """Minutes, or a `timedelta`, after which the search stops and returns the scores
        that it has. Default: no limit.""",
    "one_step": """If True, a recipe with `set_time` looks back on the true outcomes of the assessed
        rows, so that each is scored one period ahead. Default: False, for the real forecast.""",
    "allow_par": "False is R's way to write `n_jobs=1`. Default: True.",
    "save_workflow": """Accepted for R's sake and ignored, since results always hold their
        workflow. Default: False.""",
    "parallel_over": """Accepted for R's sake and ignored, since folds and candidates both run in
        parallel.""",
}


class Options(TypedDict, total=False):
    """The keyword arguments that every `control_*` function takes. See `CONTROL_ARGS`."""

    save_pred: bool | None
    event_level: EventLevel
    extract: Callable[[FittedModel], Any] | None
    verbose: bool | None
    seed: int | None
    n_jobs: int | None
    checkpoint: str | os.PathLike[str] | None
    checkpoint_tag: str | None
    time_limit: float | timedelta | None
    one_step: bool
    allow_par: bool
    save_workflow: bool
    parallel_over: str | None


@dataclass(frozen=True)
class Control:
    """The options of a search. Every `control_*` function returns this one type.

    `CONTROL_ARGS` describes the fields that users set. `label` names a search within a workflow
    set or a nested search, so that several can share a checkpoint.
    """

    save_pred: bool | None = None
    event_level: EventLevel = None
    extract: Callable[[FittedModel], Any] | None = None
    verbose: bool | None = None
    seed: int | None = None
    n_jobs: int | None = None
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_tag: str | None = None
    time_limit: float | timedelta | None = None
    one_step: bool = False
    label: str = ""

    # `control_race`, `control_bayes` and `control_sim_anneal` describe and check these.
    burn_in: int = 3
    alpha: float = 0.05
    num_ties: int = 10
    randomize: bool = True
    verbose_elim: bool = False
    no_improve: float | None = None
    batch_size: int = 4
    verbose_iter: bool = False
    restart: float = 8
    radius: tuple[float, float] = (0.05, 0.15)
    flip: float = 0.75
    cooling_coef: float = 0.02

    def __post_init__(self) -> None:
        for name in ("save_pred", "verbose"):
            if getattr(self, name) is not None:
                flag(name, getattr(self, name))
        flag("one_step", self.one_step)
        if self.extract is not None and not callable(self.extract):
            raise SpecError("`extract` must be a function that takes a fitted model.")
        if self.n_jobs is not None and whole("n_jobs", self.n_jobs, minimum=-1) != -1:
            whole("n_jobs", self.n_jobs)
        resolve_seed(self.seed)
        if self.time_limit is not None:
            seconds_of("time_limit", self.time_limit)
        self._check_checkpoint()

    @property
    def seconds(self) -> float | None:
        """The time limit in seconds, if there is one."""
        return None if self.time_limit is None else seconds_of("time_limit", self.time_limit, 60)

    def _check_checkpoint(self) -> None:
        if not isinstance(self.checkpoint_tag, str | None):
            raise SpecError(f"`checkpoint_tag` must be text, not {self.checkpoint_tag!r}.")
        if self.checkpoint is None:
            return
        file_path("checkpoint", self.checkpoint)
        if self.extract is not None:
            raise SpecError(
                "`extract` needs every fitted model, and a `checkpoint` stores none. Search with "
                "the checkpoint, then extract from fit_resamples() of the candidates you want."
            )

    def __repr__(self) -> str:
        values = ((field, getattr(self, field.name)) for field in fields(self))
        given = [f"{f.name}={value!r}" for f, value in values if repr(value) != repr(f.default)]
        return f"control({', '.join(given)})"


def build_control(options: Options, **own: Any) -> Control:
    """Build a `Control` from the shared options and a strategy's `own` ones."""
    require_known(options, [*Options.__annotations__, *own], "This control has no option")
    given: dict[str, Any] = {**options, **own}
    given.pop("save_workflow", None)
    given.pop("parallel_over", None)
    if not flag("allow_par", given.pop("allow_par", True)):
        given["n_jobs"] = 1
    return Control(**given)


def as_control(control: object) -> Control:
    """Validate the `control` argument of a search. None gives the defaults."""
    if control is None:
        return Control()
    if not isinstance(control, Control):
        raise SpecError(
            f"`control` must come from a function such as control_grid(), not {control!r}."
        )
    return control


def control_function(function: Callable[P, Control]) -> Callable[P, Control]:
    """Decorate a `control_*` function, so that `help()` shows and describes each of `Options`."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    defaults = {"one_step": False, "allow_par": True, "save_workflow": False}
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=defaults.get(name))
        for name in Options.__annotations__
    ]
    signature = signature.replace(parameters=[*own, *shared])
    vars(function)["__signature__"] = signature
    function.__doc__ = with_args(function.__doc__, signature, CONTROL_ARGS)
    return refusing_r_arguments(function)


@control_function
def control_grid(**options: Unpack[Options]) -> Control:
    """Set the options of `tune_grid`, such as parallelism, checkpointing and a time limit.

    Returns:
        The options, to pass as `control=`.

    Examples:
        >>> tb.control_grid(save_pred=True, n_jobs=4)
        control(save_pred=True, n_jobs=4)
    """
    return build_control(options)


@control_function
def control_resamples(**options: Unpack[Options]) -> Control:
    """Set the options of `fit_resamples`, which are the same as those of `control_grid`.

    Returns:
        The options, to pass as `control=`.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> control = tb.control_resamples(extract=lambda model: len(model.tidy()))
        >>> results = tb.linear_reg().fit_resamples("Y ~ X", folds, control=control)
        >>> results.collect_extracts()[".extracts"].tolist()
        [2, 2, 2]
    """
    return build_control(options)


@control_function
def control_last_fit(**options: Unpack[Options]) -> Control:
    """Set the options of `last_fit`, which are the same as those of `control_grid`.

    Returns:
        The options, to pass as `control=`.

    Examples:
        >>> tb.control_last_fit(event_level="second")
        control(event_level='second')
    """
    return build_control(options)
