"""Register comparisons, and run one: warm up, take turns, take medians, compare scores."""

import gc
import statistics
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from benchmarks.frame.contenders import Python, Unavailable
from benchmarks.frame.targets import Target

BENCHMARKS = {}


def benchmark(function):
    """Register a function that returns a `Comparison`, or yields several, under its own name."""
    if BENCHMARKS.setdefault(function.__name__, function) is not function:
        raise ValueError(f"Two benchmarks are called {function.__name__}.")
    return function


@dataclass(frozen=True)
class Comparison:
    """Several ways to do one job.

    Attributes:
        contenders: Functions, or `Python`, `R` and `Script` objects, by name. The first is the
            subject of the targets, and the others' scores are compared with its score.
        targets: What the comparison should show.
        tolerance: The largest absolute difference between scores that agree: one number, or a dict
            by contender. None shows the scores without comparing them.
        cores: The cores that each contender may use. This holds joblib's count of cores, OpenMP
            and BLAS, in R too. Give a library with its own pool, such as catboost, its count.
        repeats: The number of timed runs, unless the command line gives one.
        warm: Whether each contender first makes one untimed run.
        case: What tells this comparison from the others of its benchmark.
    """

    contenders: Mapping[str, object]
    targets: Sequence[Target] = ()
    _: KW_ONLY
    tolerance: float | Mapping[str, float | None] | None = 1e-6
    cores: int = 1
    repeats: int = 3
    warm: bool = True
    case: str = ""

    def __post_init__(self):
        named = {name for target in self.targets for name in (target.peer, target.subject) if name}
        named |= set(self.tolerance) if isinstance(self.tolerance, Mapping) else set()
        if unknown := named - set(self.contenders):
            raise ValueError(f"{sorted(unknown)} are not among {list(self.contenders)}.")

    def run(self, repeats=None, clock="wall"):
        """An `Entry` for each contender, by name."""
        contenders = {
            name: Python(given) if callable(given) else given
            for name, given in self.contenders.items()
        }
        entries = {name: Entry(one.cores or self.cores) for name, one in contenders.items()}
        if any(entry.cores > 1 for entry in entries.values()):
            clock = "wall"  # CPU time cannot show a gain from more cores
        with ExitStack() as sessions:
            runners = {}
            for turn in range(-self.warm, repeats or self.repeats):
                for name, entry in entries.items():
                    if entry.skipped:
                        continue
                    try:
                        if name not in runners:
                            runners[name] = sessions.enter_context(
                                contenders[name].start(entry.cores)
                            )
                        gc.collect()
                        readings = runners[name]()
                    except Unavailable as reason:
                        entry.skipped = str(reason)
                    else:
                        if turn >= 0:
                            entry.record(readings, clock)
        return entries

    def tolerance_of(self, name):
        """How far a contender's score may lie from the first one's."""
        if isinstance(self.tolerance, Mapping):
            return self.tolerance.get(name, Comparison.tolerance)
        return self.tolerance


@dataclass
class Entry:
    """What was measured for one contender."""

    cores: int
    clock: str = ""
    skipped: str = ""
    quantities: dict = field(default_factory=dict)
    scores: list = field(default_factory=list)
    loads: list = field(default_factory=list)
    versions: dict = field(default_factory=dict)

    def record(self, readings, clock):
        readings = {"seconds": readings[clock], **readings}
        self.clock, self.versions = clock, readings.pop("versions", {})
        # The allowance keeps a coarse CPU clock from making a short run look parallel.
        self.loads.append(readings.pop("cpu") / (readings.pop("wall") + 0.02))
        score = readings.pop("score", None)
        if score is not None and (score := np.array(score, dtype=float).ravel()).size:
            self.scores.append(score)
            readings["score"] = float(score.mean())
        for quantity, value in readings.items():
            self.quantities.setdefault(quantity, []).append(value)

    @property
    def medians(self):
        return {name: statistics.median(values) for name, values in self.quantities.items()}

    @property
    def used_extra_cores(self):
        return bool(self.loads) and statistics.median(self.loads) > self.cores + 0.2

    def distance_from(self, other):
        """The largest difference between the two's scores in any turn; None if one has none."""
        if not (self.scores and other.scores):
            return None
        differences = [
            np.abs(ours - theirs).max() if ours.shape == theirs.shape else np.inf
            for ours, theirs in zip(self.scores, other.scores, strict=True)
        ]
        return float(np.max(differences))
