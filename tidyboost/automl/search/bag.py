"""One candidate's fold models, and their predictions of the rows that they did not train on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tidyboost.automl.portfolio import Entry
from tidyboost.automl.search.blend import HeldOut
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.prediction import Prediction
from tidyboost.ensembles.aggregation import vote_matrix
from tidyboost.ensembles.spec import spec_of
from tidyboost.evaluation.records import FoldModel
from tidyboost.evaluation.schedule import Keep
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.prediction import at_penalty
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.workflows._workflow import Workflow

_EXTRA_ROUNDS = 1.15
"""A mean of several models overfits later than one does, so each keeps a few more rounds."""


@dataclass(eq=False)
class Bag:
    """A candidate, and what its fits have given so far.

    Attributes:
        entry: Its line of the portfolio.
        workflow: Its workflow. After `settle`, that has the rounds or the penalty that did best.
        keep: How the evaluator fits it.
        inputs: In the second layer, the candidates whose predictions it reads.
        number: The number of its present workflow in the evaluator.
        fits: By fold, the fits that `settle` has yet to take in.
        note: Why it is out of the blend, if it is.
        seconds: The time of all its fits.
        compiling: About how much of that went on compiling its engine.
        folds: The number of folds that it has been given, in the plan's order.
        exhausted: Whether a further fold has failed, so that it gets no more.
        point: The point of its path at which its models predict.
        importance: For the portfolio's boosted trees, each predictor's on the first fold.
    """

    entry: Entry
    workflow: Workflow
    keep: Keep
    inputs: tuple[str, ...] = ()
    number: int = -1
    fits: dict[int, FoldModel] = field(default_factory=dict)
    note: str = ""
    seconds: float = 0
    compiling: float = 0
    folds: int = 0
    exhausted: bool = False
    point: Args = field(default_factory=dict)
    importance: Mapping[str, float] = field(default_factory=dict)
    _models: list[FittedModel] = field(default_factory=list)
    _whole: list[FittedModel] = field(default_factory=list)
    _sums: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    _counts: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def name(self) -> str:
        """The candidate's name."""
        return self.entry.name

    @property
    def fold_seconds(self) -> float:
        """The mean time of one of its fits."""
        return max(self.seconds - self.compiling, self.seconds / 20) / max(self.folds, 1)

    @property
    def covered(self) -> Ints:
        """The rows that it has predicted."""
        return np.flatnonzero(self._counts)

    def predictions(self, rows: Ints) -> Floats:
        """The mean of its predictions of each of these held-out rows."""
        return np.asarray(self._sums[rows] / self._counts[rows, None])

    def settle(self, held_out: Mapping[int, HeldOut]) -> None:
        """Take in the `fits` of the first folds, and choose the point of their path to keep.

        A fold's own rows stopped its booster, so its best round would flatter it. Its rows are
        therefore predicted at the point that is best on the other folds.
        """
        folds = sorted(self.fits)
        points = _points([self.fits[fold] for fold in folds])
        losses = np.array([_losses(self.fits[fold], points, held_out[fold]) for fold in folds])
        for at, fold in enumerate(folds):
            others = np.delete(losses, at, axis=0) if len(folds) > 1 else losses
            self._record(held_out[fold], _at(self.fits[fold], points[others.sum(axis=0).argmin()]))
        self._whole = [self.fits.pop(fold).model for fold in folds]
        if self.entry.model == "boost_tree":
            self.importance = _importance(self._whole[0])
        self.point = points[losses.sum(axis=0).argmin()]
        spec = spec_of(self.workflow)
        if isinstance(engine := spec.load_engine(), Booster) and engine.rounds_arg in self.point:
            rounds = self.point[engine.rounds_arg] * (_EXTRA_ROUNDS if len(folds) > 1 else 1)
            self.point = {engine.rounds_arg: min(round(rounds), points[-1][engine.rounds_arg])}
            spec = spec.set_args(stop_iter=None, validation=None)
        if self.point:
            self.workflow = self.workflow.update_model(spec.set_args(**self.point))
        self.keep = replace(self.keep, points=({},), seconds=np.inf)

    def add(self, held_out: Mapping[int, HeldOut]) -> None:
        """Take in the `fits` of further folds, which were made after `settle`."""
        for fold in sorted(self.fits):
            fit = self.fits.pop(fold)
            self._record(held_out[fold], fit.path[-1][1])
            self._models.append(fit.model)

    def best_prediction(self, fold: int, rows: HeldOut) -> Floats:
        """An unsettled fit's predictions at the best point of its path."""
        path = (
            vote_matrix(each, rows.table.outcome, soft=True) for _, each in self.fits[fold].path
        )
        return min(path, key=rows.smooth_loss)

    def models(self) -> tuple[FittedModel, ...]:
        """Its fold models, in order. They are cut to `point` only now, as that is slow."""
        self._models[:0] = [self._at_point(model) for model in self._whole]
        self._whole = []
        return tuple(self._models)

    def keep_only(self, models: Sequence[FittedModel]) -> None:
        """Replace its models, or with none free their memory."""
        self._models, self._whole = list(models), []

    @property
    def has_models(self) -> bool:
        """Whether it can still be a member."""
        return bool(self._models or self._whole)

    def _record(self, rows: HeldOut, prediction: Prediction) -> None:
        votes = vote_matrix(prediction, rows.table.outcome, soft=True)
        if not len(self._counts):
            self._counts = np.zeros(len(rows.table.rows), np.float32)
            self._sums = np.zeros((len(self._counts), votes.shape[1]))
        self._sums[rows.rows] += votes
        self._counts[rows.rows] += 1

    def _at_point(self, model: FittedModel) -> FittedModel:
        fit, engine = model.engine_fit, model.engine_fit.engine
        if not self.point:
            return model
        if isinstance(engine, Booster):
            assert fit.losses is not None
            rounds = min(self.point[engine.rounds_arg], len(fit.losses))
            fit = replace(fit, state=engine.cut(fit.state, rounds))
        else:
            fit = at_penalty(fit, self.point["penalty"])
        fit = replace(fit, args=spec_of(self.workflow).engine_args(), losses=None)
        return replace(model, workflow=self.workflow, engine_fit=fit)


