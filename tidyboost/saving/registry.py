"""The stable name of each class that a file can hold. `load` builds no others.

Classes are given by import path, so nothing loads until a file needs it, and a class can move
or be renamed by a change to its line here. Any other change needs a migration.

A class may have `for_saving()`, which returns it without what predicting does not need, and
`after_loading()`, which returns it complete, or raises if its fields do not fit together. An
abstract class has `from_fields()`, which chooses the subclass.

Users add their own classes with `register_external`. A file holds only the name that they chose,
so loading it imports nothing: the class must have been registered in that process too.
"""

import dataclasses
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, get_type_hints

from tidyboost.data.outcome import MODES
from tidyboost.errors import NotRegisteredError, SpecError
from tidyboost.runtime.extras import import_extra

CLASSES = {
    "fitted_model": "fitted.model:FittedModel",
    "trained": "fitting.training:EngineFit",
    "feed": "fitting.input_pipeline:InputPipeline",
    "baked": "fitting.input_pipeline:Baked",
    "workflow": "workflows._workflow:Workflow",
    "variables": "workflows.preprocessors:Variables",
    "unchanged": "protocols.workflow:Unchanged",
    "model_spec": "models.specs:ModelSpec",
    "estimator_spec": "models.estimators:EstimatorSpec",
    "case_weights": "data.weights:CaseWeights",
    "encoder": "data.encoding:Encoder",
    "expression": "data.expressions:Expression",
    "field": "data.schema:Field",
    "inputs": "data.reading:Inputs",
    "kaplan_meier": "data.survival:KaplanMeier",
    "outcome": "data.outcome:Outcome",
    "reader": "data.reading:Reader",
    "rescaling": "data.rescaling:Rescaling",
    "schema": "data.schema:Schema",
    "selector": "data.selectors:Selector",
    "surv": "data.variables:Surv",
    "terms": "data.dataset:Terms",
    "trees": "grower.trees:Trees",
    "boosted": "grower.boosting:Boosted",
    "forest": "grower.forest:Forest",
    "decision_tree": "grower.pruning:DecisionTree",
    "planted": "engines.trees.ranger:RangerState",
    "pruned": "engines.trees.rpart:RpartState",
    "xgboost_trees": "engines.xgboost.state:XGBoostState",
    "aft_noise": "engines.xgboost.likelihoods:AftNoise",
    "sparse_layout": "engines.xgboost.layout:SparseLayout",
    "lightgbm_trees": "engines.lightgbm.state:LightGBMState",
    "catboost_trees": "engines.catboost.engine:CatBoostState",
    "sklearn_trees": "engines.scikit.tree_arrays:TreeEnsembleState",
    "regression": "engines.linear.inference:RegressionState",
    "multinomial": "engines.linear.nnet:Multinomial",
    "penalty_path": "engines.linear.glmnet:Path",
    "quantile_regression": "engines.linear.quantreg:QuantregState",
    "baseline_hazard": "engines.survival.baseline_hazard:BaselineHazard",
    "cox": "engines.survival.cox:CoxState",
    "parametric_survival": "engines.survival.parametric:ParametricState",
    "quantile_forest": "engines.trees.quantiles.forest:QuantileForest",
    "neighbors": "engines.kknn:KknnState",
    "linear_discriminant": "engines.discriminant.linear:LinearDiscriminant",
    "quadratic_discriminant": "engines.discriminant.quadratic:QuadraticDiscriminant",
    "naive_bayes": "engines.discriminant.naive_bayes:NaiveBayesState",
    "cubist": "engines.cubist.engine:CubistState",
    "cubist_attributes": "engines.cubist.library:Attributes",
    "support_vectors": "engines.svm.kernlab:SvmState",
    "kernel": "engines.svm.similarity:Kernel",
    "planes": "engines.svm.liblinear:LinearSvmState",
    "fitted_network": "engines.networks.base:NetworkState",
    "network": "engines.networks.network:Network",
    "network_embedding": "engines.networks.network:Embedding",
    "network_bins": "engines.networks.inputs:Bins",
    "network_scaling": "engines.networks.inputs:Scaling",
    "mars": "engines.mars.state:MarsState",
    "null_model": "engines.null:NullState",
    "ensemble_spec": "ensembles.spec:EnsembleSpec",
    "bag": "ensembles._bagging:BaggingState",
    "panel": "ensembles._voting:VotingState",
    "stack": "ensembles._stacking:StackingState",
    "fitted_stack": "ensembles.blending.fitted_stack:FittedStack",
    "weighted_mean": "ensembles.blending.weighted_mean:WeightedMean",
    "auto_spec": "automl.spec:AutoSpec",
    "auto_ml": "automl.state:AutoMLState",
    "auto_member": "automl.state:Member",
    "leaderboard": "protocols.leaderboard:Leaderboard",
    "candidate_summary": "protocols.leaderboard:CandidateSummary",
    "subspace": "ensembles.feature_sampling:FeatureSampler",
    "narrowed": "ensembles.feature_sampling:FittedFeatureSampler",
    "tailor": "tailors.spec:Tailor",
    "fitted_tailor": "tailors.fitted:FittedTailor",
    "calibration_line": "tailors.calibrators:Line",
    "calibration_steps": "tailors.calibrators:Steps",
    "calibration_isotonic": "tailors.calibrators:Isotonic",
    "calibration_logistic": "tailors.calibrators:Logistic",
    "outcome_scale": "tailors.outcome_scale:OutcomeScale",
    "outcome_transform": "tailors.outcome_scale:Transform",
    "smearing": "tailors.smearing:Smearing",
    "conformal_interval": "tailors.intervals:ConformalInterval",
    "horizon_interval": "tailors.intervals:HorizonInterval",
    "width_model": "tailors.widths:WidthModel",
    "conformal_scores": "tailors.conformal_scores:ConformalScores",
    "split_conformal": "conformal.split:SplitConformal",
    "cv_conformal": "conformal.cv:CVConformal",
    "fold_errors": "conformal.cv_bounds:FoldErrors",
    "quantile_conformal": "conformal.quantile:QuantileConformal",
    "recipe": "recipes.spec:Recipe",
    "prepared_recipe": "recipes.prepared:PreparedRecipe",
    "time_index": "recipes.history:TimeIndex",
    "history": "recipes.history:History",
    "frequency": "data.periods:Frequency",
    "learned_steps": "recipes.learned:LearnedSteps",
    "learned_step": "recipes.learned:Learned",
}
"""Dataclasses, which are saved field by field. Each recipe step adds itself with `register`."""

