"""Curves, confusion matrices and `coord_obs_pred`, checked on the drawn figure."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from matplotlib.text import Text
from sklearn import metrics as sk

import tidyboost as tb
from tests.tables import read
from tidyboost.plots import style
from tidyboost.plots.frames import autoplot_frame

TWO = read("two_class_example")
FOUR = read("hpc_cv")[::10]
NOT_MATHS = r"$\frac$"


def drawn(plot):
    figure = plot.draw()
    figure.canvas.draw()
    return figure


def texts(figure):
    return {text.get_text() for text in figure.findobj(Text)}


def test_a_grouped_roc_curve_has_one_line_for_each_model():
    models = {"sharp": TWO, NOT_MATHS: TWO.assign(Class1=TWO["Class1"].round(1))}
    both = pd.concat(models, names=["my model", None])
    figure = drawn(autoplot_frame(tb.roc_curve(both.groupby("my model"), "truth", "Class1")))
    areas = [sk.auc(*line.get_data()) for line in figure.axes[0].lines]
    wanted = [sk.roc_auc_score(d["truth"] == "Class1", d["Class1"]) for d in models.values()]
    assert sorted(areas) == pytest.approx(sorted(wanted))
    assert {"my model", "sharp", style.text(NOT_MATHS), "1 - specificity"} <= texts(figure)


def test_stacked_curves_are_told_apart_by_labels_but_not_by_computed_columns():
    curve = tb.pr_curve(TWO, "truth", "Class1").eval("cost = 2 * recall - precision")
    plot = autoplot_frame(pd.concat([curve.assign(penalty=p) for p in (0.5, 0.1)]))
    assert list(plot.data["line"].cat.categories) == ["0.1", "0.5"]


@pytest.mark.parametrize("curve", [tb.pr_curve, tb.gain_curve, tb.lift_curve])
def test_many_classes_get_a_panel_each(curve):
    figure = drawn(autoplot_frame(curve(FOUR, "obs", "F", "L", "M", "VF")))
    assert [len(axes.lines) for axes in figure.axes] == [1, 1, 1, 1]
    assert {"F", "L", "M", "VF"} <= texts(figure)


def test_a_frame_that_is_no_curve_is_refused():
    with pytest.raises(tb.DataError, match="roc_curve, pr_curve"):
        autoplot_frame(TWO)


@pytest.mark.parametrize("kind", ["mosaic", "heatmap"])
def test_a_confusion_plot_shows_the_counts_and_any_class_name(kind):
    frame = TWO.replace({"Class1": NOT_MATHS})
    frame["truth"] = pd.Categorical(frame["truth"], [NOT_MATHS, "unseen", "Class2"])
    figure = drawn(tb.conf_mat(frame, "truth", "predicted").autoplot(type=kind))
    counts = set(map(str, pd.crosstab(TWO["predicted"], TWO["truth"]).to_numpy().ravel()))
    assert counts | {style.text(NOT_MATHS), "Truth", "Prediction"} <= texts(figure)


@pytest.mark.parametrize("scales", [[], [p9.scale_x_log10(), p9.scale_y_log10()]])
def test_observed_and_predicted_share_one_range(scales):
    points = pd.DataFrame({"y": [1, 100], "p": [10, 1000]})
    plot = p9.ggplot(points, p9.aes("y", "p")) + p9.geom_point() + scales
    (axes,) = (plot + tb.coord_obs_pred(expand=False)).draw().axes
    ends = np.log10([1, 1000]) if scales else [1, 1000]
    assert [*axes.get_xlim(), *axes.get_ylim()] == pytest.approx([*ends, *ends])


def test_labels_never_merge_and_keep_their_order():
    long = "word " * 40
    labels = style.categories(pd.Categorical([long + "b", None, "NA", long + "a"]))
    assert labels.codes.tolist() == [2, 3, 0, 1]
    assert len(set(style.colours(30))) == 30


def test_a_long_curve_is_drawn_from_the_points_that_can_be_seen():
    rng = np.random.default_rng(0)
    prob = rng.random(100_000)
    rows = pd.DataFrame({"y": rng.random(len(prob)) < prob, "p": prob, "half": prob > 0.5})
    points = autoplot_frame(tb.roc_curve(rows.groupby("half"), "y", "p")).data
    assert len(points) < 20_000
    areas = [-np.trapezoid(line["y"], line["x"]) for _, line in points.groupby("line")]
    expected = tb.roc_auc(rows.groupby("half"), "y", "p")[".estimate"]
    assert areas == pytest.approx(expected.tolist(), abs=1e-5)
