"""Call Cubist's C code, which reads and writes text.

The package's estimator is passed over. It orders levels by their hashes, which differ between
processes, fails on a level with a dot in it, and cannot predict from a saved model's text or from
a part of a committee. These bindings are private, so the extra pins the package's minor version.
"""

import threading
from dataclasses import dataclass

import numpy as np
from cubist import cubist
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.errors import FitError
from tidyboost.protocols.engine import Args

_LOCK = threading.Lock()  # the C code keeps its state in global variables
_LARGEST = 1e38  # it reads numbers into 32 bits


@dataclass(frozen=True, eq=False)
class Attributes:
    """The columns that Cubist is given. It sees only numbers, never a user's names or levels.

    Attributes:
        columns: Their positions in the design matrix.
        level_counts: The number of levels of each, or 0 if it is numeric.
        ordered: Whether its levels have an order.
    """

    columns: Ints
    level_counts: Ints
    ordered: NDArray[np.bool_]

    @property
    def names(self) -> list[str]:
        """Each column's position, after `c` if it is categorical and otherwise `x`."""
        pairs = zip(self.columns, self.level_counts, strict=True)
        return [f"{'c' if count else 'x'}{column}" for column, count in pairs]

    def declarations(self) -> str:
        """The text of Cubist's names file."""
        lines = ["y.", "y: continuous."]
        for name, count, ordered in zip(self.names, self.level_counts, self.ordered, strict=True):
            levels = "[ordered] " * bool(ordered) + ",".join(map(str, range(count)))
            lines.append(f"{name}: {levels if count else 'continuous'}.")
        return "\n".join(lines) + "\n"


def data_file(*blocks: Floats) -> bytes:
    """The text of Cubist's data file, from the outcome, the columns and any weights."""
    table = np.column_stack(blocks).clip(-_LARGEST, _LARGEST) + 0.0  # no level is called -0
    line = ",".join(["%.15g"] * table.shape[1]) + "\n"
    return "".join([line % tuple(row.tolist()) for row in table]).replace("nan", "?").encode()


def train(attributes: Attributes, data: bytes, args: Args, *, weighted: bool) -> str:
    """Fit the rules, and return the text of the model."""
    names = attributes.declarations() + "case weight: continuous.\n" * weighted
    with _LOCK:
        model, report = cubist._cubist(
            namesv_=names.encode(),
            datav_=data,
            unbiased_=args["unbiased"],
            compositev_=b"no",
            neighbors_=0,
            committees_=args["committees"],
            sample_=0,
            seed_=0,
            rules_=args["max_rules"],
            extrapolation_=args["extrapolation"] / 100,
            cv_=0,
            modelv_=b"",
            outputv_=b"",
        )
    _check(report)
    lines = model.decode().splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith('att="case weight"'))


def predict(attributes: Attributes, model: str, cases: bytes, neighbors: bytes) -> Floats:
    """Predict the rows of one data file. A model that uses neighbors finds them in the other."""
    names, out = attributes.declarations().encode(), np.full(cases.count(b"\n"), np.nan)
    with _LOCK:
        _, report = cubist._predictions(cases, names, neighbors, model.encode(), out, b"")
    _check(report)
    return out


def _check(report: bytes) -> None:
    _, found, problem = report.decode(errors="replace").partition("***")
    if found:
        raise FitError(f"Cubist failed: {' '.join(problem.split()):.300}")
