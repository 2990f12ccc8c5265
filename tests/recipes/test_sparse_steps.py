"""Every step gives the same numbers for sparse columns as for dense ones."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.recipes.cases import EVERY, MESSY
from tidyboost.data import memory, sparse_tables
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.sparse import SparseColumn, has_sparse
from tidyboost.fitting.preprocessing import fit_preprocessor
from tidyboost.fitting.validation import read_table
from tidyboost.runtime.context import FitContext

pytestmark = pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
ALL = tb.all_predictors()
KEEP_ZEROS = {
    "zv": lambda r: r.step_zv(ALL),
    "nzv": lambda r: r.step_nzv(ALL, freq_cut=6, unique_cut=8),
    "rm": lambda r: r.step_rm("x3", "x7"),
    "select": lambda r: r.step_select("x9", "x2", "y"),
    "scale": lambda r: r.step_scale(ALL, factor=2),
    "sqrt": lambda r: r.step_sqrt(ALL),
    "log": lambda r: r.step_log(ALL, offset=1, base=2),
    "signed_log": lambda r: r.step_log(ALL, signed=True),
    "median": lambda r: r.step_impute_median(ALL),
    "mean": lambda r: r.step_impute_mean(ALL),
    "trimmed": lambda r: r.step_impute_mean(ALL, trim=0.1),
    "indicate_na": lambda r: r.step_indicate_na(ALL),
    "naomit": lambda r: r.step_naomit("x2", "x4"),
    "filter": lambda r: r.step_filter("x5 < 2"),
    "downsample": lambda r: r.step_downsample("y"),
    "upsample": lambda r: r.step_upsample("y"),
}
FILL_SOME = {
    "range": lambda r: r.step_range(ALL),
    "normalize": lambda r: r.step_normalize(ALL),
    "center": lambda r: r.step_center(ALL),
    "shifted_log": lambda r: r.step_log(ALL, offset=2),
}


def stored_sparsely(frame, names):
    return frame.astype(dict.fromkeys(names, pd.SparseDtype(float, 0.0)))


def counts(seed):
    """Columns from empty to full, some with negative, missing or constant values."""
    rng = np.random.default_rng(seed)
    x = rng.integers(1, 4, (60, 14)) * (rng.random((60, 14)) < np.linspace(0, 1, 14) ** 2) * 1.0
    x[:, 1], x[:, 12] = 3, -x[:, 12]
    x[:, 2::2][rng.random((60, 6)) < 0.1] = np.nan
    x[:, 3] = np.where(x[:, 4] > 0, 2, np.nan)
    frame = pd.DataFrame(x).add_prefix("x")
    return frame.assign(y=rng.choice(["a", "a", "b"], 60), w=rng.integers(4, size=60))


def preprocessed(recipe, frame, weights=None, model=None):
    workflow = tb.workflow(recipe, model or tb.boost_tree("classification"))
    workflow = workflow.add_case_weights(weights) if weights else workflow
    reader, rows = read_table(workflow, frame, RowMetadata.plain(len(frame)))
    prepared, train = fit_preprocessor(workflow, rows, FitContext())
    return train.x, lambda new: prepared.apply(reader.read(new)).x


def assert_same(found, expected):
    assert list(found) == list(expected)
    np.testing.assert_allclose(
        np.array(list(found.values())), np.array(list(expected.values())), atol=1e-12
    )


@pytest.mark.parametrize("case", KEEP_ZEROS | FILL_SOME)
@pytest.mark.parametrize("weights", [None, tb.frequency_weights("w")])
def test_steps_learn_and_apply_as_on_dense_columns(case, weights):
    dense, new = counts(bool(weights) + 0), counts(5)
    dense = dense if weights else dense.drop(columns="w")
    names = dense.filter(like="x").columns
    recipe = (KEEP_ZEROS | FILL_SOME)[case](tb.recipe("y ~ .", dense))
    found, apply = preprocessed(recipe, stored_sparsely(dense, names), weights)
    expected, apply_dense = preprocessed(recipe, dense, weights)
    assert_same(found, expected)
    assert_same(apply(stored_sparsely(new, names)), apply_dense(new))
    assert case in FILL_SOME or all(isinstance(x, SparseColumn) for x in found.values())


@pytest.mark.parametrize("case", EVERY)
def test_every_step_takes_sparse_columns(case):
    recipe = EVERY[case]
    train = recipe.data
    sparse = stored_sparsely(train, train.select_dtypes("number").columns)
    found, expected = recipe.prep(sparse, seed=1), recipe.prep(train, seed=1)
    pd.testing.assert_frame_equal(found.juice(), expected.juice())
    pd.testing.assert_frame_equal(found.bake(sparse[:9]), expected.bake(train[:9]))


@pytest.mark.parametrize("model", [tb.boost_tree("regression"), tb.linear_reg()])
@pytest.mark.parametrize(
    "step",
    [
        lambda r, s: r.step_dummy("kind", "pet", "size", sparse=s),
        lambda r, s: r.step_dummy("kind", "size", one_hot=True, sparse=s),
        lambda r, s: r.step_dummy_hash("kind", "pet", num_terms=3, sparse=s),
        lambda r, s: r.step_regex("kind", pattern="u", sparse=s),
        lambda r, s: r.step_holiday("when", sparse=s),
        lambda r, s: r.step_indicate_na("holed", "kind", sparse=s),
    ],
)
def test_indicators_are_the_same_however_they_are_stored(step, model):
    train = MESSY[["kind", "pet", "size", "when", "holed", "y"]]
    new = train.assign(pet=[None, "yak", *train["pet"][2:]], kind=["zz", *train["kind"][1:]])
    made = {}
    for choice in ("yes", "no"):
        recipe = step(tb.recipe("y ~ .", train), choice).step_select(tb.all_numeric())
        x, apply = preprocessed(recipe, train, model=model)
        made[choice] = x, apply(new)
        assert has_sparse(x) == (choice == "yes")
    for found, expected in zip(made["yes"], made["no"], strict=True):
        assert_same(found, expected)


SHOPS = pd.DataFrame({"shop": [f"s{n % 150:03}" for n in range(600)], "y": np.arange(600.0)})
BY_SHOP = tb.recipe("y ~ .", SHOPS).step_dummy("shop", one_hot=True)


def test_bake_gives_sparse_columns_only_if_dense_ones_would_be_huge(monkeypatch):
    expected = pd.get_dummies(SHOPS, dtype=float)
    prepared = BY_SHOP.prep()
    pd.testing.assert_frame_equal(prepared.juice(), expected)
    monkeypatch.setattr(sparse_tables, "MAX_DENSE_RESULT", 1000)
    baked = prepared.bake(SHOPS)
    assert baked.dtypes.tolist() == [float, *[pd.SparseDtype(float, 0.0)] * 150]
    np.testing.assert_array_equal(baked, expected)
    np.testing.assert_array_equal(prepared.bake(SHOPS, composition="matrix"), expected)
    matrix = prepared.bake(SHOPS, tb.all_predictors(), composition="dgCMatrix")
    assert (matrix.format, matrix.nnz) == ("csc", 600)
    np.testing.assert_array_equal(matrix.toarray(), expected.drop(columns="y"))


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (BY_SHOP.step_normalize(ALL), "step_normalize.. needs 150 sparse columns to be dense"),
        (BY_SHOP.step_pca(ALL), "step_pca.. needs 150 sparse columns .* step_pca_truncated"),
        (BY_SHOP.step_mutate(z=lambda d: 1), "Write an expression"),
        (tb.recipe("y ~ .", SHOPS).step_dummy("shop", sparse="no"), "150 dense columns"),
    ],
)
def test_a_step_refuses_to_make_more_dense_cells_than_fit(recipe, message, monkeypatch):
    monkeypatch.setattr(memory, "matrix_budget", lambda: 100_000)
    assert has_sparse(preprocessed(BY_SHOP.step_scale(ALL).step_range(ALL), SHOPS)[0])
    with pytest.raises(tb.DataError, match=message):
        recipe.prep()


def test_an_id_is_refused_even_if_its_rows_are_repeated():
    ids = pd.DataFrame({"id": pd.Categorical(range(10_001)), "y": ["a"] * 10_000 + ["b"]})
    with pytest.raises(tb.DataError, match="If it is an ID"):
        tb.recipe("y ~ .", ids).step_upsample("y").step_dummy("id").prep()
