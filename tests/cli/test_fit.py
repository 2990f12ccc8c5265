"""`tidyboost fit` reads each column as what it holds, and fits what `auto_ml` would."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.cli.notation import Notation
from tidyboost.cli.reading import Source, open_rows
from tidyboost.cli.training import training_table

FIT = "fit train.csv --outcome y -o m.zip --max-models 1"


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2000, 2000, 60).round(2)
    return pd.DataFrame(
        {
            "x": x,
            "code": rng.choice(["007", "012", "120"], 60),
            "day": pd.to_datetime(
                {
                    "year": 2024,
                    **dict(zip(["month", "day"], rng.integers(1, 13, (2, 60)), strict=True)),
                }
            ),
            "new": rng.random(60) < 0.5,
            "y": np.where(x + rng.normal(0, 500, 60) > 0, "yes", "no"),
        }
    )


def read(categorical=(), **notation):
    with open_rows(Source("train.csv", notation=Notation(**notation))) as opened:
        return training_table(opened, "y", [], categorical)[1]


def test_the_model_is_that_of_auto_ml_and_needs_no_unused_column(run, rows):
    extra = rows.assign(id=[f"c{n}" for n in range(60)], leak=rows["y"])
    pd.concat([extra, extra.head(2).assign(y=None)]).to_csv("train.csv")
    result = run(f"{FIT} --drop leak --seed 3 --metric roc_auc")
    spec = tb.auto_ml(max_models=1, metric="roc_auc", control=tb.control_grid(seed=3))
    model = spec.fit("y ~ .", rows)
    found = tb.load("m.zip").predict(rows, type="prob")
    pd.testing.assert_frame_equal(found, model.predict(rows, type="prob"))
    assert (
        f"Estimated roc_auc on new rows: {model.collect_metrics()['mean'][0]:.4g}" in result.stdout
    )
    assert result.stderr.splitlines()[:3] == [
        "Left out column 1, which the header does not name.",
        "Left out 2 rows in which 'y' is missing.",
        "Left out 'id' (an ID).",
    ]


def test_the_flags_give_the_table_of_the_clean_file(rows):
    rows.to_csv("train.csv", index=False)
    clean = read()
    pd.testing.assert_frame_equal(clean, rows)
    local = rows.assign(x=[f"{x:_.2f}".replace(".", ",").replace("_", ".") for x in rows["x"]])
    local.to_csv("train.csv", index=False, sep=";", date_format="%d.%m.%Y")
    pd.testing.assert_frame_equal(read(decimal=",", thousands=".", date_format="%d.%m.%Y"), clean)


def test_missing_values_labels_and_long_integers_are_read_as_they_were_written(rows):
    store = [str(2**60 + n % 5) for n in range(59)]
    rows.assign(store=[*store, "?"], area=["NA", "EU", "EU"] * 20, n=[1, 2] * 30).to_csv(
        "train.csv"
    )
    found = read(["n"], na=("?",))
    assert found["store"].tolist() == [*map(int, store), pd.NA]
    assert set(found["area"]) == {"NA", "EU"}
    assert found["n"].cat.categories.tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("saved", "flags", "words"),
    [
        ({"sep": ";", "decimal": ","}, "", "Pass --decimal"),
        ({"sep": ";"}, "--decimal ,", "Column 'x' holds numbers, but has"),
        ({"date_format": "%d/%m/%Y"}, "", "Pass --date-format"),
        ({}, "--date-format %d/%m/%Y --drop day", "No column has dates that fit"),
        ({}, "--outcome z", "has no column 'z', which --outcome needs"),
        ({}, "--drop y", "is the outcome"),
        ({}, "--mode regression", "Use --mode classification"),
        ({}, "--outcome count", "Pass --mode classification or --mode regression."),
        ({}, "--metric recall", "Name it with --event-level."),
        ({}, "--minutes 0", "--minutes must be"),
        ({}, "-o absent/m.zip", "Choose a folder that exists"),
    ],
)
def test_a_refusal_names_the_flag_to_pass(refusal, rows, saved, flags, words):
    rows.assign(count=[1, 2, 3] * 20).to_csv("train.csv", index=False, **saved)
    assert words in refusal(f"{FIT} {flags}")


def test_a_row_of_units_and_a_table_without_rows_are_refused(refusal, rows):
    header, body = rows.to_csv(index=False).split("\n", 1)
    Path("train.csv").write_text(f"{header}\nkg,,,,\n{body}")
    assert "but has 'kg'" in refusal(FIT)
    Path("train.csv").write_text(header)
    assert "has no rows to train on" in refusal(FIT)


def test_one_leading_zero_does_not_silently_turn_numbers_into_labels(rows, capsys):
    rows.assign(n=[*["5", "12", "130"] * 19, "5", "12", "05"]).to_csv("train.csv", index=False)
    assert read()["n"].iloc[-1] == "05"
    assert capsys.readouterr().err.startswith("Read 'n' as labels, since it has '05'.")


def test_the_unnamed_index_of_a_parquet_file_is_no_predictor(rows):
    rows.set_axis([3, 1, 2] * 20).to_parquet("train.parquet")
    with open_rows(Source("train.parquet")) as opened:
        assert list(training_table(opened, "y", [], [])[1]) == list(rows)
