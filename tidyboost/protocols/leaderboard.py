"""What an engine that searches for its own model reports about that search."""

from abc import abstractmethod
from dataclasses import dataclass

from tidyboost.data.columns import Floats
from tidyboost.data.encoding import Encoder
from tidyboost.data.reading import Inputs
from tidyboost.protocols.inspection import State
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import WorkflowLike


@dataclass(frozen=True)
class CandidateSummary:
    """How one candidate did.

    Attributes:
        name: Its name, which is its `wflow_id`.
        model: The name of its model's function, such as "boost_tree".
        engine: Its engine's name.
        mean: Its score on the held-out rows, or NaN if it has none.
        std_err: That score's standard error.
        folds: The number of folds that it was fitted on.
        weight: Its weight in the blend.
        seconds: The total time of its fits.
        note: Why it was not fitted on every fold. It is empty if it was.
        workflow: The workflow, if it has a score and needs no other candidate's predictions.
    """

    name: str
    model: str
    engine: str
    mean: float
    std_err: float
    folds: int
    weight: float
    seconds: float
    note: str
    workflow: WorkflowLike | None


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """The candidates of a search, from best to worst, and the score of their blend.

    Attributes:
        metric: The name of the metric.
        estimator: How the metric combines classes.
        candidates: The candidates.
        mean: The blend's score on rows that did not choose its weights.
        std_err: That score's standard error.
        rows: The number of held-out rows behind each score.
        history: For each change of the blend, the seconds since the start and its score.
    """

    metric: str
    estimator: str
    candidates: tuple[CandidateSummary, ...]
    mean: float
    std_err: float
    rows: int
    history: Floats


class SearchingEngine(MetaEngine[State]):
    """An ensemble that chooses its own members."""

    @abstractmethod
    def leaderboard(self, state: State) -> Leaderboard:
        """The report of the search."""

    @abstractmethod
    def standalone(
        self, member: WorkflowLike, outer: WorkflowLike, inputs: Inputs, columns: Encoder
    ) -> WorkflowLike:
        """Join a candidate to the outer workflow, which reads `inputs` and gives `columns`."""
