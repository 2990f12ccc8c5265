"""The units in which a workflow is scored. Scores in different units cannot be compared."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.expressions import Expression
from tidyboost.data.reading import Inputs
from tidyboost.errors import SpecError, listing
from tidyboost.fitting.outcome_transforms import outcome_steps, scale_of
from tidyboost.protocols.workflow import Prepared, WorkflowLike
from tidyboost.recipes.learned import Learned
from tidyboost.recipes.spec import Recipe
from tidyboost.recipes.steps.mutate import Mutate
from tidyboost.tailors.outcome_scale import OutcomeScale
from tidyboost.tailors.spec import tailor_of

_PROBES = np.array([-7.0, -0.3, 0.3, 2.0, 50.0, 1e4])


@dataclass(frozen=True, eq=False)
class OutcomeUnits:
    """What is done to a numeric outcome before it is scored. By default, nothing.

    Attributes:
        column: The column that the outcome comes from, or the first of several.
        written: The expression or the steps, as the user wrote them.
        scale: The same as a function, or None if it is not one that can be inverted.
    """

    column: str
    written: str = "the original units"
    scale: OutcomeScale | None = OutcomeScale(())  # noqa: RUF009 (it is immutable)

    @classmethod
    def of(cls, workflow: WorkflowLike, inputs: Inputs, prepared: Prepared) -> "OutcomeUnits":
        """Find the units of a workflow, whose preprocessor is fitted as `prepared`.

        Raise if they depend on a tuning parameter, as the smallest units would then win.
        """
        name, expression = inputs.outcome, inputs.derived.get(inputs.outcome)
        steps, recipe = outcome_steps(prepared, name), workflow.extract_preprocessor()
        if tailor_of(workflow).undoes_scale or not (expression or steps):
            return cls(name)
        if isinstance(recipe, Recipe) and (
            tuned := [tunable.id for at in steps for tunable in recipe.steps[at].tunables()]
        ):
            raise SpecError(
                f"Tuning {listing(tuned)} changes the outcome {name!r}, so each candidate would be "
                "scored in units of its own. Select predictors only, as all_numeric_predictors() "
                "does, or score in the original units with tailor().adjust_outcome_scale()."
            )
        assert expression is None or isinstance(expression, Expression)
        column = next(iter(expression.columns), name) if expression else name
        parts = [expression.text] if expression else []
        written = ", then ".join([*parts, *(_written(step, name) for step in steps.values())])
        try:
            return cls(column, written, scale_of(name, expression, steps.values()))
        except SpecError:
            return cls(column, written, None)

    def equals(self, other: "OutcomeUnits") -> bool:
        """Whether both do the same, however it is spelled."""
        if self.scale is None or other.scale is None:
            return self.written.replace(" ", "") == other.written.replace(" ", "")
        own, theirs = self.scale.forward(_PROBES), other.scale.forward(_PROBES)
        return bool(np.allclose(own, theirs, rtol=1e-6, atol=0, equal_nan=True))


def _written(step: Learned, name: str) -> str:
    """A step as it was written. Of `step_mutate`, only its formula for the outcome."""
    if not isinstance(step.operation, Mutate):
        return repr(step.operation)
    formula = step.operation.args["formulas"][name]
    return formula.text if isinstance(formula, Expression) else repr(formula)
