"""Users' own classes are saved as their fields, under the names that they registered."""

from dataclasses import dataclass, field, make_dataclass, replace

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.saving import fixtures
from tests.saving.tampering import edited, members_of, rewrite
from tidyboost.saving import registry
from tidyboost.saving.migrations import version

LINE = fixtures.FOLDER / str(version()) / "linear_reg-lm-y.zip"
FRAME = pd.DataFrame(
    {
        "number": [0.5, np.nan],
        "text": ["a", None],
        "object": pd.Series(["a", "b"], dtype=object),
        "level": pd.Categorical(["b", None], ["b", "a"], ordered=True),
        "count": pd.array([1, None], dtype="Int64"),
        "day": pd.to_datetime(["2020-01-01", None]),
        "bin": pd.interval_range(0, 2),
    }
)


@dataclass(frozen=True)
class State:
    learned: object


@pytest.fixture(autouse=True)
def empty_registry(monkeypatch):
    monkeypatch.setattr(registry, "_EXTERNAL", {})
    monkeypatch.setattr(registry, "_EXTERNAL_NAMES", {})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.zip"


def save_state(state, path):
    model = tb.load(LINE)
    replace(model, engine_fit=replace(model.engine_fit, state=state)).save(path)
    return path


@pytest.mark.parametrize(
    "learned",
    [FRAME, FRAME[[]], FRAME.set_index(["object", "count"]), FRAME.set_index("level")["number"]],
)
def test_a_registered_class_is_saved_with_the_tables_in_it(learned, path):
    layout = fixtures.layout()
    registry.register_external("engine", "mine", State)
    loaded = tb.load(save_state(State(learned), path)).engine_fit.state
    assert type(loaded) is State and type(loaded.learned) is type(learned)
    pd.testing.assert_frame_equal(pd.DataFrame(loaded.learned), pd.DataFrame(learned))
    assert __name__.encode() not in b"".join(members_of(path).values())
    assert fixtures.layout() == layout


def test_a_class_must_be_registered_to_save_and_to_load(path):
    with pytest.raises(tb.SpecError, match=r"state_classes=\[State\]") as caught:
        save_state(State(1), path)
    assert "EngineFit" not in str(caught.value)
    registry.register_external("engine", "mine", State)
    for state in ([len], State(object())):
        with pytest.raises(tb.SpecError, match=r"engine's state, which holds .* plain values"):
            save_state(state, path)
    save_state(State(1), path)
    registry._EXTERNAL.clear()
    with pytest.raises(tb.SavedFileError, match=r"not registered.*'mine'.*extend\.register_engine"):
        tb.load(path)
    registry.register_external("engine", "mine", make_dataclass("State", ["other"]))
    with pytest.raises(tb.SavedFileError, match=r"\['other'\], but was saved with \['learned'\]"):
        tb.load(path)


@pytest.mark.parametrize("kind", ["engine", "model"])
def test_a_file_with_an_unknown_engine_or_model_is_not_called_damaged(kind, path):
    members = edited(members_of(LINE), "model_spec", lambda n: n["fields"].update({kind: "mine"}))
    with pytest.raises(tb.SavedFileError, match=rf"not registered.*'mine'.*register_{kind}"):
        tb.load(rewrite(path, members))


def test_attributes_that_would_be_lost_are_refused(path):
    class Plain:
        pass

    registry.register_external("step", "plain", Plain)
    plain = Plain()
    assert type(tb.load(save_state(plain, path)).engine_fit.state) is Plain
    plain.size = 3
    with pytest.raises(tb.SpecError, match=r"size.* would be lost"):
        save_state(plain, path)
    with pytest.raises(tb.SpecError, match="init=False"):
        late = make_dataclass("Late", [("size", int, field(init=False))])
        registry.register_external("step", "late", late)
