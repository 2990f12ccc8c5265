"""The engine of `voting`: average the members' predictions, or take the majority."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.ensembles.aggregation import prediction_from_mean, vote_matrix
from tidyboost.ensembles.base import Ensemble
from tidyboost.ensembles.members import gives_probabilities
from tidyboost.errors import SpecError, listing
from tidyboost.fitted.model import FittedModel
from tidyboost.params.ranges import listed
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

TYPES = ("soft", "hard")


@dataclass(frozen=True, eq=False)
class VotingState:
    """The fitted members, the weight of each one's vote, and whether they vote in probabilities."""

    members: Mapping[str, FittedModel]
    weights: tuple[float, ...]
    soft: bool


class Voting(Ensemble[VotingState]):
    """The voting engine. A row has no prediction if a member with any weight cannot score it."""

    name = "voting"
    modes = ("classification", "regression", "quantile regression")
    native_names = {"type": "type", "weights": "weights"}
    defaults = {"type": "soft"}
    ranges = {"type": listed("type", "Type of Vote", TYPES)}

    def check(self, args: Args, outcome: Outcome) -> None:
        """Validate the members, and that the type of vote suits them and the outcome."""
        super().check(args, outcome)
        if outcome.is_numeric and args["type"] == "hard":
            raise SpecError("Hard voting counts classes. In regression, leave `type` out.")
        lacking = [name for name, m in self.workflows(args).items() if not gives_probabilities(m)]
        if lacking and outcome.mode == "classification" and args["type"] == "soft":
            raise SpecError(
                f"Soft voting averages probabilities, and {listing(lacking)} gives none. Use "
                "type='hard', or stacking(), which learns from decision values."
            )

    def gives_probabilities(self, args: Args) -> bool:
        """Whether the vote is soft."""
        return bool(args["type"] != "hard")

    def fit(
        self, data: Dataset, train: DesignMatrix, args: Args, context: FitContext
    ) -> VotingState:
        """Train every member."""
        members = self.fit_members(self.workflows(args), data, train.outcome, args, context)
        weights = args.get("weights", (1.0,) * len(members))
        return VotingState(members, weights, args["type"] == "soft")

    def predict(self, state: VotingState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Take the weighted mean of the votes. Of classes that tie, the first wins."""
        weights = {n: w for n, w in zip(state.members, state.weights, strict=True) if w}
        voters = {name: state.members[name] for name in weights}
        predictions = self.predict_members(voters, rows, context, "prob" if state.soft else "class")
        votes = [vote_matrix(each, rows.outcome, soft=state.soft) for each in predictions]
        mean = np.average(votes, axis=0, weights=list(weights.values()))
        return prediction_from_mean(mean, rows.outcome, soft=state.soft)

    def members(self, state: VotingState) -> Mapping[str, FittedModel]:
        """The fitted members, by name."""
        return state.members
