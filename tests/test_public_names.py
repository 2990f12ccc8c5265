"""Every name that a released manual showed stays where it was."""

from pathlib import Path
from pkgutil import resolve_name

import pytest

import tidyboost as tb

RELEASED = Path(__file__).with_name("public_names.txt").read_text(encoding="utf-8").split()
SHOWN = [
    "data.prediction:Prediction",
    "protocols.engine:Engine.takes_weights",
    "protocols.engine:Engine.native_names",
    "protocols.engine:Engine.defaults",
    "protocols.engine:Engine.modes",
    "tuning.losses:fold_losses",
    "tuning.setup:new_search",
    "tuning.setup:start",
    "results:TuneResults.of",
    *(f"evaluation.evaluator:Evaluator.{m}" for m in ("running", "add", "evaluate", "finish")),
]


def test_each_released_name_is_in_its_layer_and_at_the_top():
    for path in RELEASED:
        layer, name = path.split(".")
        assert name in tb.__all__
        assert getattr(getattr(tb, layer), name) is getattr(tb, name)


@pytest.mark.parametrize("path", SHOWN)
def test_a_path_that_the_manual_showed_resolves(path):
    assert resolve_name(f"tidyboost.{path}") is not None
