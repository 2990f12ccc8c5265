"""Validate, copy and inspect the user's Optuna sampler, which may wrap other samplers."""

import copy
import importlib.util
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from optuna.samplers import BaseSampler, CmaEsSampler, GPSampler, GridSampler, PartialFixedSampler
from optuna.trial import FrozenTrial

from tidyboost.errors import MissingExtraError, SpecError, wrap_errors

# Optuna would import these only after its random trials, well into the search.
_REQUIRED_LIBRARIES = {GPSampler: "torch", CmaEsSampler: "cmaes"}
_LOCKS = type(threading.Lock()), type(threading.RLock())


class _Lock:
    """A lock that can be copied and pickled, because results can be. A copy is a new lock."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.acquire, self.release = self._lock.acquire, self._lock.release

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lock, ()


def check_sampler(sampler: object) -> None:
    """Raise unless this is None, or a sampler whose libraries are installed."""
    if not isinstance(sampler, BaseSampler | None):
        raise SpecError(
            "`sampler` must be an Optuna sampler, such as optuna.samplers.TPESampler(seed=1), "
            f"not {sampler!r}."
        )
    for kind, library in _REQUIRED_LIBRARIES.items():
        needed = any(isinstance(each, kind) for each in _with_wrapped(sampler))
        if needed and importlib.util.find_spec(library) is None:
            raise MissingExtraError(f"{kind.__name__} needs {library}. Run: pip install {library}")


def copy_of(sampler: BaseSampler) -> BaseSampler:
    """Copy a sampler. The copy has its own locks, but the same `constraints_func` object."""
    parts = [part for each in _with_wrapped(sampler) for part in vars(each).values()]
    made: dict[int, object] = {id(part): _Lock() for part in parts if isinstance(part, _LOCKS)}
    if constraints := constraints_of(sampler):
        made[id(constraints)] = constraints
    with wrap_errors("Copying the sampler"):
        return copy.deepcopy(sampler, made)


def constraints_of(sampler: BaseSampler | None) -> Callable[[FrozenTrial], Sequence[float]] | None:
    """The sampler's `constraints_func`. Optuna has no public way to ask for it."""
    found = (getattr(each, "_constraints_func", None) for each in _with_wrapped(sampler))
    return next(filter(None, found), None)


def decides(sampler: BaseSampler | None, id: str) -> bool:
    """Whether the sampler must suggest a parameter, as it lists, fixes or may constrain it."""
    return constraints_of(sampler) is not None or id in named_values(sampler)


def named_values(sampler: BaseSampler | None) -> dict[str, list[Any]]:
    """The values that the sampler lists or fixes, by parameter."""
    named: dict[str, list[Any]] = {}
    for each in _with_wrapped(sampler):
        if isinstance(each, GridSampler):
            named = {id: list(values) for id, values in each._search_space.items()} | named
        elif isinstance(each, PartialFixedSampler):
            named = {id: [value] for id, value in each._fixed_params.items()} | named
    return named


def _with_wrapped(sampler: object) -> Iterator[BaseSampler]:
    """Yield a sampler, and every sampler that it wraps."""
    if isinstance(sampler, BaseSampler):
        yield sampler
        for part in vars(sampler).values():
            yield from _with_wrapped(part)
