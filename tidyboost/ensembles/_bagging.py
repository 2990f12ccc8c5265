"""The engines of `bagging` and of the `bag_*` models: one model, fitted to many samples."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tidyboost.arguments import flag, positive, whole
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.ensembles.aggregation import RunningMean
from tidyboost.ensembles.base import Ensemble, seeded
from tidyboost.ensembles.feature_sampling import FeatureSampler
from tidyboost.ensembles.members import MemberData, Members, gives_probabilities, predict_member
from tidyboost.ensembles.parallel import MEMBER, forwarded_warnings, map_members, wrap_member_errors
from tidyboost.errors import SpecError, listing
from tidyboost.fitted.model import FittedModel
from tidyboost.models import decision_tree, mars, mlp
from tidyboost.models.estimators import EstimatorSpec
from tidyboost.models.specs import BOTH, ModelSpec
from tidyboost.params.ranges import Parameter, listed, ranged
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext
from tidyboost.workflows._workflow import Workflow

_TIMES = ranged("times", "# Members", (5, 100), None, whole=True)
_DISTINCT_IN_A_BOOTSTRAP = 0.632
_MAX_DRAWS = 1000
_PREDICTIONS_PER_THREAD = 16


@dataclass(frozen=True, eq=False)
class BaggingState:
    """A fitted bag: its members, whether they give probabilities, and out-of-bag predictions."""

    members: tuple[FittedModel, ...]
    soft: bool
    out_of_bag: Prediction | None


class Bagging(Ensemble[BaggingState]):
    """The bagging engine.

    A member depends only on the seed and its number, so a larger bag contains every smaller one.
    """

    name = "bagging"
    modes: ClassVar[Collection[Mode]] = (*BOTH, "quantile regression")
    native_names = {name: name for name in ("times", "sample_size", "replace", "mtry")}
    defaults = {"times": 25}
    ranges = {"times": _TIMES, "replace": listed("replace", "With Replacement", (True, False))}

    def native_args(self) -> Collection[str]:
        """The engine argument: `oob_error=False` skips the out-of-bag predictions."""
        return ("oob_error",)

    def check(self, args: Args, outcome: Outcome) -> None:
        """Validate the member's arguments and the bag's own."""
        super().check(args, outcome)
        whole("times", args["times"])
        flag("oob_error", args.get("oob_error", True))

    def gives_probabilities(self, args: Args) -> bool:
        """Whether the member gives probabilities. If it does not, the majority wins."""
        return gives_probabilities(self.workflows(args)[MEMBER])

    def fit(
        self, data: Dataset, train: DesignMatrix, args: Args, context: FitContext
    ) -> BaggingState:
        """Train each member on its own draw."""
        with wrap_member_errors(MEMBER):
            member_data = MemberData.of(self.workflows(args, train.mode)[MEMBER], data)
        if "mtry" in args:
            workflow = member_data.workflow
            sampler = FeatureSampler(workflow.extract_preprocessor(), args["mtry"])
            member_data = replace(member_data, workflow=replace(workflow, preprocessor=sampler))
        soft = self.gives_probabilities(args)
        out_of_bag = context.keep_model and args.get("oob_error", True)

        def fit(number: int, context: FitContext) -> tuple[FittedModel, Ints, Prediction | None]:
            context = seeded(context, number)
            counts = _draw(train, args, context.seed)
            left_out = np.flatnonzero((counts == 0) & out_of_bag)
            member = _fit_drawn(member_data, counts, train.outcome, context)
            if not len(left_out):
                return member, left_out, None
            context = replace(context, prediction_type="prob" if soft else "class")
            return member, left_out, predict_member(member, data.take(left_out), context)

        with forwarded_warnings():
            fits = map_members(fit, range(args["times"]), self, context)
        mean = RunningMean(train, soft=soft)
        for _, left_out, prediction in fits:
            if prediction is not None:
                mean.add(prediction, left_out)
        members = tuple(member for member, *_ in fits)
        return BaggingState(members, soft, mean.result() if out_of_bag else None)

    def predict(self, state: BaggingState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Average, for each row, the members that can score it."""
        return next(self.predict_path(state, rows, [{"times": len(state.members)}], context))[1]

    def path_params(self, args: Args) -> Collection[str]:
        """The parameter whose values one fit serves: `times`."""
        return ("times",)

    def predict_path(
        self, state: BaggingState, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Predict with each member once, a few at a time to limit the memory used."""

        def predict(number: int, context: FitContext) -> Prediction:
            context = replace(context, prediction_type="prob" if state.soft else "class")
            return predict_member(state.members[number], rows.dataset, context)

        mean, step = RunningMean(rows, soft=state.soft), _PREDICTIONS_PER_THREAD * context.threads
        results, done = [], 0
        with forwarded_warnings(rows):
            for position, point in sorted(enumerate(points), key=lambda each: each[1]["times"]):
                while numbers := range(done, point["times"])[:step]:
                    for prediction in map_members(predict, numbers, self, context):
                        mean.add(prediction)
                    done = numbers.stop
                results.append((position, mean.result()))
        yield from results

    def out_of_bag(self, state: BaggingState) -> Prediction | None:
        """The out-of-bag predictions, which are recorded only if the model is to be kept."""
        return state.out_of_bag

    def members(self, state: BaggingState) -> Mapping[str, FittedModel]:
        """The fitted members, named `member_1` and so on."""
        return {f"{MEMBER}_{n}": member for n, member in enumerate(state.members, 1)}

    def importance(self, state: BaggingState, columns: Encoder) -> Floats:
        """The mean of the members' importance.

        A column gets that of all its dummy columns, and an equal part of each interaction's.
        """
        totals = dict.fromkeys(columns.names, 0.0)
        for member in state.members:
            encoder = member.engine_fit.input_pipeline.encoder
            own = member.engine_fit.engine.importance(member.engine_fit.state, encoder)
            parts = np.split(own, np.cumsum(encoder.widths)[:-1])
            for term, part in zip(encoder.terms, parts, strict=True):
                if made := [name for name, _ in term if name not in totals]:
                    raise SpecError(
                        f"The member's own preprocessor makes {listing(made)}, so its importance "
                        "is not by the bag's columns. Use method='permute'."
                    )
                for name, _ in term:
                    totals[name] += part.sum() / len(term)
        return np.array([total / len(state.members) for total in totals.values()])


class BaggedTrees(Bagging):
    """The engine of `bag_tree`: bagged rpart trees, as in R's baguette."""

    name = "rpart"
    modes = BOTH
    native_names = {
        "cost_complexity": "cp",
        "tree_depth": "maxdepth",
        "min_n": "minsplit",
        "class_cost": "class_cost",
    }
    defaults = {"times": 11, "cost_complexity": 0.0, "min_n": 2}
    ranges = {"times": _TIMES, "class_cost": ranged("class_cost", "Class Cost", (0.2, 5), None)}

    def __init__(self) -> None:
        super().__init__(self.workflows({}))

    def native_args(self) -> Collection[str]:
        """The engine arguments, which include `times`, as in R."""
        return ("times", *super().native_args())

    def workflows(self, args: Args, mode: Mode | None = None) -> Members:
        """The one member: a decision tree with these arguments."""
        names = ("cost_complexity", "tree_depth", "min_n")
        tree = decision_tree(mode).set_args(**{name: args.get(name) for name in names})
        return {MEMBER: Workflow(model=tree)}

    def check(self, args: Args, outcome: Outcome) -> None:
        """Validate the arguments. `class_cost` needs exactly two classes."""
        super().check(args, outcome)
        positive("class_cost", args.get("class_cost", 1))
        if "class_cost" in args and len(outcome.levels) != 2:
            raise SpecError("`class_cost` needs an outcome with two classes. Use case weights.")

    def event_args(self, args: Args) -> Collection[str]:
        """`class_cost` is the cost of missing the event."""
        return [name for name in args if name == "class_cost"]

    def fit(
        self, data: Dataset, train: DesignMatrix, args: Args, context: FitContext
    ) -> BaggingState:
        """Fit the bag, with `class_cost` as a weight on the event's rows."""
        if "class_cost" in args:
            costs = np.where(train.y == train.event, float(args["class_cost"]), 1.0)
            data = replace(data, weights=costs if data.weights is None else costs * data.weights)
        return super().fit(data, train, args, context)


class _BaggedModel(Bagging):
    """A bag of one kind of model, which takes that model's arguments as its own."""

    modes = BOTH
    _model: ClassVar[Callable[[Mode | None], ModelSpec]]
    _member_args: ClassVar[tuple[str, ...]]

    def __init__(self) -> None:
        super().__init__(self.workflows({}))

    def native_args(self) -> Collection[str]:
        """The engine arguments, which include `times` and those of the member, as in R."""
        return ("times", *self._member_args, *super().native_args())

    def workflows(self, args: Args, mode: Mode | None = None) -> Members:
        """The one member: the model with these arguments."""
        names = [name for name in (*self.native_names, *self._member_args) if name in args]
        member = type(self)._model(mode).set_args(**{name: args[name] for name in names})
        return {MEMBER: Workflow(model=member)}


class BaggedNetworks(_BaggedModel):
    """The engine of `bag_mlp`: bagged nnet networks, as in R's baguette."""

    name = "nnet"
    native_names = {"hidden_units": "size", "penalty": "decay", "epochs": "maxit"}
    defaults = {"times": 11, "hidden_units": 10, "penalty": 0.0, "epochs": 1000}
    ranges = {"times": _TIMES}
    _model, _member_args = mlp, ("MaxNWts", "trace")


class BaggedMars(_BaggedModel):
    """The engine of `bag_mars`: bagged earth models, as in R's baguette."""

    name = "earth"
    native_names = {"num_terms": "nprune", "prod_degree": "degree", "prune_method": "pmethod"}
    defaults = {"times": 11, "num_terms": 1000, "prune_method": "backward"}
    _model = mars
    _member_args = ("nk", "thresh", "minspan", "endspan", "fast_k", "fast_beta", "penalty", "nfold")

    def ranges_given(self, args: Args) -> Mapping[str, Parameter]:
        """The member's ranges, and that of `times`."""
        return {**self.engines[0].ranges_given(args), "times": _TIMES}

    def path_params(self, args: Args) -> Collection[str]:
        """The parameters whose values one fit serves: `times`, and the members' `num_terms`."""
        return ("times", "num_terms")

    def path_branch(self, args: Args) -> Hashable:
        """What the members must agree on to share a fit."""
        return self.engines[0].path_branch(args)

    def predict_path(
        self, state: BaggingState, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Average the members as they are under each limit on their terms."""
        for position, point in enumerate(points):
            limit = point.get("num_terms", self.defaults["num_terms"])
            bag = replace(state, members=tuple(_limited(each, limit) for each in state.members))
            yield position, next(super().predict_path(bag, rows, [point], context))[1]


def _limited(member: FittedModel, num_terms: int) -> FittedModel:
    fit = member.engine_fit
    return replace(member, engine_fit=replace(fit, state=fit.state.limited(num_terms)))


def _draw(train: DesignMatrix, args: Args, seed: int) -> Ints:
    """Count how often each row is drawn. A draw with one class cannot be fit, so is redone."""
    only_columns = "mtry" in args and "sample_size" not in args
    with_replacement = args.get("replace", not only_columns)
    fraction = args.get("sample_size", 1 if args.get("replace", True) else _DISTINCT_IN_A_BOOTSTRAP)
    size = min(max(round(fraction * len(train)), 2), len(train))
    generator = np.random.default_rng(seed)
    for _ in range(_MAX_DRAWS):
        rows = generator.choice(len(train), size, replace=with_replacement)
        if train.outcome.is_numeric or np.ptp(train.y[rows]):
            break
    return np.bincount(rows, minlength=len(train))


def _fit_drawn(
    data: MemberData, counts: Ints, outcome: Outcome, context: FitContext
) -> FittedModel:
    """Fit a member to a draw of the rows.

    As in scikit-learn's own bags, an estimator gets no column names, and weights instead of copies.
    """
    model, rows = data.workflow.extract_spec_parsnip(), np.flatnonzero(counts)
    is_sklearn, copies = isinstance(model, EstimatorSpec), counts[rows]
    if is_sklearn and model.load_engine().takes_weights:
        drawn = data.rows.take(rows)
        drawn = replace(drawn, weights=copies * (1.0 if drawn.weights is None else drawn.weights))
    else:
        drawn = data.rows.take(np.repeat(rows, copies))
    context = replace(context, keep_model=context.keep_model and not is_sklearn)
    return replace(data, rows=drawn).fit(outcome, context)
