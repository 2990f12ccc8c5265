"""The manual's commands, `show`, and the entry point."""

import json
import re
import sys
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest
import xgboost
from fastapi.testclient import TestClient
from sklearn.linear_model import Ridge

import tidyboost as tb
from docs.outputs import run_page
from tidyboost.cli import main

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/command-line.md"


def test_the_manual_goes_from_a_file_to_a_service(run, monkeypatch):
    served = {}
    monkeypatch.setattr("uvicorn.run", lambda app, **options: served.update(options, app=app))
    list(run_page(PAGE, ModuleType("manual_page")))
    script = "".join(re.findall(r"^```sh\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S))
    for line in re.findall(r"^tidyboost ((?!warm).*)", script.replace("\\\n", ""), re.M):
        quick = re.sub(r"--minutes \S+", "--max-models 1", line)
        run(f"{quick} --port 0" if line.startswith("serve") else quick)

    assert served["host"] == "127.0.0.1"
    body = json.loads(re.search(r"--json '(.*?)'", script, re.S)[1])
    answer = pd.DataFrame(TestClient(served["app"]).post("/predict", json=body).json())
    first = pd.read_csv("scores.csv").drop(columns="customer_id").head(1)
    pd.testing.assert_frame_equal(answer, first)


def test_show_gives_the_steps_inputs_and_versions(run):
    rows = pd.DataFrame({"x": [1, 2, 3, 4], "g": ["a", "\x1b[2J"] * 2, "y": [2.0, 5, 5, 9]})
    recipe = tb.recipe("y ~ .", rows).step_log("x")
    tb.boost_tree("regression", trees=1).fit(recipe, rows).save("m.zip")
    shown = run("show m.zip").stdout
    assert "step_log('x')" in shown
    assert "Inputs:\n  x  numeric\n  g  nominal  \\x1b[2J, a\n" in shown
    assert f"tidyboost {tb.__version__}" in shown and f"xgboost {xgboost.__version__}" in shown


def test_show_takes_a_conformal_model_and_a_file_of_the_first_format(run):
    sine = tb.datasets.sine()
    model = tb.linear_reg().fit("Y ~ X", sine[:100])
    tb.int_conformal_split(model, sine[100:]).save("m.zip")
    assert ".pred, .pred_lower, .pred_upper" in run("show m.zip").stdout
    old = ROOT / "tests/saving/formats/1/linear_reg-lm-y.zip"
    assert run(f"show '{old}'").stdout.endswith("Saved with:\n  format 1\n")


def test_a_file_that_is_no_model_or_is_not_trusted_is_refused(run, refusal):
    sine = tb.datasets.sine()
    assert "There is no file 'm.zip'" in refusal("show m.zip")
    tb.recipe("Y ~ X", sine).prep().save("m.zip")
    assert "cannot predict" in refusal("serve m.zip")
    tb.from_sklearn(Ridge()).fit("Y ~ X", sine).save("m.zip")
    assert refusal("show m.zip").endswith('pass --trusted "".')
    assert "sklearn" in run("show m.zip --trusted ''").stdout
    assert "pass --max-model-bytes" in refusal("show m.zip --max-model-bytes 9")


def test_without_the_extra_one_line_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "tidyboost.cli.commands")
    monkeypatch.setitem(sys.modules, "click", None)
    with pytest.raises(SystemExit, match=r'^The tidyboost command .* pip install "\.\[cli\]"\)\.$'):
        main()
