"""A blend whose members have been fitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from tidyboost.arguments import flag
from tidyboost.data.frames import NewData
from tidyboost.data.prediction import Prediction
from tidyboost.ensembles.aggregation import meta_features
from tidyboost.ensembles.blending.blend import Blend
from tidyboost.ensembles.members import wrap_member_errors
from tidyboost.errors import warn
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.augment import augmented_columns, beside, with_truth
from tidyboost.fitting.prediction import context_for, prediction_names, read_batch
from tidyboost.inspection.decision_regions import plot_decision_regions
from tidyboost.inspection.importance import vi, vip
from tidyboost.inspection.partial_dependence import partial_dependence
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.saving.verbs import save


@dataclass(frozen=True, eq=False, repr=False)
class FittedStack(Blend):
    """What `fit_members` returns: a blend that predicts."""

    members: Mapping[str, FittedModel]

    save = save
    vi = vi
    vip = vip
    partial_dependence = partial_dependence
    plot_decision_regions = plot_decision_regions

    def predict(
        self,
        new_data: NewData,
        type: Literal["numeric", "class", "prob"] | None = None,
        *,
        members: bool = False,
    ) -> pd.DataFrame:
        """Predict each row of new data, as any fitted model does.

        Args:
            new_data: A table, an array, or one row as a dict.
            type: `"numeric"`, `"class"` or `"prob"`. The default is numbers or classes.
            members: Whether to add each member's own predictions: numbers under its name, and
                otherwise as `.pred_class_<member>` or `.pred_<level>_<member>`.
        """
        names, frame = prediction_names(self.meta, type), self._frame(new_data)
        prediction, answers = self._predictions(frame)
        blended = self.outcome.prediction_columns(prediction)
        columns = {name: blended[name] for name in names}
        for member, answer in answers.items() if flag("members", members) else ():
            own = self.outcome.prediction_columns(answer)
            for name in filter(own.__contains__, names):
                columns[f"{name}_{member}" if self.outcome.levels else member] = own[name]
        return pd.DataFrame(columns, index=frame.index)

    def augment(self, new_data: NewData) -> pd.DataFrame:
        """New data with the predictions in front, and `.resid` where it can be had."""
        frame, truth = self._frame(new_data), None
        prediction, _ = self._predictions(frame)
        for member in list(self.members.values())[:1]:
            with caught_warnings():  # predicting has given them
                frame, _, truth = with_truth(member, frame)
        return beside(frame, augmented_columns(prediction, self.outcome, truth))

    def extract_members(self) -> dict[str, FittedModel]:
        """The fitted members, by name."""
        return dict(self.members)

    def blend(self, answers: Mapping[str, Prediction], rows: int) -> Prediction:
        """One prediction from the members' own."""
        found = {
            name: meta_features(each, len(self.outcome.levels)) for name, each in answers.items()
        }
        return self.combine(found, rows)

    def _frame(self, new_data: NewData) -> pd.DataFrame:
        return next(iter(self.members.values()), self.meta).reader.frame(new_data)

    def _predictions(self, frame: pd.DataFrame) -> tuple[Prediction, dict[str, Prediction]]:
        answers = {}
        with caught_warnings() as messages:
            for name, member in self.members.items():
                with wrap_member_errors(name):
                    _, batch = read_batch(member, frame)
                    answers[name] = member.engine_fit.predict(batch, context_for(batch))
        for message in messages:
            warn(message)
        return self.blend(answers, len(frame)), answers

    def __repr__(self) -> str:
        return self.describe("A fitted stack")
