"""`voting`: average the members' predictions, or take the majority."""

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
from tidyboost.params.scales import listed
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
    """A row that a member with any weight cannot score has no prediction."""

    name = "voting"
    native_names = {"type": "type", "weights": "weights"}
    defaults = {"type": "soft"}
    ranges = {"type": listed("type", "Type of Vote", TYPES)}

    def check(self, args: Args, outcome: Outcome) -> None:
        """Soft votes are probabilities, and hard ones are classes."""
        super().check(args, outcome)
        if not outcome.levels and args["type"] == "hard":
            raise SpecError("Hard voting counts classes. In regression, leave `type` out.")
        mute = [name for name, each in self.roster(args).items() if not gives_probabilities(each)]
        if mute and outcome.levels and args["type"] == "soft":
            raise SpecError(
                f"Soft voting averages probabilities, and {listing(mute)} gives none. Use "
                "type='hard', or stacking(), which learns from decision values."
            )

    def gives_probabilities(self, args: Args) -> bool:
        """Unless the vote is hard."""
        return bool(args["type"] != "hard")

    def fit(
        self, data: Dataset, train: DesignMatrix, args: Args, context: FitContext
    ) -> VotingState:
        """Train every member."""
        members = self.fit_members(self.roster(args), data, train.outcome, args, context)
        return VotingState(
            members, args.get("weights", (1.0,) * len(members)), args["type"] == "soft"
        )

    def predict(self, state: VotingState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """The weighted mean. Of classes that tie, the first wins."""
        weights = {n: w for n, w in zip(state.members, state.weights, strict=True) if w}
        voters = {name: state.members[name] for name in weights}
        answers = self.ask_members(voters, rows, context, "prob" if state.soft else "class")
        ballots = [vote_matrix(each, rows.classes, soft=state.soft) for each in answers]
        mean = np.average(ballots, axis=0, weights=list(weights.values()))
        return prediction_from_mean(mean, rows.classes, soft=state.soft)

    def members(self, state: VotingState) -> Mapping[str, FittedModel]:
        """The voters."""
        return state.members
