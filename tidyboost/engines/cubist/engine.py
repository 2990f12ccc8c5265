"""The Cubist engine: committees of rules with linear models, adjusted by nearest neighbors."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tidyboost.arguments import flag, number, whole
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.levels import label
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Invariance, Rescaling
from tidyboost.engines.cubist import library
from tidyboost.engines.cubist.library import Attributes
from tidyboost.engines.cubist.rules import Condition, Rule, read_rules
from tidyboost.engines.linear.least_squares import INTERCEPT
from tidyboost.errors import DataError, SpecError
from tidyboost.params import dials
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext

_MAX_NEIGHBORS = 9
_PAIRS = 2000


@dataclass(frozen=True, eq=False)
class CubistState:
    """A fitted Cubist model.

    Attributes:
        model: The rules, in Cubist's own text format.
        attributes: The columns that the text refers to.
        rescaling: How the outcome was converted to the units of the text.
        committees: The number of members.
        neighbors: The number of training rows that adjust a prediction.
        rows: The outcome and columns of the training rows, or None if `neighbors` is 0.
        max_distance: The distance beyond which a row is no neighbor.
    """

    model: str
    attributes: Attributes
    rescaling: Rescaling
    committees: int
    neighbors: int
    rows: Floats | None
    max_distance: float

    def predict_each(
        self, x: Floats, points: Sequence[Args], context: FitContext
    ) -> Iterator[Floats]:
        """Predictions for several counts of `committees` and `neighbors`."""
        cases = library.data_file(np.full(len(x), np.nan), x[:, self.attributes.columns])
        training = b"" if self.rows is None else library.data_file(self.rows)
        for point in points:
            context.check()
            members = point.get("committees", self.committees)
            model = re.sub(r'entries="\d+"', f'entries="{members}"', self.model, count=1)
            if k := point.get("neighbors", self.neighbors):
                settings = f'insts="1" nn="{k}" maxd="{self.max_distance:.1f}"'
                model = model.replace('insts="0"', settings, 1)
            yield library.predict(self.attributes, model, cases, training if k else b"")

    def after_loading(self) -> "CubistState":
        """Raise unless the library can safely read the model and the rows."""
        members, width = read_rules(self.model, self.attributes), len(self.attributes.columns)
        has_rows = self.rows is not None and self.rows.shape[1:] == (1 + width,) and len(self.rows)
        allowed = range(_MAX_NEIGHBORS + 1 if has_rows else 1)
        if len(members) != self.committees or self.neighbors not in allowed:
            raise ValueError("a Cubist model's parts do not fit together")
        return self


class Cubist(Engine[tuple[Attributes, bytes], CubistState]):
    """Quinlan's Cubist, by the same C code as R's package."""

    name = "Cubist"
    modes: ClassVar[tuple[Mode, ...]] = ("regression",)
    encoding = "codes"
    supports_missing = float32 = True
    native_names = {"committees": "committees", "neighbors": "neighbors", "max_rules": "rules"}
    defaults = {
        "committees": 1,
        "neighbors": 0,
        "max_rules": 100,
        "unbiased": False,
        "extrapolation": 100,
    }
    ranges = {
        "neighbors": dials.neighbors((0, _MAX_NEIGHBORS)),
        "max_rules": dials.max_rules((1, 500)),
        "unbiased": dials.unbiased_rules(),
        "extrapolation": dials.extrapolation(),
    }
    data_args = ()

    def native_args(self) -> Collection[str]:
        """The settings of R's `cubistControl` that change the rules."""
        return ("unbiased", "extrapolation")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless the library can take each value."""
        whole("neighbors", args["neighbors"], 0, _MAX_NEIGHBORS)
        flag("unbiased", args["unbiased"])
        number("extrapolation", args["extrapolation"], minimum=0)

    def outcome_invariance(self, args: Args) -> Invariance:
        """The library holds numbers in 32 bits, and writes a rule's limits with six digits."""
        return "shift_and_scale"

    def prepare(
        self, train: DesignMatrix, args: Args, context: FitContext
    ) -> tuple[Attributes, bytes]:
        """Write the rows as text, without the columns that are constant."""
        if len(train) < 2:
            raise DataError("cubist_rules() needs at least 2 training rows, and has 1.")
        x, encoder = train.matrix(), train.encoder
        columns = np.flatnonzero(np.fmin.reduce(x) < np.fmax.reduce(x))
        ordered = np.array([name in encoder.ordered for name in encoder.names])
        attributes = Attributes(columns, np.array(encoder.level_counts)[columns], ordered[columns])
        weights = [] if train.weights is None else [train.weights / train.weights.mean()]
        return attributes, library.data_file(train.y, x[:, columns], *weights)

    def fit(
        self, data: tuple[Attributes, bytes], train: DesignMatrix, args: Args, context: FitContext
    ) -> CubistState:
        """Fit the rules, and keep the rows if they are to be neighbors."""
        model = library.train(*data, args, weighted=train.weights is not None)
        attributes, rows, distance = data[0], None, 0.0
        if args["neighbors"]:
            x = train.matrix()[:, attributes.columns]
            rows, distance = np.column_stack([train.y, x]), _mean_distance(x, attributes)
        counts = args["committees"], args["neighbors"]
        return CubistState(model, attributes, train.rescaling, *counts, rows, distance)

    def predict(self, state: CubistState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict the members' mean, adjusted by any neighbors."""
        return Prediction(next(state.predict_each(rows.matrix(), [{}], context)))

    def path_params(self, args: Args) -> Collection[str]:
        """A smaller committee is the start of a larger one, and neighbors change no rule."""
        return ("committees", "neighbors")

    def predict_path(
        self, state: CubistState, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Predict each point from the one model."""
        return enumerate(map(Prediction, state.predict_each(rows.matrix(), points, context)))

    def coefficients(self, state: CubistState, encoder: Encoder, level: float | None) -> Columns:
        """A row for each term of each rule's linear model."""
        if level is not None:
            raise SpecError("The coefficients of cubist_rules() have no intervals.")
        rows = [
            (member, position, _described(rule, encoder), rule.coverage, *term)
            for member, rules in enumerate(read_rules(state.model, state.attributes), 1)
            for position, rule in enumerate(rules, 1)
            for term in _terms(rule, encoder, state.rescaling)
        ]
        names = "committee", "rule_num", "rule", "coverage", "term", "estimate"
        return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))

    def importance(self, state: CubistState, encoder: Encoder) -> Floats:
        """The mean of each column's use in conditions and in models, as a percentage of rows."""
        rules = [rule for member in read_rules(state.model, state.attributes) for rule in member]
        usage = np.zeros(encoder.width)
        for rule in rules:
            for used in ({each.column for each in rule.conditions}, rule.slopes):
                usage[list(used)] += rule.coverage
        return 50 * usage / sum(rule.coverage for rule in rules)


