"""Each example runs, prints its findings and saves its plots."""

import re
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import pytest

FOLDER = Path(__file__).parents[1] / "examples"


class Example(NamedTuple):
    prints: Sequence[str]  # regular expressions
    plots: Sequence[str] = ()  # every file that it saves under plots/
    size: int | None = None  # its one command-line argument, which makes a slow example quick


EXAMPLES = {
    "auto_model": Example(
        prints=["estimated mn_log_loss", "baseline", r"roc_auc +binary +0\.[5-9]"],
        plots=["auto_progress.png", "auto_weights.png"],
        size=1,
    ),
    "bagged_neighbors": Example(
        prints=[r"accuracy +binary +0\.9", "pasting", "random patches"],
        plots=["moons_bagged.png", "moons_one.png"],
        size=5,
    ),
    "boosters_stacked": Example(
        prints=[
            "spam_catboost",
            r"hard vote +0\.[89]",
            r"two-layer stack +0\.[89]",
            "candidates kept",
        ],
        plots=["boosters_blend.png", "boosters_ranked.png"],
        size=5,
    ),
    "boost_sine": Example(
        prints=[r"1,000 stumps: 0\.1", r"Chosen by hold-out: \d+ stumps"],
        plots=["sine_hold_out.png", "sine_stumps.png"],
        size=2000,
    ),
    "adaboost_logitboost": Example(
        prints=[r"LogitBoost +0\.50", "charExclamation", r"message is spam: P\(spam\) = 0\.[5-9]"],
        plots=["spam_influence.png", "spam_losses.png"],
        size=30,
    ),
    "compare_tree_models": Example(
        prints=["on 3,000 messages, tested on 1,601", r"Forest +0\.9[78]", "cross-validation"],
        plots=["spam_roc_curves.png"],
        size=30,
    ),
    "draw_trees": Example(
        prints=[r"0\.907 +0\.093", r"accuracy +binary +0\.9[0-3]", "across"],
        plots=["iris_regions.png", "iris_tree.png", "moons_regions.png", "sine_tree.png"],
        size=50,
    ),
    "tuning_job": Example(
        prints=[r"Trials: 4", "mn_log_loss", r"roc_auc +binary +0\.[78]"],
        plots=["job_trials.png"],
        size=4,
    ),
    "boosting_rounds": Example(
        prints=[r"1 +rmse +standard +0\.633250", "Best round on the sine", "Best round on spam"],
        plots=["sine_fits.png", "sine_rounds.png", "spam_rounds.png", "spam_roc.png"],
        size=8,
    ),
    "calibrate_and_explain": Example(
        prints=[r"pre0_mod\d_post\d\d", r"mn_log_loss +0\.[3-6]\d+ +0\.[12]", "StDev"],
        plots=[
            f"mail_{name}.png"
            for name in ("calibration", "dependence", "permutation", "shap", "thresholds")
        ],
        size=20,
    ),
    "serve_model": Example(prints=["'.pred_class': 'setosa'", "gets a 422. Row 1"]),
    "text_reviews": Example(prints=[r"roc_auc +binary +0\.[89]", "tfidf_review_not_"], size=300),
    "messy_table": Example(
        prints=["step_smote", r"roc_auc +binary +0\.[6-9]"], plots=["messy_table.png"], size=600
    ),
    "insurance_claims": Example(
        prints=[
            "simulated policies",
            r"glm +Poisson deviance 0\.[45]",
            r"booster +Poisson deviance 0\.[45]",
        ],
        plots=["claims_by_age.png"],
        size=8000,
    ),
    "forecast_sales": Example(
        prints=["seasonal naive", r"trees and line: [\d.]+ in all, [12]\d% below", ".pred_upper"],
        plots=["sales_forecast.png"],
        size=60,
    ),
    "house_prices": Example(
        prints=[r"mae +[12]\d{4}\.", r"interval_coverage +standard +0\.(8[6-9]|9[0-4])"],
        plots=["house_intervals.png"],
        size=20,
    ),
    "export_onnx": Example(prints=[r"Inputs: \w+", r"Largest difference: 0\.00000"], size=20),
    "tune_spam": Example(
        prints=["roc_auc", r"Best depth: \d+", r"Trees kept: \d+", r"roc_auc +binary +0\.9"],
        plots=["spam_depth.png", "spam_importance.png"],
        size=15,
    ),
}


def test_every_example_is_listed_here():
    assert {script.stem for script in FOLDER.glob("*.py")} == set(EXAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_prints_its_findings_and_saves_its_plots(name, tmp_path, monkeypatch, capsys):
    example, script = EXAMPLES[name], str(FOLDER / f"{name}.py")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script, str(example.size)] if example.size else [script])
    runpy.run_path(script, run_name="__main__")
    plt.close("all")

    printed = capsys.readouterr().out
    assert printed.strip()
    assert [pattern for pattern in example.prints if not re.search(pattern, printed)] == [], printed
    saved = sorted(tmp_path.glob("plots/*"))
    assert [path.name for path in saved] == sorted(example.plots)
    for path in saved:
        assert plt.imread(path).std() > 0, f"{path.name} is blank"
