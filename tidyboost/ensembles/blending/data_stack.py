"""Blend tuning results in three steps: add candidates, weigh them, and fit the members."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.arguments import flag, number, one_of, proportion, whole
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.frames import free_name, with_text_names
from tidyboost.data.outcome import Outcome
from tidyboost.display import as_html
from tidyboost.docstrings import shared_args
from tidyboost.ensembles._stacking import penalized
from tidyboost.ensembles._voting import Voting
from tidyboost.ensembles.blending.candidates import SearchCandidates, scored_by_any
from tidyboost.ensembles.blending.fitted_stack import Blend, FittedStack
from tidyboost.ensembles.blending.greedy import ROUNDS
from tidyboost.ensembles.blending.weighted_mean import GreedySelection, WeightedMean
from tidyboost.ensembles.cross_fitting import inner_plan
from tidyboost.ensembles.parallel import map_members
from tidyboost.errors import AbsentNameError, DataError, SpecError, counted, warn
from tidyboost.evaluation.backends.threads import thread_budget
from tidyboost.evaluation.control import CONTROL_ARGS, Control, Options, build_control
from tidyboost.evaluation.pooling import needs_pooling
from tidyboost.evaluation.search import Search
from tidyboost.fitted.fit import fit_workflow
from tidyboost.fitted.model import FittedModel
from tidyboost.params.placeholders import tune
from tidyboost.params.ranges import is_listed
from tidyboost.recipes.spec import Recipe
from tidyboost.resampling.splits import Plan
from tidyboost.results.selection import best_candidate
from tidyboost.results.tune_results import TuneResults
from tidyboost.runtime.context import FitContext
from tidyboost.scoring import mn_log_loss, rmse
from tidyboost.scoring.metric import Scorer
from tidyboost.scoring.sets import as_metric_set
from tidyboost.seeds import derive_seed, resolve_seed
from tidyboost.tuning.optuna_search.api import control_bayes
from tidyboost.tuning.setup import Metrics, start
from tidyboost.workflow_sets._workflow_set import WorkflowSet
from tidyboost.workflow_sets.state import model_kind
from tidyboost.workflows._workflow import Workflow


def _explain_missing_step(stack: object, name: str) -> Any:
    """A `__getattr__` that says what to call first, for a method that only a later stage has."""
    steps = [] if isinstance(stack, ModelStack) else ["blend_predictions()"]
    steps += [] if hasattr(ModelStack, name) else ["fit_members()"]
    if not name.startswith("_") and (hasattr(ModelStack, name) or hasattr(FittedStack, name)):
        message = f"It is too early for {name}(). Write stack.{'.'.join(steps)}.{name}(...)."
        raise AbsentNameError(message, name=None)
    return object.__getattribute__(stack, name)


@dataclass(frozen=True, eq=False, repr=False)
class DataStack:
    """The out-of-fold predictions of candidate models, collected so that they can be blended.

    `stacks()` makes an empty one. Fill it with `add_candidates`, and then call `blend_predictions`.

    Attributes:
        entries: Each search's candidates and their predictions, by the search's name.
    """

    entries: Mapping[str, SearchCandidates] = field(default_factory=dict)

    _repr_html_ = as_html

    def add_candidates(
        self, candidates: TuneResults | WorkflowSet, name: str | None = None
    ) -> "DataStack":
        """Add the candidates of a finished search, or of every search in a workflow set.

        All the searches in a stack must use the same resamples and outcome. A candidate is left
        out if it missed a fold, broke a sampler's constraints, or predicts exactly what an earlier
        candidate of its search does.

        Args:
            candidates: The results of `fit_resamples`, `tune_grid` or any other strategy, or a
                workflow set after `workflow_map`.
            name: A name for the search, or a prefix for the ids of a workflow set. Default: the
                name of the model, or the ids as they are.

        Returns:
            A new stack, with the candidates added.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> folds = tb.vfold_cv(sine, v=3)
            >>> tree = tb.decision_tree("regression").fit_resamples("Y ~ X", folds)
            >>> tb.stacks().add_candidates(tree, name="tree")
            A data stack
              tree: 1 candidate
        """
        if name is not None and not (isinstance(name, str) and name):
            raise SpecError(f"`name` must be text, not {name!r}.")
        if isinstance(candidates, WorkflowSet):
            found = {f"{name}_{id}" if name else id: r for id, r in candidates.results().items()}
        elif isinstance(candidates, TuneResults):
            kind = model_kind(candidates.extract_spec_parsnip())
            found = {name or free_name(kind, self.entries): candidates}
        else:
            raise SpecError(
                "`candidates` must be tuning results or a workflow set, not "
                f"{type(candidates).__name__}. To stack models themselves, use stacking()."
            )
        entries = dict(self.entries)
        for id, results in found.items():
            entry = SearchCandidates.of(id, results)
            for other_id, other in entries.items():
                if id == other_id or entry.values.keys() & other.values.keys():
                    raise SpecError(f"The stack has candidates called {id!r}. Give another `name`.")
                entry.require_like(id, other, other_id)
            entries[id] = entry
        return DataStack(entries)

    def blend_predictions(
        self,
        *,
        method: Literal["penalized", "greedy"] = "penalized",
        penalty: float | Sequence[float] | None = None,
        mixture: float | Sequence[float] | None = None,
        non_negative: bool = True,
        rounds: int | None = None,
        max_members: int | None = None,
        metric: Metrics = None,
        times: int = 10,
        seed: int | None = None,
    ) -> "ModelStack":
        """Learn a weight for each candidate, from their out-of-fold predictions.

        The weights are fitted to the rows that any candidate scored, and are cross-validated to
        give the blend's `score`. Where a candidate has no prediction, here or for new data, its
        mean prediction is used instead.

        Args:
            method: "penalized" (default) fits a linear model, whose penalty is chosen by that
                cross-validation. "greedy" builds a mean by adding, in each round, the candidate
                that improves `metric` most, and keeps the best round.
            penalty: The penalty, or several to choose from. Default: the powers of ten from 1e-6
                to 0.1, which in regression are multiplied by the outcome's standard deviation.
            mixture: The proportion of lasso in the penalty, or several to choose from. The lasso
                drops candidates, and 0 is ridge regression. Default: 1.
            non_negative: Whether to keep the weights from going below 0. Default: True.
            rounds: The number of rounds of a greedy blend. Default: 50.
            max_members: The most members that a greedy blend may have. Default: no limit.
            metric: The metric that chooses the penalty and mixture, or the greedy weights.
                Default: `rmse` in regression, and `mn_log_loss` in classification.
            times: The number of cross-validation folds, which respect the groups and the time
                order of the searches' resamples. Default: 10.
            seed: The random seed of those folds. Default: the last `set_seed` value.

        Returns:
            A `ModelStack`. Call its `fit_members` to get a model that predicts.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> folds = tb.vfold_cv(sine, v=3)
            >>> tree = tb.decision_tree("regression").fit_resamples("Y ~ X", folds)
            >>> stack = tb.stacks().add_candidates(tree)
            >>> stack.blend_predictions(penalty=0.01, times=2).penalty
            0.01
            >>> stack.blend_predictions(method="greedy").tidy()["coef"].tolist()
            [1.0]
        """
        penalized_only: dict[str, object] = {"penalty": penalty, "mixture": mixture}
        penalized_only["non_negative"] = None if flag("non_negative", non_negative) else False
        greedy = one_of("method", method, ("penalized", "greedy")) == "greedy"
        foreign = penalized_only if greedy else {"rounds": rounds, "max_members": max_members}
        if given := [name for name, value in foreign.items() if value is not None]:
            raise SpecError(
                f"`{given[0]}` does not apply to method={method!r}. Leave it out, or use "
                f"method={'penalized' if greedy else 'greedy'!r}."
            )
        if not self.entries:
            raise SpecError("The stack has no candidates. Add results with add_candidates().")
        rows = np.flatnonzero(scored_by_any(self.entries))
        if (weights := self._case_weights()) is not None:
            rows = rows[weights[rows] > 0]
        if not len(rows):
            raise DataError("No row was scored by any candidate. collect_notes() says why.")
        truth = np.fmax.reduce([entry.truth for entry in self.entries.values()])
        regression = self._first.outcome.mode == "regression"
        y = truth[rows].astype(float if regression else int)
        metric = metric or (rmse if regression else mn_log_loss)
        times, seed = whole("times", times, 2), derive_seed(resolve_seed(seed), "blend")
        if greedy:
            plan = inner_plan(self._first.search.plan.row_metadata.take(rows), y, times, seed)
            return self._select(rows, y, plan, metric, rounds, max_members)
        grid = _penalty_grid(penalty, mixture, y.std() if regression else 1)
        return self._regress(rows, y, grid, non_negative, metric, times, seed)

    @property
    def _first(self) -> SearchCandidates:
        """Any one search, since they share their outcome, folds and case weights."""
        return next(iter(self.entries.values()))

    def _case_weights(self) -> Floats | None:
        search = self._first.search
        if not (weights := search.workflow.case_weights):
            return None
        return weights.read(with_text_names(search.plan.data)[weights.column])

    def _select(
        self, rows: Ints, y: NDArray[Any], plan: Plan,
        metric: Metrics, rounds: int | None, max_members: int | None,
    ) -> "ModelStack":  # fmt: skip
        """Weigh the candidates by greedy selection."""
        outcome, declared = self._first.outcome, self._first.search.workflow.case_weights
        for name, entry in self.entries.items():
            if outcome.mode != "regression" and not entry.is_probability:
                raise SpecError(
                    f"A greedy blend averages probabilities, and {name!r} gives none. Leave it "
                    "out of the stack, or use method='penalized'."
                )
        metrics = as_metric_set(metric, mode=outcome.mode, probabilities=True).metrics
        scorer, weights = Scorer.of(metrics[:1], outcome), self._case_weights()
        selection = GreedySelection(
            outcome,
            scorer,
            truth=y,
            weights=None if weights is None else weights[rows],
            scored=bool(declared and declared.scored),
            rounds=ROUNDS if rounds is None else whole("rounds", rounds),
            max_members=None if max_members is None else whole("max_members", max_members),
        )
        features = [x[rows] for entry in self.entries.values() for x in entry.features.values()]
        mean, scores = selection.fit(features, plan)
        if np.isnan(scores[-1]):
            raise DataError(f"{scorer.names[0]} is undefined on these rows. Use another `metric`.")
        trials = np.column_stack([np.arange(len(scores)) + 1, scores])
        return self._weighed(mean, scorer.names[0], trials)

    def _regress(
        self, rows: Ints, y: NDArray[Any], grid: Mapping[str, Any],
        non_negative: bool, metric: Metrics, times: int, seed: int,
    ) -> "ModelStack":  # fmt: skip
        """Weigh the candidates by a penalized linear model."""
        first, outcome = self._first, self._first.outcome
        spec = penalized(outcome, penalty=tune(), mixture=tune())
        spec = spec.set_args(lower_limits=0) if non_negative else spec
        table, is_probability = self._table(rows, outcome.decode(y))
        recipe = _on_link_scale(table, is_probability, outcome)
        blend = Workflow(recipe, spec, first.search.workflow.case_weights)

        row_metadata = first.search.plan.row_metadata.take(rows)
        plan = inner_plan(row_metadata, y, times, seed, table)
        event = None if outcome.event is None else outcome.levels[outcome.event]
        n_jobs = first.search.control.n_jobs
        control = Control(save_pred=False, event_level=event, seed=seed, n_jobs=n_jobs)
        search = Search(blend, plan, metric, control, pooled=needs_pooling(plan))
        evaluator, settings = start(search, grid)
        evaluator.evaluate(evaluator.add(settings))
        history = evaluator.finish()
        best = blend.with_values(settings[best_candidate(history, None)])
        meta = fit_workflow(best, table, row_metadata)

        means = pd.DataFrame(history.scores[:, :, 0]).mean(axis=1)
        trials = np.column_stack([pd.DataFrame(settings)[list(grid)], means])
        stack = self._weighed(meta, history.scorer.names[0], trials)
        if stack.tidy().empty:
            warn("No candidate earned a weight, so the blend is a constant. Try less `penalty`.")
        return stack

    def _weighed(
        self, meta: FittedModel | WeightedMean, metric: str, trials: Floats
    ) -> "ModelStack":
        values = {name: entry.values for name, entry in self.entries.items()}
        return ModelStack(self._first.outcome, values, meta, metric, trials, self.entries)

    def _table(self, rows: Ints, y: Any) -> tuple[pd.DataFrame, dict[str, bool]]:
        """Build the meta-model's training table, and say which columns are probabilities."""
        first = self._first
        own = {first.outcome.name: y}
        if weights := first.search.workflow.case_weights:
            data = with_text_names(first.search.plan.data)
            own[weights.column] = data[weights.column].array[rows]
        x, is_probability = dict[str, Any](), {}
        for entry in self.entries.values():
            for column in np.hstack(list(entry.features.values())).T:
                name = free_name(f"x{len(x)}", own)
                x[name], is_probability[name] = column[rows], entry.is_probability
                x[name][np.isinf(x[name])] = np.nan
        return pd.DataFrame(x | own), is_probability

    if not TYPE_CHECKING:
        __getattr__ = _explain_missing_step

    def __repr__(self) -> str:
        lines = [f"{id}: {counted(len(e.values), 'candidate')}" for id, e in self.entries.items()]
        return "\n  ".join(["A data stack" if lines else "An empty data stack", *lines])


