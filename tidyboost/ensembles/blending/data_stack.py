"""The stacks package's route: from tuning results, through a blend, to fitted members."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number, proportion, whole
from tidyboost.data.columns import Ints
from tidyboost.data.frames import free_name, with_text_names
from tidyboost.data.outcome import Outcome
from tidyboost.display import as_html
from tidyboost.ensembles._stacking import penalized
from tidyboost.ensembles._voting import Voting
from tidyboost.ensembles.blending.blend import Blend
from tidyboost.ensembles.blending.candidates import Entry, scored_by_any
from tidyboost.ensembles.blending.fitted_stack import FittedStack
from tidyboost.ensembles.cross_fitting import inner_plan
from tidyboost.ensembles.members import wrap_member_errors
from tidyboost.ensembles.parallel import map_members
from tidyboost.errors import DataError, SpecError, counted, warn
from tidyboost.evaluation.backends.threads import thread_budget
from tidyboost.evaluation.control import Control, Options, build_control
from tidyboost.evaluation.pooling import needs_pooling
from tidyboost.evaluation.search import Search
from tidyboost.fitted.fit import fit_workflow
from tidyboost.fitted.model import FittedModel
from tidyboost.params.placeholders import tune
from tidyboost.params.ranges import is_listed
from tidyboost.recipes.spec import Recipe
from tidyboost.results.selection import best_candidate
from tidyboost.results.tune_results import TuneResults
from tidyboost.runtime.context import FitContext
from tidyboost.scoring import mn_log_loss, rmse
from tidyboost.seeds import derive_seed, resolve_seed
from tidyboost.tuning.optuna_search.api import control_bayes
from tidyboost.tuning.setup import Metrics, start
from tidyboost.workflow_sets._workflow_set import WorkflowSet
from tidyboost.workflow_sets.state import model_kind
from tidyboost.workflows._workflow import Workflow


@dataclass(frozen=True, eq=False, repr=False)
class DataStack:
    """The out-of-fold predictions of searches on one plan, by name. `stacks()` makes one."""

    entries: Mapping[str, Entry] = field(default_factory=dict)

    _repr_html_ = as_html

    def add_candidates(
        self, candidates: TuneResults | WorkflowSet, name: str | None = None
    ) -> "DataStack":
        """The stack with each candidate that ran every fold of a search, or of a set's searches.

        Args:
            candidates: The results of any strategy, or a workflow set that has been searched.
            name: What to call the search. By default, its model. For a set, a prefix to its ids.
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
            entry = Entry.of(id, results)
            for other_id, other in entries.items():
                if id == other_id or entry.values.keys() & other.values.keys():
                    raise SpecError(f"The stack has candidates called {id!r}. Give another `name`.")
                entry.require_like(id, other, other_id)
            entries[id] = entry
        return DataStack(entries)

    def blend_predictions(
        self,
        *,
        penalty: float | Sequence[float] | None = None,
        mixture: float | Sequence[float] = 1,
        non_negative: bool = True,
        metric: Metrics = None,
        times: int = 10,
        seed: int | None = None,
    ) -> "ModelStack":
        """Weigh the candidates by a penalized linear model, on the rows that any of them scored.

        Where a candidate has no prediction, here and for new data, its mean prediction stands in.

        Args:
            penalty: The penalties to choose from. By default the powers of ten from 1e-6 to 0.1,
                in regression times the outcome's standard deviation.
            mixture: The lasso's shares of the penalty to choose from. The lasso drops candidates.
            non_negative: Whether to keep the weights from going below 0.
            metric: What chooses. By default `rmse` or `mn_log_loss`.
            times: The number of folds that choose, which keep to the plan's groups and order.
            seed: Decides those folds. By default, the last `set_seed` value.
        """
        if not self.entries:
            raise SpecError("The stack has no candidates. Add results with add_candidates().")
        first, rows = next(iter(self.entries.values())), np.flatnonzero(scored_by_any(self.entries))
        if not len(rows):
            raise DataError("No row was scored by any candidate. collect_notes() says why.")
        outcome, row_metadata = first.outcome, first.search.plan.row_metadata.take(rows)
        truth = np.fmax.reduce([entry.truth for entry in self.entries.values()])
        y = truth[rows].astype(int if outcome.levels else float)
        if penalty is None:
            penalty = (np.logspace(-6, -1, 6) * (1 if outcome.levels else y.std())).tolist()
        grid = {
            # Of settings that tie, the first wins, and that should keep the fewest members.
            "penalty": sorted(
                _values("penalty", penalty, partial(number, minimum=0)), reverse=True
            ),
            "mixture": _values("mixture", mixture, partial(proportion, zero=True, one=True)),
        }
        spec = penalized(outcome, penalty=tune(), mixture=tune())
        spec = spec.set_args(lower_limits=0) if flag("non_negative", non_negative) else spec
        table, chances = self._table(rows, outcome.decode(y))
        blend = Workflow(
            _on_link_scale(table, chances, outcome), spec, first.search.workflow.case_weights
        )

        seed = derive_seed(resolve_seed(seed), "blend")
        plan = inner_plan(row_metadata, y, whole("times", times, 2), seed, table)
        event = None if outcome.event is None else outcome.levels[outcome.event]
        control = Control(
            save_pred=False, event_level=event, seed=seed, n_jobs=first.search.control.n_jobs
        )
        metric = metric or (mn_log_loss if outcome.levels else rmse)
        evaluator, settings = start(
            Search(blend, plan, metric, control, pooled=needs_pooling(plan)), grid
        )
        evaluator.evaluate(evaluator.add(settings))
        history = evaluator.finish()
        best = blend.with_values(settings[best_candidate(history, None)])
        meta = fit_workflow(best, table, row_metadata)

        means = pd.DataFrame(history.scores[:, :, 0]).mean(axis=1)
        trials = np.column_stack([pd.DataFrame(settings)[list(grid)], means])
        values = {name: entry.values for name, entry in self.entries.items()}
        stack = ModelStack(outcome, values, meta, history.scorer.names[0], trials, self.entries)
        if stack.tidy().empty:
            warn("No candidate earned a weight, so the blend is a constant. Try less `penalty`.")
        return stack

    def _table(self, rows: Ints, y: Any) -> tuple[pd.DataFrame, dict[str, bool]]:
        """The evidence, the outcome and any weights; and which evidence is of probabilities."""
        first = next(iter(self.entries.values()))
        own = {first.outcome.name: y}
        if weights := first.search.workflow.case_weights:
            data = with_text_names(first.search.plan.data)
            own[weights.column] = data[weights.column].array[rows]
        x, chances = dict[str, Any](), {}
        for entry in self.entries.values():
            for column in np.hstack(list(entry.evidence.values())).T:
                name = free_name(f"x{len(x)}", own)
                x[name], chances[name] = column[rows], entry.chances
                x[name][np.isinf(x[name])] = np.nan
        return pd.DataFrame(x | own), chances

    def __repr__(self) -> str:
        lines = [
            f"{name}: {counted(len(e.values), 'candidate')}" for name, e in self.entries.items()
        ]
        return "\n  ".join(["A data stack" if lines else "An empty data stack", *lines])


