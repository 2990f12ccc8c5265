"""`voting`: average the members' predictions, or take the majority."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tidyboost.data.design import Design
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.sample import Sample
from tidyboost.ensembles.ballots import ballot, verdict
from tidyboost.ensembles.engine import Ensemble
from tidyboost.ensembles.members import gives_probabilities
from tidyboost.errors import SpecError, listing
from tidyboost.fitted.model import FittedModel
from tidyboost.params.scales import listed
from tidyboost.protocols.engine import Args
from tidyboost.running.run import Run

TYPES = ("soft", "hard")


@dataclass(frozen=True, eq=False)
class Panel:
    """The fitted members, the weight of each one's vote, and whether they vote in probabilities."""

    members: Mapping[str, FittedModel]
    weights: tuple[float, ...]
    soft: bool


class Voting(Ensemble[Panel]):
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

    def fit(self, data: Sample, train: Design, args: Args, run: Run) -> Panel:
        """Train every member."""
        members = self.fit_members(self.roster(args), data, train.outcome, args, run)
        return Panel(members, args.get("weights", (1.0,) * len(members)), args["type"] == "soft")

    def predict(self, state: Panel, rows: Design, run: Run) -> Prediction:
        """The weighted mean. Of classes that tie, the first wins."""
        weights = {n: w for n, w in zip(state.members, state.weights, strict=True) if w}
        voters = {name: state.members[name] for name in weights}
        answers = self.ask_members(voters, rows, run, "prob" if state.soft else "class")
        ballots = [ballot(each, rows.classes, soft=state.soft) for each in answers]
        mean = np.average(ballots, axis=0, weights=list(weights.values()))
        return verdict(mean, rows.classes, soft=state.soft)

    def members(self, state: Panel) -> Mapping[str, FittedModel]:
        """The voters."""
        return state.members