UNSAVED = {
    "fitted_model": ("training_rows",),
    "trained": ("engine", "out_of_bag_record", "calibration"),
    "encoder": ("logical",),
    "forest": ("out_of_bag",),
    "bag": ("out_of_bag",),
    **dict.fromkeys(("model_spec", "estimator_spec", "ensemble_spec"), ("default_engines",)),
    "auto_spec": ("default_engines", "control"),
    "prepared_recipe": ("retained",),
    "recipe": ("data",),
    "sklearn_trees": ("library",),
    "xgboost_trees": ("training",),
}
"""Fields that load as None: they hold training rows, a library's objects, or can be rebuilt."""

STORED_AS = {
    "fitted_model": {"engine_fit": "trained"},
    "trained": {"input_pipeline": "feed"},
    "encoder": {"zero_if_missing": "gapless"},
    "inputs": {"declared_categorical": "meant"},
    "sklearn_trees": {"tree_weights": "says"},
    "xgboost_trees": {"layout": "indicators"},
}
"""The fields whose name in a file is not their name in the code. A rename needs only a line."""

FORMATS = {
    "formula": ("tidyboost.workflows.preprocessors:Formula", "workflows.preprocessors:Formula"),
    "metric": ("tidyboost.scoring.metric:Metric", "scoring.serialization"),
    "xgboost.ubj": ("xgboost.core:Booster", "engines.xgboost.serialization"),
    "lightgbm.txt": ("lightgbm.basic:Booster", "engines.lightgbm.serialization"),
    "catboost.cbm": ("catboost.core:CatBoost", "engines.catboost.serialization"),
    "skops": ("sklearn.base:BaseEstimator", "engines.scikit.serialization"),
}
"""Other classes, with their subclasses, and the converter of each.

A converter has either `pack` and `unpack`, to and from values that can be saved, or `write` and
`read`, to and from a member of the zip. It also has `untrusted` if that member cannot be checked.
"""

