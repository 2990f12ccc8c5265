"""The survival engine of `proportional_hazards`: Cox's model, as R's `coxph` fits it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from tidyboost.arguments import one_of
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.survival import split
from tidyboost.engines.linear.blas import one_thread
from tidyboost.engines.linear.inference import criteria, wald, weighted_rows
from tidyboost.engines.survival.base import SurvivalEngine, SurvivalState, offset_of
from tidyboost.engines.survival.baseline_hazard import BaselineHazard, baseline_hazard
from tidyboost.engines.survival.likelihood import Basis, Likelihood, maximize
from tidyboost.engines.survival.risk_sets import RiskSets
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

_MAX_LOG_RISK = 600
"""Only ratios of risks matter, so they are shifted to keep their sums from overflowing."""


@dataclass(frozen=True, eq=False)
class CoxState(SurvivalState):
    """A fitted Cox model. Its coefficients are logarithms of hazard ratios.

    Attributes:
        robust_errors: The sandwich standard errors, if some weights are not whole numbers.
    """

    baseline: BaselineHazard
    robust_errors: Floats | None


class Cox(SurvivalEngine[CoxState]):
    """Cox's proportional hazards model."""

    defaults = {"ties": "efron"}

    def native_args(self) -> Collection[str]:
        """How events at the same time are counted."""
        return ("ties",)

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless `ties` names a method."""
        one_of("ties", args["ties"], ("efron", "breslow"))

    def fit(self, data: None, train: DesignMatrix, args: Args, context: FitContext) -> CoxState:
        """Maximize the partial likelihood, and then estimate the baseline hazard."""
        train, weights = weighted_rows(train)
        time, event = split(train.y)
        sets = RiskSets.of(time, event, weights, args["ties"])
        # The baseline hazard absorbs any constant, so columns collinear with one are left out.
        basis = Basis.of(train.take(sets.rows), weights[sets.rows], intercept=True)
        to_original, offset = basis.to_original[1:, 1:], offset_of(train)
        model = PartialLikelihood(sets, basis.columns[1:], weights[sets.rows], offset[sets.rows])
        null = np.zeros(len(model.x))
        with one_thread(context):
            best = maximize(model.at, null, sets.weights.sum(), context)
        root, robust_errors, summary = best.root(), None, {}
        errors = np.linalg.norm(to_original @ root, axis=1)
        if context.keep_model:
            summary = _summary(model.at(null), best, len(train), len(sets.events))
            if (weights % 1).any():
                influence = to_original @ root @ root.T @ model.row_scores(best.parameters)
                robust_errors = np.linalg.norm(influence, axis=1)
        coefficients = to_original @ best.parameters
        log_risk = train.matrix(order="F") @ coefficients + offset
        baseline = baseline_hazard(time, event, log_risk, weights, args["ties"])
        return CoxState(coefficients, basis.kept[1:], errors, summary, baseline, robust_errors)

    def predict(self, state: CoxState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict restricted mean times, negated log risks and survival."""
        return state.baseline.predict(state.linear_predictor(rows), context.eval_time)

    def coefficients(self, state: CoxState, encoder: Encoder, level: float | None) -> Columns:
        """Each term's estimate and test. As in R, the test uses a robust error if there is one."""
        estimates, errors = state.reported(state.coefficients), state.reported(state.errors)
        if state.robust_errors is None:
            return {"term": encoder.names, **wald(estimates, errors, np.inf, level)}
        tests = wald(estimates, state.reported(state.robust_errors), np.inf, level)
        both = {"std.error": errors, "robust.se": tests.pop("std.error")}
        return {"term": encoder.names, "estimate": estimates, **both, **tests}


@dataclass(frozen=True, eq=False)
class PartialLikelihood:
    """Cox's partial likelihood, of rows in the order of `sets`. `x` has a row for each column."""

    sets: RiskSets
    x: Floats
    weights: Floats
    offset: Floats

    def at(self, coefficients: Floats) -> Likelihood:
        """Its logarithm and derivatives."""
        sets, x = self.sets, self.x
        log_risk, risk, totals, means = self._risks(coefficients)
        observed = self.weights[sets.events]
        residuals = -risk * sets.sum_by_row(sets.weights / totals)
        spread, means = x * np.sqrt(-residuals), means * np.sqrt(sets.weights)
        residuals[sets.events] += observed
        value = float(observed @ log_risk[sets.events] - sets.weights @ np.log(totals))
        return Likelihood(coefficients, value, x @ residuals, spread @ spread.T - means @ means.T)

    @np.errstate(over="ignore", invalid="ignore")  # only in a fit that has warned of no maximum
    def row_scores(self, coefficients: Floats) -> Floats:
        """Each row's share of the gradient, in the shape of `x`: the weighted score residuals."""
        sets, (_, risk, totals, means) = self.sets, self._risks(coefficients)
        hazards, scores = sets.weights / totals, np.empty_like(self.x)
        cumulative, tied = sets.sum_by_row(hazards), sets.stop - sets.start
        for score, column, mean in zip(scores, self.x, means, strict=True):
            score[:] = risk * (sets.sum_by_row(hazards * mean) - column * cumulative)
            mean_of_tied = np.bincount(sets.start, mean)[sets.start] / tied
            score[sets.events] += self.weights[sets.events] * (column[sets.events] - mean_of_tied)
        return scores

    def _risks(self, coefficients: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The rows' log risks and weighted risks, and each risk set's total risk and mean `x`."""
        log_risk = coefficients @ self.x + self.offset
        log_risk -= max(log_risk.mean(), log_risk.max() - _MAX_LOG_RISK)
        risk = self.weights * np.exp(log_risk)
        totals = self.sets.sum_by_event(risk)
        return log_risk, risk, totals, self.sets.sum_by_event(self.x * risk) / totals


def _summary(null: Likelihood, best: Likelihood, rows: int, events: int) -> dict[str, float]:
    """What `glance` reports, with the likelihood ratio, score and Wald tests of all the terms."""
    df = len(best.parameters)
    statistics = {
        "log": 2 * (best.value - null.value),
        "sc": float(null.score @ null.newton_step()),
        "wald": float(best.parameters @ best.information @ best.parameters),
    }
    summary: dict[str, float] = {"n": rows, "nevent": events}
    for test, statistic in statistics.items():
        summary[f"statistic.{test}"] = statistic
        summary[f"p.value.{test}"] = float(chdtrc(df, statistic)) if df else np.nan
    return summary | criteria(best.value, df, events) | {"nobs": rows}