@dataclass(frozen=True, eq=False, repr=False)
class ModelStack(Blend):
    """The weights of a blend whose members have yet to be fitted.

    `DataStack.blend_predictions` returns one. Inspect it with `tidy` or `autoplot`, and call
    `fit_members` to get a model that predicts.

    Attributes:
        score: The blend's cross-validated score.
        penalty: The penalty that cross-validation chose, in a penalized blend.
        mixture: The chosen proportion of lasso in the penalty.
        entries: Each search's candidates and their predictions, by the search's name.
    """

    entries: Mapping[str, SearchCandidates]

    def fit_members(self) -> FittedStack:
        """Fit each candidate that has a nonzero weight on all the rows, as `fit_best` would.

        Returns:
            A `FittedStack`, which can predict and be saved.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> folds = tb.vfold_cv(sine, v=3)
            >>> tree = tb.decision_tree("regression").fit_resamples("Y ~ X", folds)
            >>> blend = tb.stacks().add_candidates(tree, "tree").blend_predictions(times=2)
            >>> blend.fit_members().predict(sine).shape
            (200, 1)
        """
        kept = dict(zip(*self.tidy()[["member", "candidates"]].to_numpy().T, strict=True))
        searches = {member: self.entries[name].search for member, name in kept.items()}
        workflows: dict[str, Any] = {
            member: searches[member].workflow.with_values(self.candidates[name][member])
            for member, name in kept.items()
        }

        def fit(member: str, context: FitContext) -> FittedModel:
            plan, control = searches[member].plan, searches[member].control
            options = control.seed, control.event_level, context.threads
            return fit_workflow(workflows[member], plan.data, plan.row_metadata, *options)

        budget = thread_budget(next(iter(self.entries.values())).search.control.n_jobs)
        fits = map_members(fit, list(kept), Voting(workflows), FitContext(threads=budget))
        blend = {each.name: getattr(self, each.name) for each in fields(Blend)}
        return FittedStack(**blend, members=dict(zip(kept, fits, strict=True)))

    if not TYPE_CHECKING:
        __getattr__ = _explain_missing_step

    def __repr__(self) -> str:
        return self._describe("A blend, for fit_members()")


