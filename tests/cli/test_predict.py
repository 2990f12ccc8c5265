"""`tidyboost predict` gives what `predict` does, however the file was saved, or says why not."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.cli import reading

CLEAN = "id,x,code,day\n01,1200.5,007,2024-03-11\n02,-3,NA,2024-01-02\n03,4,é,2024-12-25\n"
NEW = pd.DataFrame(
    {
        "x": [1200.5, -3, 4],
        "code": ["007", "NA", "é"],
        "day": pd.to_datetime(["2024-03-11", "2024-01-02", "2024-12-25"]),
    }
)
SEMICOLONS = CLEAN.replace(",", ";")
DAY_FIRST = "x,code,day\n1200.5,007,11/03/2024\n-3,NA,02/01/2024\n4,é,25/12/2024\n"
LONG = CLEAN + "04,5,7,2024-01-01\n" * 25_000  # more than DuckDB looks at to find the dialect


@pytest.fixture(scope="module")
def train():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "x": rng.normal(size=80),
            "code": pd.Categorical(["007", "7", "NA", "é"] * 20),
            "day": pd.date_range("2024-01-01", periods=80),
            "y": rng.normal(size=80),
        }
    )


@pytest.fixture(scope="module")
def fitted(train):
    recipe = tb.recipe("y ~ .", train).step_date("day", features="doy", keep_original_cols=False)
    return tb.linear_reg().fit(recipe, train)


@pytest.fixture(autouse=True)
def model(fitted, folder):
    fitted.save("m.zip")
    return fitted


def write(content, name="new.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def table(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype={"id": str})


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CLEAN, ""),
        ("\ufeff" + SEMICOLONS.replace("\n", "\r\n"), ""),
        (CLEAN.replace(",", "\t"), ""),
        (CLEAN.replace(",", ", "), ""),
        (CLEAN.replace("\n", ",\n"), ""),
        (CLEAN.replace("\n02", "\n\n  \n,,,\n02") + ",,,\n", ""),
        (CLEAN.replace("x,code", "X ,Code"), ""),
        (CLEAN.replace("é", "e\u0301"), ""),
        (CLEAN.replace("01,", "#1,"), ""),
        (CLEAN.replace("01,", '5" nail,').replace("03,", '"two\nlines\n",'), ""),
        (CLEAN.replace("03,", '"two\nlines\n",').replace(",", ":"), "--delimiter :"),
        ("Sales, March\n\n" + CLEAN, "--skip 2"),
        (SEMICOLONS.replace("1200.5", "1.200,5"), "--decimal , --thousands ."),
        (SEMICOLONS.replace("1200.5", "1\u00a0200,5"), "--decimal , --thousands ' '"),
        (DAY_FIRST, "--date-format %d/%m/%Y"),
        (CLEAN.encode("cp1252"), "--encoding cp1252"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (CLEAN.replace("\n", "\r\n", 2), "--encoding utf-8"),
        (CLEAN.replace(",", ":"), "--delimiter :"),
    ],
    ids=lambda value: "",
)
def test_a_file_as_people_save_it_gives_the_clean_predictions(run, model, content, flags):
    write(content)
    found = table(run(f"predict m.zip new.csv {flags}"))
    assert found[".pred"].tolist() == pytest.approx(model.predict(NEW)[".pred"].tolist())


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        ("Sales\n" + CLEAN, "", "header has 'Sales'. If that is a title, pass --skip"),
        (SEMICOLONS.replace(".5", ",5"), "", "has '1200,5'. Pass --decimal"),
        (SEMICOLONS, "--decimal ,", "has '1200.5'"),
        (SEMICOLONS.replace("1200.5", "12,5"), "--thousands ,", "has '12,5'"),
        (DAY_FIRST, "", "pass --date-format"),
        (DAY_FIRST, "--date-format %m/%d/%Y", "'25/12/2024' does not fit --date-format"),
        (CLEAN.encode("cp1252"), "", "is not UTF-8 text. Pass --encoding"),
        (CLEAN.replace("\n", "\r\n", 2), "", "two kinds of line end"),
        (CLEAN.replace("id", "x"), "", "several columns 'x'"),
        (CLEAN + "04,5\n", "", "row 4 below the header has 2"),
        (CLEAN + "04,5,7,2024-01-01,9\n", "", "row 4 below the header has 5"),
        (LONG + "04,5,7,2024-01-01,9\n", "", "at line 25005"),
        (LONG + '"05,5,7,2024-01-01\n06,5,7,2024-01-01\n', "", "never closes the quotation mark"),
        (LONG + '",5,7,2024-01-01\n06,5,7,2024-01-01\n', "", "never closes the quotation mark"),
        (LONG + ',"5,7,2024-01-01\n06,5,7,2024-01-01\n', "", "quotation mark that is not closed"),
        ("x,code,day\n1,7,2024-01-01\n" + CLEAN, "", "row 2 below the header has 4"),
        ("", "", "is empty"),
        (CLEAN, "--input-format parquet", "is not a whole Parquet file"),
        (CLEAN, "--input-format parquet --skip 1", "Leave out the flags for CSV"),
        (CLEAN, "--keep ID2", "no column 'ID2', which --keep needs. Did you mean 'id'?"),
        (CLEAN, "--keep .pred", "The predictions have a column '.pred'"),
        (CLEAN, "--level 95", "--level must be"),
        (CLEAN, "--date-format %Q", "is not a format of dates"),
        (CLEAN, "-o new.csv", "would replace an input"),
        (CLEAN, "-o absent/out.csv", "Choose a folder that exists"),
        (CLEAN, "-o out.xlsx", "Name the output .csv or .parquet"),
    ],
    ids=lambda value: "",
)
def test_a_bad_or_ambiguous_file_is_refused_and_an_earlier_output_is_kept(
    refusal, content, flags, words
):
    write(content)
    write("earlier", "out.csv")
    assert words in refusal(f"predict m.zip new.csv -o out.csv {flags}")


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("source", ["new.csv", "new.parquet"])
def test_batches_give_the_predictions_of_the_whole_table(run, train, monkeypatch, source, output):
    monkeypatch.setattr(reading, "_BATCH_CELLS", 1)
    rows = train.sample(350, replace=True, random_state=0).assign(id=np.arange(350) + 2**60)
    rows = rows.assign(x=rows["x"].mask(np.arange(350) < 120), y=np.where(rows["y"] > 0, "b", "a"))
    model = tb.logistic_reg().fit("y ~ x + code", rows.dropna())
    model.save("m.zip")
    rows.to_csv("new.csv", index=False)
    rows.to_parquet("new.parquet")
    assert "120 of 350 rows got no" in run(f"predict m.zip {source} -o {output} --keep id").stderr

    found = pd.read_csv(output) if output == "out.csv" else pd.read_parquet(output)
    assert list(found) == ["id", ".pred_class", ".pred_a", ".pred_b"]
    assert found["id"].astype(int).tolist() == rows["id"].tolist()
    assert found[".pred_class"][120:].tolist() == model.predict(rows)[".pred_class"][120:].tolist()
    np.testing.assert_allclose(found[".pred_b"], model.predict(rows, type="prob")[".pred_b"])


def test_pipes_carry_csv_and_parquet(run, model):
    expected = model.predict(NEW, type="pred_int", level=0.8)
    found = table(run("predict m.zip - --keep id --level 0.8", CLEAN.encode()))
    assert found["id"].tolist() == ["01", "02", "03"]
    np.testing.assert_allclose(found[expected.columns], expected)
    line = "predict m.zip - --input-format parquet --output-format parquet --level 0.8"
    found = pd.read_parquet(io.BytesIO(run(line, NEW.to_parquet()).stdout_bytes))
    pd.testing.assert_frame_equal(found[expected.columns], expected)


@pytest.mark.parametrize("name", ["a[1].csv", "it's; --.csv", "x=9/a.csv", "a.csv.gz"])
def test_a_path_names_one_file_whatever_it_holds(run, name):
    write("other\n1\n", "a1.csv")
    write(gzip.compress(CLEAN.encode()) if name.endswith("gz") else CLEAN, name)
    found = run(f'predict m.zip "{name}" --keep x')
    assert table(found)["x"].tolist() == NEW["x"].tolist()


def test_text_that_a_spreadsheet_would_run_is_written_as_text(run):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+1", "-2.5", 'a "b"\nc']
    NEW.iloc[[0] * 6].assign(**{"=name": cells}).to_csv("new.csv", index=False)
    written = csv.reader(io.StringIO(run("predict m.zip new.csv --keep =name").stdout))
    expected = ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "'+1", "-2.5", 'a "b"\nc']
    assert [row[0] for row in written] == expected


def test_what_is_skipped_or_unknown_is_reported(run):
    write(CLEAN.replace("007", "008") + ",,,\n")
    notes = run("predict m.zip new.csv").stderr
    assert "Skipped 1 row in which" in notes and "'008' in column 'code'" in notes


def test_a_header_alone_gives_a_header(run):
    write("x,code,day\n")
    assert run("predict m.zip new.csv").stdout == '".pred",".pred_lower",".pred_upper"\n'


@pytest.mark.parametrize("count", [6, 99, 350])
def test_a_row_of_totals_is_not_scored_in_a_file_of_any_length(run, refusal, monkeypatch, count):
    monkeypatch.setattr(reading, "_BATCH_CELLS", 1)
    rows = pd.DataFrame(np.random.default_rng(0).integers(1, 99, (count, 3)), columns=list("aby"))
    tb.linear_reg().fit("y ~ .", rows).save("m.zip")
    rows = rows.assign(a=rows["a"].mask(rows.index == count - 1) if count > 6 else rows["a"])
    totalled = pd.concat([rows, rows.sum().to_frame().T])
    totalled.to_csv("new.csv", index=False)
    totalled.to_parquet("new.parquet")
    for name in "new.csv", "new.parquet":
        assert refusal(f"predict m.zip {name}").endswith("other rows. Remove it from the file.")
    assert len(table(run("predict m.zip -", rows.to_csv()))) == count


def test_a_forecast_has_its_intervals_and_refuses_the_past(run, refusal, train):
    recipe = tb.recipe("y ~ day", train).set_time("day").step_lag("y").step_rm("day")
    tailor = tb.tailor().adjust_conformal_interval(held_out=0.4)
    model = tb.workflow(recipe, tb.decision_tree("regression")).add_tailor(tailor).fit(train)
    model.save("m.zip")
    ahead = model.forecast(h=3, level=0.5)[::-1]
    found = table(run("predict m.zip - --level 0.5", ahead[["day"]].to_csv()))
    np.testing.assert_allclose(found, ahead[[".pred", ".pred_lower", ".pred_upper"]])
    train.to_csv("new.csv")
    assert refusal("predict m.zip new.csv").endswith("Give only later rows.")


def test_survival_is_given_at_each_time(run):
    rows = tb.datasets.churn().query("tenure > 0").head(200)
    model = tb.survival_reg().fit("Surv(tenure, churn) ~ monthly_charges", rows)
    model.save("m.zip")
    found = table(run("predict m.zip - --eval-time 6 --eval-time 12", rows.to_csv()))
    expected = model.predict(rows, type="survival", eval_time=12)[".pred_survival"]
    np.testing.assert_allclose(found[".pred_survival_12"], expected)


def test_a_model_with_lags_sees_all_the_rows_at_once(run, train, monkeypatch):
    monkeypatch.setattr(reading, "_BATCH_CELLS", 1)
    model = tb.linear_reg().fit(tb.recipe("y ~ x", train).step_lag("x", default=0), train)
    model.save("m.zip")
    rows = train.sample(250, replace=True, random_state=0)
    found = table(run("predict m.zip -", rows.to_csv()))
    np.testing.assert_allclose(found[".pred"], model.predict(rows)[".pred"])