def _mean_distance(x: Floats, attributes: Attributes) -> float:
    """The mean distance between two rows, by Cubist's measure.

    The library would estimate this from a random stream that no seed resets, so that a fit would
    depend on the fits before it.
    """
    first, second = np.random.default_rng(0).integers(len(x), size=(2, _PAIRS))
    differences, counts = np.abs(x[first] - x[second]), attributes.level_counts
    numeric = np.minimum(differences / (5 * np.nanstd(x, axis=0, ddof=1)), 1)
    levels = 2 * np.sign(differences) / counts.clip(1)
    # The library's distance between ordered levels is rounded down, to 0.
    return float(np.nansum(np.where(counts > 0, levels, numeric)[:, ~attributes.ordered]) / _PAIRS)


def _terms(rule: Rule, encoder: Encoder, outcome: Rescaling) -> list[tuple[str, float]]:
    """The terms of a rule's linear model with their coefficients, in the user's units."""
    intercept, slopes = float(outcome.backward(rule.intercept)), []
    for column, slope in rule.slopes.items():
        units = encoder.rescalings.get(name := encoder.names[column], Rescaling())
        slopes.append((name, slope * outcome.scale / units.scale))
        intercept -= slopes[-1][1] * units.shift
    return [(INTERCEPT, intercept), *slopes]


def _described(rule: Rule, encoder: Encoder) -> str:
    def described(condition: Condition) -> str:
        name = encoder.names[condition.column]
        if condition.operator == "in":
            return f"{name} in {[label(encoder.levels[name][int(k)]) for k in condition.values]}"
        units = encoder.rescalings.get(name, Rescaling())
        cut = units.backward(float(str(np.float32(condition.values[0]))))
        return f"{name} {condition.operator} {cut:.12g}"

    return " & ".join(map(described, rule.conditions)) or "<no conditions>"