_ADAPTERS = {"custom_step": "recipes.custom:CustomStepAdapter"}
"""Our own classes that a file holds only around an external one."""

_EXTERNAL: dict[str, type] = {}
_EXTERNAL_NAMES: dict[type, str] = {}
_EXTERNAL_KINDS = ("step", "engine")

_CLASS_NAMES = {f"tidyboost.{path}": name for name, path in (CLASSES | _ADAPTERS).items()}
_CLASS_NAMES |= {f"{cls.__module__}:{cls.__name__}": "outcome" for cls in MODES.values()}
_FORMAT_NAMES = {path: name for name, (path, _) in FORMATS.items()}


def register(name: str, cls: type) -> None:
    """Register one of our own classes that is always imported, such as a recipe step."""
    CLASSES[name], _CLASS_NAMES[_path(cls)] = _path(cls).removeprefix("tidyboost."), name


def register_external(kind: Literal["step", "engine"], name: str, cls: type) -> None:
    """Let files hold a user's class, under the name `<kind>:<name>`.

    The class is a dataclass, or has no attributes. It is saved as its fields, and loaded by
    calling it with them. A later class of the same name takes its place, as when a notebook's
    cell runs again.
    """
    if dataclasses.is_dataclass(cls) and not all(f.init for f in dataclasses.fields(cls)):
        raise SpecError(
            f"{cls.__name__} has a field with init=False, which could not be loaded. Make every "
            "field an argument of the class."
        )
    _EXTERNAL[f"{kind}:{name}"], _EXTERNAL_NAMES[cls] = cls, f"{kind}:{name}"


def is_external(name: str) -> bool:
    """Whether a name in a file is that of a user's class."""
    kind, colon, _ = name.partition(":")
    return bool(colon) and kind in _EXTERNAL_KINDS


def class_name(cls: type) -> str | None:
    """The name of a registered dataclass. A subclass of one is not registered by that."""
    return _CLASS_NAMES.get(_path(cls)) or _EXTERNAL_NAMES.get(cls)


def format_name(cls: type) -> str | None:
    """The name of the format that a class is saved in."""
    return next(filter(None, (_FORMAT_NAMES.get(_path(base)) for base in cls.__mro__)), None)


def class_of(name: str) -> Any:
    """The class that is registered under a name."""
    if not is_external(name):
        return _imported(_ADAPTERS.get(name) or CLASSES[name])
    if name not in _EXTERNAL:
        kind, _, chosen = name.partition(":")
        raise NotRegisteredError(f"There is no {kind} class {chosen!r:.100}.")
    return _EXTERNAL[name]


def format_of(name: str) -> Any:
    """The converter of a format."""
    return _imported(FORMATS[name][1])


def fields_of(name: str) -> Mapping[str, Any]:
    """The annotation of each saved field of a dataclass. A user's annotations are not enforced."""
    if not is_external(name):
        return _own_fields(name)
    cls = class_of(name)
    return {f.name: Any for f in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}


@cache
def _own_fields(name: str) -> Mapping[str, Any]:
    cls, unsaved = class_of(name), UNSAVED.get(name, ())
    hints = get_type_hints(cls)
    return {f.name: hints[f.name] for f in dataclasses.fields(cls) if f.name not in unsaved}


def stored_name(name: str, field: str) -> str:
    """The name that a dataclass's field has in a file."""
    return STORED_AS.get(name, {}).get(field, field)


def _path(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


@cache
def _imported(path: str) -> Any:
    module, _, name = path.partition(":")
    found = import_extra(f"tidyboost.{module}", "Saving or loading this model")
    return getattr(found, name) if name else found
