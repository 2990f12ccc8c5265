"""Tables whose new rows lie on the splits, and a comparison of an ONNX file with `predict`."""

import warnings

import numpy as np
import onnxruntime
import pandas as pd

import tidyboost as tb

SIZES = pd.CategoricalDtype(["small", "medium", "large"], ordered=True)
QUANTILES = {"mode": "quantile regression", "quantile_levels": [0.1, 0.5, 0.9]}


def table(rows=200, *, gaps=False, seed=0):
    """Predictors on a coarse grid, and outcomes of every kind."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "a": rng.integers(-10, 10, rows) / 5,
            "b": 2.0 * rng.integers(1, 20, rows),
            "time": 1.7e9 + 2.0 * rng.integers(0, 50, rows),
            "soil": rng.choice(
                ["clay", "loam", "sand", "silt", "peat"], rows, p=[0.3] * 3 + [0.05] * 2
            ),
            "size": pd.Categorical(rng.choice(SIZES.categories, rows), dtype=SIZES),
            "plot": pd.Categorical(rng.choice([3, 7, 11], rows)),
            "wet": rng.random(rows) < 0.4,
        }
    )
    y = data["a"] + np.log(data["b"]) + 2 * data["soil"].isin(["clay", "sand"]) - data["wet"]
    y += (data["time"] - 1.7e9) / 50 + data["size"].cat.codes + rng.normal(size=rows)
    data["y"], data["positive"], data["count"] = y - 5, np.exp(y / 3), rng.poisson(np.exp(y / 5))
    data["two"] = np.where(y + rng.normal(size=rows) > 5, "high", "low")
    data["three"] = pd.qcut(y + rng.normal(size=rows), 3, ["low", "mid", "high"]).astype(str)
    for name in ("a", "soil") if gaps else ():
        data[name] = data[name].mask(rng.random(rows) < 0.1)
    return data


def new_rows(rows=600):
    """Rows on a grid twice as fine, or a rounding error off it, with all sorts of odd values."""
    rng, data = np.random.default_rng(1), table(rows, seed=1).iloc[:, :7]
    other = np.where(rng.random(rows) < 0.5, data["a"], (data["a"] * 5 + 1).round() / 5)
    data["a"] = (data["a"] + other) / 2
    data["a"] = np.nextafter(data["a"], data["a"] + rng.integers(-1, 2, rows))
    data["a"] += rng.choice([0, 0, 0, 2e-8, -2e-8], rows)
    data[["b", "time"]] += rng.integers(0, 2, (rows, 2))
    data = data.astype(dict.fromkeys(["soil", "size", "plot", "wet"], object))
    odd = {"a": [np.inf, 1e39, 0], "b": [0, -1], "soil": ["chalk", "other", "new", "unknown"]}
    odd |= {"time": [], "size": ["huge"], "plot": [5], "wet": []}
    for name, values in odd.items():
        for value in [np.nan] * 3 + values:
            data.loc[rng.random(rows) < 0.01, name] = value
    return data


NEW = new_rows()


def run(path, data):
    """A file's outputs as a frame, from several threads."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session, feed = onnxruntime.InferenceSession(path, options), {}
    for each in session.get_inputs():
        column = data[each.name].astype(object)
        text = each.type == "tensor(string)"
        feed[each.name] = column.fillna("").to_numpy() if text else column.to_numpy(float)
    names = [each.name for each in session.get_outputs()]
    return pd.DataFrame(dict(zip(names, session.run(None, feed), strict=True)), data.index)


def assert_exported(model, folder, new=NEW):
    """Export a model, and compare its file with `predict` to a relative 1e-5."""
    model.to_onnx(path := folder / "model.onnx")
    found = run(path, new)
    with warnings.catch_warnings(action="ignore", category=tb.errors.TidyboostWarning):
        expected = model.predict(new)
        if ".pred_class" in found and found.shape[1] > 1:
            expected = expected.join(model.predict(new, type="prob"))
    assert found.columns.tolist() == expected.columns.tolist()
    assert expected.notna().all(axis=1).mean() > 0.5
    for name, values in expected.items():
        if name == ".pred_class":
            assert found[name].tolist() == ["" if pd.isna(x) else str(x) for x in values]
        else:
            np.testing.assert_allclose(found[name], values, rtol=1e-5, atol=1e-13)
    return path
