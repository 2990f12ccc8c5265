"""The options of a search."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Any, TypedDict, Unpack

from tidyboost.arguments import file_path, flag, require_known, seconds_of, whole
from tidyboost.data.outcome import EventLevel
from tidyboost.errors import SpecError
from tidyboost.fitted.model import FittedModel
from tidyboost.seeds import resolve_seed


class Options(TypedDict, total=False):
    """What every `control_*` function takes. `control_grid` describes them."""

    save_pred: bool | None
    event_level: EventLevel
    extract: Callable[[FittedModel], Any] | None
    verbose: bool | None
    seed: int | None
    n_jobs: int | None
    checkpoint: str | os.PathLike[str] | None
    checkpoint_tag: str | None
    time_limit: float | timedelta | None
    allow_par: bool
    save_workflow: bool
    parallel_over: str | None


@dataclass(frozen=True)
class Control:
    """The one options type, which every `control_*` function builds."""

    save_pred: bool | None = None
    event_level: EventLevel = None
    extract: Callable[[FittedModel], Any] | None = None
    verbose: bool | None = None
    seed: int | None = None
    n_jobs: int | None = None
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_tag: str | None = None
    time_limit: float | timedelta | None = None
    label: str = ""

    # These belong to one strategy, whose control function describes and checks them.
    burn_in: int = 3
    alpha: float = 0.05
    num_ties: int = 10
    randomize: bool = True
    verbose_elim: bool = False
    no_improve: float | None = None
    batch_size: int = 4
    verbose_iter: bool = False

    def __post_init__(self) -> None:
        for name in ("save_pred", "verbose"):
            if getattr(self, name) is not None:
                flag(name, getattr(self, name))
        if self.extract is not None and not callable(self.extract):
            raise SpecError("`extract` must be a function that takes a fitted model.")
        if self.n_jobs is not None and self.n_jobs != -1:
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
        given = [f"{field.name}={value!r}" for field, value in values if value != field.default]
        return f"control({', '.join(given)})"


def build_control(options: Options, **own: Any) -> Control:
    """The control for the shared options, and those of one strategy."""
    require_known(options, [*Options.__annotations__, *own], "This control has no option")
    given: dict[str, Any] = {**options, **own}
    given.pop("save_workflow", None)
    given.pop("parallel_over", None)
    if not flag("allow_par", given.pop("allow_par", True)):
        given["n_jobs"] = 1
    return Control(**given)


def as_control(control: object) -> Control:
    """The `control` argument of a search."""
    if control is None:
        return Control()
    if not isinstance(control, Control):
        raise SpecError(
            f"`control` must come from a function such as control_grid(), not {control!r}."
        )
    return control


def control_grid(**options: Unpack[Options]) -> Control:
    """Options for `tune_grid`.

    Other Args:
        save_pred (bool): Whether to keep out-of-fold predictions. By default they are kept while
            they fit in 200 MB. One candidate's can always be asked for, and are made again.
        event_level (str): The class that is the event: a label, `"first"` or `"second"`.
        extract (Callable): A function of each fitted model, for `collect_extracts`. With it,
            every candidate gets a fit of its own.
        verbose (bool): Whether to report progress. By default a bar is shown on a terminal or in
            a notebook. Elsewhere, True logs lines to the `tidyboost` logger.
        seed (int): The seed of fits and grids. By default, the last `set_seed` value.
        n_jobs (int): The thread budget. By default, every core.
        checkpoint (str): An SQLite file that stores each fit's scores as they arrive. Running
            the same script again resumes from it.
        checkpoint_tag (str): Stands for a function among the model's arguments. Change it
            whenever the function, or anything that it reads, changes.
        time_limit (float): Minutes, or a `timedelta`, after which the search returns what it has.
        allow_par (bool): False is R's way to say `n_jobs=1`.
        save_workflow (bool): Does nothing, as results always hold their workflow.
        parallel_over (str): Does nothing, as folds and candidates both run in parallel.

    Example:
        `wf.tune_grid(folds, control=control_grid(save_pred=True, n_jobs=4))`
    """
    return build_control(options)


def control_resamples(**options: Unpack[Options]) -> Control:
    """Options for `fit_resamples`: those of `control_grid`."""
    return build_control(options)


def control_last_fit(**options: Unpack[Options]) -> Control:
    """Options for `last_fit`: those of `control_grid`."""
    return build_control(options)
