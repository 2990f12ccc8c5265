"""The data of a fitted model, which predicting and inspecting need."""

from dataclasses import dataclass, replace

from tidyboost.data.outcome import Outcome
from tidyboost.data.reading import Reader
from tidyboost.fitting.training import EngineFit
from tidyboost.protocols.workflow import WorkflowLike


@dataclass(frozen=True, eq=False, repr=False)
class FitState:
    """All that a fit learned. `FittedModel` adds the verbs to it.

    Attributes:
        workflow: The workflow that was fitted.
        reader: Reads new data, and holds it to the training data's schema.
        outcome: The outcome, with all the classes of the whole table.
        engine_fit: The trained engine, with its input pipeline and tailor.
    """

    workflow: WorkflowLike
    reader: Reader
    outcome: Outcome
    engine_fit: EngineFit

    @property
    def named_outcome(self) -> Outcome:
        """The outcome, with the event that its engine or its threshold was told of, if any."""
        tailor = self.engine_fit.tailor
        if tailor and tailor.spec.threshold is not None:
            return replace(self.outcome, event=tailor.event)
        return self.outcome.with_event(self.engine_fit.args.get("event_level"))
