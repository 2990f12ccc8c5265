"""An engine from outside the package: its registration, its predictions, workers and files."""

import joblib
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import tidyboost as tb
from tests.extend.examples import LinearBooster, Ridge, ridge
from tidyboost.engines.registry import ENGINES
from tidyboost.extend import Booster, Engine, Prediction

pytestmark = pytest.mark.usefixtures("own_registry")
SINE = tb.datasets.sine()


def variant(base=Ridge, **overrides):
    return type("Mine", (base,), overrides)


def test_extend_is_a_module_that_a_star_import_leaves_out():
    assert tb.extend.register_engine is tb.register_engine
    assert not {"extend", "Engine", "check_engine", "__version__"} & set(tb.__all__)


@pytest.mark.parametrize(
    ("engine", "message"),
    [
        (Ridge(), r"class itself, without \(\)"),
        (dict, "subclass of Engine"),
        (variant(Engine, fit=None, predict=None), r"define prepare\(self, train, args, context\)"),
        (variant(Engine, prepare=None, fit=None, predict=None), "Add: name = 'mine'"),
        (variant(modes="regression"), r"Mine.modes` must be a tuple.*\('regression',\)"),
        (variant(modes=("regresion",)), "Mine.modes` must be a tuple"),
        (variant(modes=("classification",)), "which linear_reg lacks"),
        (variant(encoding="onehot"), "Did you mean 'one_hot'"),
        (variant(encoding="none"), "Mine.encoding` must be one of"),
        (variant(__init__=lambda self, alpha: None), "must take no arguments"),
        (variant(path_params=lambda self, args: ["penalty"]), "needs predict_path"),
        (variant(take_weights=False), "Did you mean 'takes_weights'"),
        (variant(variant(importances=None)), "Did you mean 'importance'"),
        (variant(LinearBooster, default={}), "Did you mean 'defaults'"),
        (
            variant(Booster, prepare=None, rounds=None, cut=None),
            r"define staged_predictor\([^)]*\)\.$",
        ),
    ],
)
def test_a_faulty_class_is_refused_as_it_registers(engine, message):
    with pytest.raises(tb.SpecError, match=message):
        tb.register_engine("linear_reg", "mine", engine)
    assert "mine" not in ENGINES["linear_reg"]


def test_what_is_not_registered_says_how_to_register_it():
    with pytest.raises(tb.NotRegisteredError, match=r"register_model\('gam'"):
        tb.register_engine("gam", "ridge", Ridge)
    with pytest.raises(tb.NotRegisteredError, match=r"register_engine\('linear_reg', 'ridge'"):
        tb.linear_reg(engine="ridge")
    with pytest.raises(tb.SpecError, match="list of dataclasses"):
        tb.register_engine("linear_reg", "ridge", Ridge, state_classes=[dict])
    with pytest.raises(tb.SpecError, match="add it to `native_names`"):
        ridge().set_args(mixture=1)


def test_the_model_is_given_by_name():
    for model in (tb.rand_forest, tb.rand_forest()):
        with pytest.raises(tb.SpecError, match="name as text, such as 'rand_forest'"):
            tb.register_engine(model, "ridge", Ridge)


def test_an_engine_may_have_helpers():
    ridge(predict_proba=None, fit_one=None, tolerance=0.1, _defaults={})


def test_a_booster_is_given_trees_stop_iter_and_predict():
    tb.register_engine("boost_tree", "steps", LinearBooster)
    spec = tb.boost_tree("regression", engine="steps", learn_rate=0.01)
    predicted = [spec.set_args(trees=n).fit("Y ~ X", SINE).predict(SINE) for n in (None, 100, 99)]
    assert predicted[0].equals(predicted[1]) and not predicted[0].equals(predicted[2])
    assert spec.set_args(stop_iter=2).fit("Y ~ X", SINE, seed=0).best_iteration


def test_a_booster_that_cannot_predict_from_all_its_rounds_is_told_what_to_write():
    indexed = variant(LinearBooster, staged_predictor=lambda self, state, *_: state.__getitem__)
    tb.register_engine("boost_tree", "steps", indexed)
    with pytest.raises(tb.FitError, match=r"as a slice does, or define predict\("):
        tb.boost_tree("regression", engine="steps", trees=2).fit("Y ~ X", SINE).predict(SINE)


def test_an_engine_can_be_registered_by_its_path():
    tb.register_engine("linear_reg", "ridge", "tests.extend.examples:Ridge")
    assert isinstance(tb.linear_reg(engine="ridge").load_engine(), Ridge)


@pytest.mark.parametrize(
    "predict",
    [
        lambda rows: Prediction(np.zeros((len(rows), 1))),
        lambda rows: Prediction(np.full(5, 7.0)),
        lambda rows: Prediction(np.zeros(len(rows) + 1)),
        lambda rows: np.zeros(len(rows)),
    ],
    ids=["column", "short", "long", "bare"],
)
def test_a_misshapen_prediction_is_refused_with_the_engines_name(predict):
    def predict_path(self, state, rows, points, context):
        return ((position, predict(rows)) for position in range(len(points)))

    spec = ridge(
        predict=lambda self, state, rows, context: predict(rows),
        path_params=lambda self, args: ["penalty"],
        predict_path=predict_path,
    )
    folds, tuned = tb.vfold_cv(SINE, v=2), spec.set_args(penalty=tb.tune())
    for call in (
        lambda: spec.fit("Y ~ X", SINE).predict(SINE[:8]),
        lambda: spec.fit_resamples("Y ~ X", folds),
        lambda: tuned.tune_grid("Y ~ X", folds, grid=2),
    ):
        with pytest.raises(tb.FitError, match="ridge engine's prediction is malformed"):
            call()


def test_an_engine_runs_in_worker_processes():
    spec, folds = ridge().set_args(penalty=tb.tune()), tb.vfold_cv(SINE, v=3)
    expected = spec.tune_grid("Y ~ X", folds, grid=3).collect_metrics()
    with joblib.parallel_config(backend="loky", n_jobs=2):
        assert_frame_equal(spec.tune_grid("Y ~ X", folds, grid=3).collect_metrics(), expected)


def test_a_saved_model_loads_once_its_engine_is_registered(tmp_path):
    model = ridge().fit("Y ~ X", SINE)
    model.save(path := tmp_path / "model.zip")
    del ENGINES["linear_reg"]["ridge"]
    with pytest.raises(tb.SavedFileError, match="register_engine") as caught:
        tb.load(path)
    assert "damaged" not in str(caught.value)
    ridge()
    assert_frame_equal(tb.load(path).predict(SINE), model.predict(SINE), check_exact=True)


@pytest.mark.parametrize(("declared", "builds"), [({}, 6), ({"data_args": ()}, 2)])
def test_candidates_share_prepared_data_only_where_the_engine_says_so(declared, builds):
    seen = []

    def prepare(self, train, args, context):
        seen.append(args["penalty"])
        return Ridge.prepare(self, train, args, context)

    spec = ridge(prepare=prepare, **declared).set_args(penalty=tb.tune())
    folds, control = tb.vfold_cv(SINE, v=2), tb.control_grid(n_jobs=1)
    spec.tune_grid("Y ~ X", folds, grid={"penalty": [1, 2, 3]}, control=control)
    assert len(seen) == builds
