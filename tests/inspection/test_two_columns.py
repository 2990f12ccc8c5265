import matplotlib.pyplot as plt
import pytest

import tidyboost as tb
from tests.samples import garden, regressor

TABLE = garden()


@pytest.mark.parametrize(
    "preprocessor", ["y ~ .", "y ~ a * soil", tb.recipe("y ~ .", TABLE).step_dummy("soil")]
)
def test_dependence_on_two_columns_is_the_mean_prediction_at_each_pair(preprocessor):
    model = regressor().fit(preprocessor, TABLE)
    got = model.partial_dependence(TABLE, ["a", "soil"], grid={"a": [1, -1, 1]}, trees=[2, 5])
    assert len(got) == 3 * 3 * 2
    for a, soil, trees, mean in got.itertuples(index=False):
        predicted = model.multi_predict(TABLE.assign(a=a, soil=soil), trees=[trees])
        assert mean == pytest.approx(predicted[".pred"].mean())


def test_two_numbers_get_a_heat_map_and_a_category_gets_lines():
    model = regressor().fit("y ~ .", TABLE)
    surface = tb.autoplot(table := model.partial_dependence(TABLE, ["a", "b"]))
    assert surface.data["fill"].tolist() == table[".yhat"].tolist()
    assert (surface.data["bottom"] == table["b"] - 0.5).all()
    plt.close(surface.draw())
    lines = tb.autoplot(model.partial_dependence(TABLE, ["soil", "a"]))
    assert (lines.labels.x, lines.data["line"].nunique()) == ("a", 3)


@pytest.mark.parametrize(
    ("columns", "grid"),
    [(["a", "a"], None), (["a", "b", "soil"], None), (["a", "b"], [1]), ("a", {"b": [1]})],
)
def test_bad_columns_and_grids_are_refused(columns, grid):
    with pytest.raises(tb.SpecError, match=r"`column`|`grid`"):
        regressor().fit("y ~ .", TABLE).partial_dependence(TABLE, columns, grid=grid)