def stacks() -> DataStack:
    """Start an empty stack, to blend the candidates of finished searches.

    This follows R's stacks package, and reuses the searches' out-of-fold predictions. To stack
    models that have not been resampled, use `stacking`.

    Returns:
        An empty `DataStack`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> folds = tb.vfold_cv(sine, v=3)
        >>> tree = tb.decision_tree("regression").fit_resamples("Y ~ X", folds)
        >>> model = tb.stacks().add_candidates(tree).blend_predictions(times=2).fit_members()
        >>> model.predict(sine).shape
        (200, 1)
    """
    return DataStack()


def _on_link_scale(
    table: pd.DataFrame, is_probability: Mapping[str, bool], outcome: Outcome
) -> Recipe:
    """A recipe that turns probabilities into log odds, and imputes missing predictions.

    A weight of 1 then gives a candidate's own probabilities back. A logistic model of the
    probabilities themselves can never be as sure as its best candidate.
    """
    edge = min(0.01, 10 / len(table))  # keeps a probability of 0 or 1 from being infinitely sure
    link = "log(({0} + {1}) / (1 + {1} - {0}))" if len(outcome.levels) == 2 else "log({0} + {1})"
    logs: dict[str, Any] = {x: link.format(x, edge) for x in is_probability if is_probability[x]}
    roles = {**dict.fromkeys(is_probability, ("predictor",)), outcome.name: ("outcome",)}
    plain = Recipe(roles, data=table[:0].copy())
    linked = plain.step_mutate(**logs) if logs else plain
    incomplete = [name for name in is_probability if table[name].isna().any()]
    return linked.step_impute_mean(*incomplete) if incomplete else linked


