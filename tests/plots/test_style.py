"""Plots stay honest and readable with partial scores, long names and many groups."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from plotnine import theme_bw

import tidyboost as tb
from tidyboost.plots import style

NAMES = [f"Customer segment with a long name {letter}" for letter in "abcdefghijkl"]
RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "segment": NAMES * 10,
        "guess": RNG.choice(NAMES, 120),
        "y": np.repeat([True, False], 60),
        "p": RNG.random(120),
    }
)
PLOTS = {
    "curves": lambda: tb.autoplot(tb.roc_curve(ROWS.groupby("segment"), "y", "p")),
    "heatmap": lambda: tb.conf_mat(ROWS, "segment", "guess").autoplot(type="heatmap"),
    "mosaic": lambda: tb.conf_mat(ROWS, "segment", "guess").autoplot(type="mosaic"),
}


def test_a_dropped_candidate_is_drawn_as_far_from_the_best_as_it_was_on_its_folds():
    spec = tb.boost_tree("regression", trees=5, learn_rate=tb.tune())
    folds = tb.vfold_cv(tb.datasets.sine(), v=6, seed=1)
    race = spec.tune_race_anova("Y ~ X", folds, grid={"learn_rate": [0.01, 0.1, 0.45, 0.5]})
    scores = race.collect_metrics(summarize=False, all_configs=True).query("`.metric` == 'rmse'")
    scores = scores.pivot(index="id", columns=".config", values=".estimate")
    best = scores[race.select_best()[".config"].item()]
    assert scores.isna().any(axis=None)

    drawn = race.autoplot(metric="rmse").data.set_index(".config")["mean"]
    expected = best.mean() + scores.sub(best, axis="index").mean()
    assert drawn.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize("name", PLOTS)
def test_long_labels_stay_inside_the_figure(name):
    figure = PLOTS[name]().draw()
    figure.draw_without_rendering()
    labels = [text for text in figure.findobj(Text) if "Customer" in text.get_text()]
    boxes = [text.get_window_extent() for text in labels if text.get_visible()]
    assert len(boxes) >= len(NAMES)
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    plt.close(figure)


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_keeps_its_size_under_another_theme_and_saves_quietly(name, tmp_path):
    plot = PLOTS[name]()
    themed = plot + theme_bw()
    assert themed.theme.getp("figure_size") == plot.theme.getp("figure_size")
    themed.save(tmp_path / "plot.png", dpi=40)


def test_no_two_lines_look_alike():
    figure = PLOTS["curves"]().draw()
    lines = figure.axes[0].lines
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == len(NAMES)
    plt.close(figure)


def test_a_very_long_name_keeps_the_end_that_tells_it_from_others():
    assert style.text("word " * 40 + "level_b").endswith("level_b")
