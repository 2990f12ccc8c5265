"""The loader that `mlflow.pyfunc` calls. Logged models name this module, so it must not move."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tidyboost.data.frames import NewData
from tidyboost.data.outcome import EvalTime
from tidyboost.saving import load
from tidyboost.serving.predictions import predict_all
from tidyboost.serving.predictors import Predictor, require_predictor


@dataclass(frozen=True)
class PyfuncModel:
    """A model, with the arguments that it predicts with."""

    model: Predictor
    level: float | None
    eval_time: EvalTime

    def predict(self, data: NewData) -> pd.DataFrame:
        """Predict classes with their probabilities, or numbers with any intervals."""
        return predict_all(self.model, data, level=self.level, eval_time=self.eval_time)

    def get_raw_model(self) -> Predictor:
        """The tidyboost model."""
        return self.model


def _load_pyfunc(path: str, model_config: Mapping[str, Any]) -> PyfuncModel:
    model = require_predictor(load(path, trusted=model_config["trusted"]))
    return PyfuncModel(model, model_config["level"], model_config["eval_time"])
