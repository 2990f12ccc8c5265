import matplotlib.pyplot as plt
import numpy as np
import pytest

import tidyboost as tb
from tests.samples import classifier, garden, regressor, two_classes

TABLE = garden()


def test_a_beeswarm_has_the_shap_values_of_the_largest_columns():
    model = regressor().fit("y ~ .", TABLE)
    top = model.vi(method="shap", train=TABLE, num_features=2)["Variable"].tolist()
    plot = model.plot_shap_beeswarm(TABLE, num_features=2)
    assert plot.data["x"].to_numpy().reshape(-1, 2) == pytest.approx(
        model.shap_values(TABLE)[top].to_numpy()
    )
    first = plot.data.query("column == 0")
    assert np.diff(first["colour"].to_numpy()[np.argsort(TABLE[top[0]])]).min() >= 0
    assert first["y"].abs().max() < 0.5
    plt.close(plot.draw())


def test_a_waterfall_climbs_to_the_prediction_and_shows_values_in_their_own_units():
    table = TABLE.assign(a=TABLE["a"] * 1e-9)
    model = regressor(min_n=5).set_engine("lightgbm").fit("y ~ .", table)
    row = table.iloc[[3]]
    plot = tb.plot_shap_waterfall(model, row, num_features=2)
    assert plot.data["end"][0] == pytest.approx(model.predict(row)[".pred"].item())
    labels = {f"a = {row['a'].item():g}", f"soil = {row['soil'].item()}", "1 other column"}
    assert set(plot.data["label"]) == labels
    plt.close(plot.draw())
    with pytest.raises(tb.DataError, match="explains one row"):
        model.plot_shap_waterfall(table)


def test_a_level_chooses_the_class():
    table = two_classes()
    model, row = classifier().fit("y ~ .", table), table[:1]
    for level in ("high", "low"):
        log_odds = model.plot_shap_waterfall(row, level=level).data["end"][0]
        expected = model.predict(row, "prob")[f".pred_{level}"].item()
        assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(expected, abs=1e-5)
    three = classifier().fit("soil ~ .", TABLE)
    predicted = three.predict(TABLE[:1])[".pred_class"].item()
    assert three.plot_shap_waterfall(TABLE[:1]).labels.x == f"Raw score for {predicted}"
    assert three.plot_shap_beeswarm(TABLE).data["panel"].nunique() == 3
    with pytest.raises(tb.SpecError, match="`level` must be one of"):
        three.plot_shap_beeswarm(TABLE, level="rock")