def _penalty_grid(penalty: Any, mixture: Any, scale: float) -> dict[str, list[float]]:
    """The settings to try. Of those that tie the first wins, so it keeps the fewest members."""
    penalty = (np.logspace(-6, -1, 6) * scale).tolist() if penalty is None else penalty
    penalties = [number("penalty", each, 0) for each in _as_list(penalty)]
    given = _as_list(1 if mixture is None else mixture)
    mixtures = [proportion("mixture", each, zero=True, one=True) for each in given]
    return {"penalty": sorted(penalties, reverse=True), "mixture": mixtures}


def _as_list(given: Any) -> Sequence[Any]:
    return given if is_listed(given) and len(given) else [given]


_STACK_ARGS = CONTROL_ARGS | {"save_pred": "Whether to keep the predictions. Default: True."}


@shared_args(_STACK_ARGS)
def control_stack_grid(**options: Unpack[Options]) -> Control:
    """Set the options of a grid search whose candidates are to be blended.

    This is `control_grid` with `save_pred=True`, so that a stack need not refit the candidates.

    Returns:
        The options, to pass as `control=`.

    Examples:
        >>> tb.control_stack_grid().save_pred
        True
    """
    return build_control({"save_pred": True, **options})


@shared_args(_STACK_ARGS)
def control_stack_resamples(**options: Unpack[Options]) -> Control:
    """Set the options of `fit_resamples` for a model that is to be blended.

    This is `control_resamples` with `save_pred=True`, so that a stack need not refit the model.

    Returns:
        The options, to pass as `control=`.

    Examples:
        >>> tb.control_stack_resamples().save_pred
        True
    """
    return control_stack_grid(**options)


@shared_args(_STACK_ARGS)
def control_stack_bayes(
    *,
    no_improve: float | None = None,
    batch_size: int = 4,
    verbose_iter: bool = False,
    **options: Unpack[Options],
) -> Control:
    """Set the options of a Bayesian search whose candidates are to be blended.

    This is `control_bayes` with `save_pred=True`, so that a stack need not refit the candidates.

    Args:
        no_improve: Stop after this many trials in a row that do not beat the best. Default: 10 in
            `tune_bayes`, and no limit in `tune_optuna`.
        batch_size: The number of trials that are suggested at once. Default: 4.
        verbose_iter: Whether to log a line for each trial. Default: False.

    Returns:
        The options, to pass as `control=`.

    Examples:
        >>> tb.control_stack_bayes(no_improve=5).save_pred
        True
    """
    options.setdefault("save_pred", True)
    return control_bayes(
        no_improve=no_improve, batch_size=batch_size, verbose_iter=verbose_iter, **options
    )