def _importance(model: FittedModel) -> dict[str, float]:
    """The engine's own importance, added up over the columns of each of its predictors."""
    fit, encoder = model.engine_fit, model.engine_fit.input_pipeline.encoder
    terms = np.repeat(np.arange(len(encoder.terms)), encoder.widths)
    totals = np.bincount(terms, fit.engine.importance(fit.state, encoder), len(encoder.terms))
    return {term[0][0]: total for term, total in zip(encoder.terms, totals.tolist(), strict=True)}


def _points(fits: Sequence[FoldModel]) -> list[Args]:
    """The points of all the fits' paths, in order."""
    found = {tuple(point.values()): point for fit in fits for point, _ in fit.path}
    return [found[key] for key in sorted(found)]


def _position(fit: FoldModel, point: Args) -> int:
    """Where a point is on a fit's path. A booster that lacks it gives its next, or its last."""
    own = [tuple(each.values()) for each, _ in fit.path]
    return next((at for at, key in enumerate(own) if key >= tuple(point.values())), len(own) - 1)


def _at(fit: FoldModel, point: Args) -> Prediction:
    return fit.path[_position(fit, point)][1]


def _losses(fit: FoldModel, points: Sequence[Args], rows: HeldOut) -> list[float]:
    """A fit's total loss at each point. A metric of classes would be too coarse to choose by."""
    loss = rows.smooth_loss if rows.scorer.metrics[0].needs == "class" else rows.loss
    own = [loss(vote_matrix(each, rows.table.outcome, soft=True)) for _, each in fit.path]
    size = len(rows.rows) if rows.weights is None else rows.weights.sum()
    return [size * min(own[_position(fit, point)], 1e300 / size) for point in points]