@dataclass(frozen=True, eq=False, repr=False)
class ModelStack(Blend):
    """What `blend_predictions` returns: weights for members that have yet to be fitted."""

    entries: Mapping[str, Entry]

    def fit_members(self) -> FittedStack:
        """Fit each candidate that has a weight on its plan's whole table, as `fit_best` would."""
        kept = dict(zip(*self.tidy()[["member", "candidates"]].to_numpy().T, strict=True))
        searches = {member: self.entries[name].search for member, name in kept.items()}
        workflows: dict[str, Any] = {
            member: searches[member].workflow.with_values(self.candidates[name][member])
            for member, name in kept.items()
        }

        def fit(member: str, context: FitContext) -> FittedModel:
            plan, control = searches[member].plan, searches[member].control
            options = control.seed, control.event_level, context.threads
            with wrap_member_errors(member):
                return fit_workflow(workflows[member], plan.data, plan.row_metadata, *options)

        budget = thread_budget(next(iter(self.entries.values())).search.control.n_jobs)
        fits = map_members(fit, list(kept), Voting(workflows), FitContext(threads=budget))
        blend = {each.name: getattr(self, each.name) for each in fields(Blend)}
        return FittedStack(**blend, members=dict(zip(kept, fits, strict=True)))

    def __repr__(self) -> str:
        return self.describe("A blend, for fit_members()")


def stacks() -> DataStack:
    """An empty stack, to blend the candidates of tuning results.

    Example:
        `stacks().add_candidates(results).blend_predictions().fit_members().predict(new)`
    """
    return DataStack()


def _on_link_scale(table: pd.DataFrame, chances: Mapping[str, bool], outcome: Outcome) -> Recipe:
    """Probabilities become log odds, so that a weight of 1 gives a candidate's own back.

    A logistic model of probabilities themselves can never be as sure as its best candidate.
    """
    edge = min(0.01, 10 / len(table))  # keeps a probability of 0 or 1 from being infinitely sure
    link = "log(({0} + {1}) / (1 + {1} - {0}))" if len(outcome.levels) == 2 else "log({0} + {1})"
    logs: dict[str, Any] = {name: link.format(name, edge) for name in chances if chances[name]}
    roles = {**dict.fromkeys(chances, ("predictor",)), outcome.name: ("outcome",)}
    plain = Recipe(roles, data=table[:0].copy())
    linked = plain.step_mutate(**logs) if logs else plain
    incomplete = [name for name in chances if table[name].isna().any()]
    return linked.step_impute_mean(*incomplete) if incomplete else linked


def _values(name: str, given: Any, check: Callable[[str, Any], float]) -> list[float]:
    return [check(name, value) for value in (given if is_listed(given) and len(given) else [given])]


def control_stack_grid(**options: Unpack[Options]) -> Control:
    """`control_grid` with `save_pred=True`, so that a stack need not fit candidates again."""
    return build_control({"save_pred": True, **options})


def control_stack_resamples(**options: Unpack[Options]) -> Control:
    """`control_resamples` with `save_pred=True`."""
    return control_stack_grid(**options)


def control_stack_bayes(**options: Any) -> Control:
    """`control_bayes` with `save_pred=True`."""
    return control_bayes(**{"save_pred": True, **options})
