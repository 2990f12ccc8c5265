"""The format is a promise: every release opens the files of every earlier one."""

import gzip
import json

import pytest

import tidyboost as tb
from tests.saving import fixtures
from tests.saving.tampering import edited, members_of, rewrite
from tidyboost.recipes.base import BaseStep
from tidyboost.saving import migrations, registry
from tidyboost.saving.archive import DESCRIPTION
from tidyboost.saving.migrations import version

CURRENT = fixtures.FOLDER / str(version())
REMEDY = (
    "What a file holds has changed. Unless a class is only new, append a migration in "
    "tidyboost/saving/migrations.py. Then run `python -m tests.saving.fixtures`."
)


def test_the_saved_classes_and_their_fields_change_only_with_a_migration():
    assert fixtures.layout() == json.loads((CURRENT / "layout.json").read_text()), REMEDY


# scikit-learn promises nothing across its versions, and warns of that.
@pytest.mark.filterwarnings("ignore:While loading.*from version")
@pytest.mark.parametrize("written_as", range(1, version() + 1))
def test_the_files_of_every_format_give_their_recorded_predictions(written_as):
    folder = fixtures.FOLDER / str(written_as)
    rows = fixtures.new_rows(folder)
    recorded = json.loads(gzip.decompress((folder / "answers.json.gz").read_bytes()))
    for name, expected in recorded.items():
        found = fixtures.outputs(tb.load(folder / f"{name}.zip", trusted=[]), rows)
        assert list(found) == list(expected), name
        # Other processors round exp() and sums of products differently, in xgboost's 32 bits too.
        tolerance = 1e-6 if "xgboost" in name or name == "workflow" else 1e-10
        for column, values in expected.items():
            if isinstance(values[0], float):
                values = pytest.approx(values, rel=tolerance, abs=1e-12, nan_ok=True)
            assert found[column] == values, (name, column)


def test_every_registered_class_and_format_is_in_a_fixture():
    files = [members_of(path) for path in CURRENT.glob("*.zip")]
    text = "".join(members[DESCRIPTION].decode() for members in files)
    absent = [name for name in registry.CLASSES if f'"type":"{name}"' not in text]
    assert absent + [name for name in registry.FORMATS if f'{name}"' not in text] == []


def descendants(cls):
    for child in cls.__subclasses__():
        yield child
        yield from descendants(child)


def test_every_step_is_registered_under_its_own_name():
    for step in descendants(BaseStep):
        if vars(step).get("name", "custom") != "custom":
            assert registry.class_name(step) == f"step_{step.name}"


def test_an_earlier_file_is_brought_up_by_each_later_migration_in_turn(tmp_path, monkeypatch):
    def renaming(old, new):
        def migration(node):
            if node["type"] == "regression":
                node["fields"][new] = node["fields"].pop(old)
            return node

        return migration

    file, rows = CURRENT / "linear_reg-lm-y.zip", fixtures.new_rows(CURRENT)
    expected = fixtures.outputs(tb.load(file), rows)
    old = edited(members_of(file), "regression", renaming("coefficients", "beta"))
    later = [renaming("beta", "slopes"), renaming("slopes", "coefficients")]
    monkeypatch.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS + later)
    tb.load(rewrite(tmp_path / "old.zip", old)).save(tmp_path / "new.zip")
    assert fixtures.outputs(tb.load(tmp_path / "new.zip"), rows) == expected
