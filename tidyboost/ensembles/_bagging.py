"""`bagging` and `bag_tree`: one member, fitted to many draws of the rows and columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidyboost.arguments import flag, positive, whole
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.ensembles.aggregation import prediction_from_mean, vote_matrix
from tidyboost.ensembles.base import Ensemble, seeded
from tidyboost.ensembles.feature_sampling import FeatureSampler
from tidyboost.ensembles.members import (
    MemberData,
    Members,
    gives_probabilities,
    predict_member,
    wrap_member_errors,
)
from tidyboost.ensembles.parallel import forward_warnings, map_members
from tidyboost.errors import SpecError, listing
from tidyboost.fitted.model import FittedModel
from tidyboost.models.estimators import EstimatorSpec
from tidyboost.models.trees import decision_tree
from tidyboost.params.scales import listed, ranged
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.workflows._workflow import Workflow

MEMBER = "member"
_TIMES = ranged("times", "# Members", (5, 100), None, whole=True)
_DISTINCT_IN_A_BOOTSTRAP = 0.632
_MOST_DRAWS = 1000
_BALLOTS_PER_THREAD = 16


@dataclass(frozen=True, eq=False)
class BaggingState:
    """The fitted members, whether they give probabilities, and the out-of-bag predictions."""

    members: tuple[FittedModel, ...]
    soft: bool
    out_of_bag: Prediction | None


class RunningMean:
    """The running mean of ballots, for each row over the members that could score it."""

    def __init__(self, rows: DesignMatrix, *, soft: bool) -> None:
        self._classes, self._soft = rows.classes, soft
        self._sums = np.zeros((len(rows), rows.classes or 1))
        self._counts = np.zeros(len(rows))

    def add(self, prediction: Prediction, rows: Ints | slice = slice(None)) -> None:
        """Count one member's predictions for some rows."""
        scored = ~prediction.missing
        votes = vote_matrix(prediction, self._classes, soft=self._soft)
        self._sums[rows] += votes if scored.all() else np.where(scored[:, None], votes, 0)
        self._counts[rows] += scored

    def result(self) -> Prediction:
        """The prediction so far."""
        counts = np.where(self._counts, self._counts, np.nan)
        return prediction_from_mean(self._sums / counts[:, None], self._classes, soft=self._soft)


class Bagging(Ensemble[BaggingState]):
    """A member depends on the seed and its number alone, so a longer bag holds a shorter one."""

    name = "bagging"
    native_names = {name: name for name in ("times", "sample_size", "replace", "mtry")}
    defaults = {"times": 25}
    ranges = {"times": _TIMES, "replace": listed("replace", "With Replacement", (True, False))}

    def native_args(self) -> Collection[str]:
        """`oob_error=False` saves predicting the rows that each member left out."""
        return ("oob_error",)

    def check(self, args: Args, outcome: Outcome) -> None:
        """The member's checks, and its own."""
        super().check(args, outcome)
        whole("times", args["times"])
        flag("oob_error", args.get("oob_error", True))

    def gives_probabilities(self, args: Args) -> bool:
        """If the member does. Otherwise the majority wins."""
        return gives_probabilities(self.roster(args)[MEMBER])

    def fit(
        self, data: Dataset, train: DesignMatrix, args: Args, context: FitContext
    ) -> BaggingState:
        """Train each member on its own draw."""
        with wrap_member_errors(MEMBER):
            seat = MemberData.of(self.roster(args, train.outcome.mode)[MEMBER], data)
        if "mtry" in args:
            subspace = FeatureSampler(seat.workflow.extract_preprocessor(), args["mtry"])
            seat = replace(seat, workflow=replace(seat.workflow, preprocessor=subspace))
        soft, out_of_bag = (
            self.gives_probabilities(args),
            context.keep_model and args.get("oob_error", True),
        )

        def fit(number: int, context: FitContext) -> tuple[FittedModel, Ints, Prediction | None]:
            context = seeded(context, number)
            counts = _draw(train, args, context.seed)
            left_out = np.flatnonzero((counts == 0) & out_of_bag)
            with wrap_member_errors(MEMBER):
                member = _fit_drawn(seat, counts, train.outcome, context)
                if not len(left_out):
                    return member, left_out, None
                return member, left_out, _ask(member, data.take(left_out), context, soft=soft)

        with caught_warnings() as messages:
            fits = map_members(fit, range(args["times"]), self, context)
        forward_warnings(messages)
        tally = RunningMean(train, soft=soft)
        for _, left_out, prediction in fits:
            if prediction is not None:
                tally.add(prediction, left_out)
        members = tuple(member for member, *_ in fits)
        return BaggingState(members, soft, tally.result() if out_of_bag else None)

    def predict(self, state: BaggingState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """The mean of the members that can score a row."""
        return next(self.predict_path(state, rows, [{"times": len(state.members)}], context))[1]

    def path_params(self, args: Args) -> Collection[str]:
        """`times`."""
        return ("times",)

    def predict_path(
        self, state: BaggingState, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Ask each member once, a few at a time."""

        def ask(number: int, context: FitContext) -> Prediction:
            return _ask(state.members[number], rows.dataset, context, soft=state.soft)

        tally, step, asked = (
            RunningMean(rows, soft=state.soft),
            _BALLOTS_PER_THREAD * context.threads,
            0,
        )
        results = []
        with caught_warnings() as messages, wrap_member_errors(MEMBER):
            for position, point in sorted(enumerate(points), key=lambda each: each[1]["times"]):
                while numbers := range(asked, point["times"])[:step]:
                    for prediction in map_members(ask, numbers, self, context):
                        tally.add(prediction)
                    asked = numbers.stop
                results.append((position, tally.result()))
        forward_warnings(messages, rows)
        yield from results

    def out_of_bag(self, state: BaggingState) -> Prediction | None:
        """Recorded in a fit that a user can get hold of."""
        return state.out_of_bag

    def members(self, state: BaggingState) -> Mapping[str, FittedModel]:
        """`member_1` and so on."""
        return {f"{MEMBER}_{n}": member for n, member in enumerate(state.members, 1)}

    def importance(self, state: BaggingState, columns: Encoder) -> Floats:
        """The members' mean. A column has that of all its dummies, and a share of a product's."""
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
    """baguette's bagged rpart trees."""

    name = "rpart"
    native_names = {
        "cost_complexity": "cp",
        "tree_depth": "maxdepth",
        "min_n": "minsplit",
        "class_cost": "class_cost",
    }
    defaults = {"times": 11, "cost_complexity": 0.0, "min_n": 2}
    ranges = {"times": _TIMES, "class_cost": ranged("class_cost", "Class Cost", (0.2, 5), None)}

    def __init__(self) -> None:
        super().__init__(self.roster({}))

    def native_args(self) -> Collection[str]:
        """`times` belongs to the engine, as in R."""
        return ("times", *super().native_args())

    def roster(self, args: Args, mode: Mode | None = None) -> Members:
        """The tree."""
        names = ("cost_complexity", "tree_depth", "min_n")
        tree = decision_tree(mode).set_args(**{name: args.get(name) for name in names})
        return {MEMBER: Workflow(model=tree)}

    def check(self, args: Args, outcome: Outcome) -> None:
        """One cost suits two classes only."""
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
        """`class_cost` weighs the event's rows."""
        if "class_cost" in args:
            costs = np.where(train.y == train.event, float(args["class_cost"]), 1.0)
            data = replace(data, weights=costs if data.weights is None else costs * data.weights)
        return super().fit(data, train, args, context)


def _draw(train: DesignMatrix, args: Args, seed: int) -> Ints:
    """How often each row is drawn. A draw with one class, which no model can fit, is made again."""
    only_columns = "mtry" in args and "sample_size" not in args
    again = args.get("replace", not only_columns)
    share = args.get("sample_size", 1 if args.get("replace", True) else _DISTINCT_IN_A_BOOTSTRAP)
    size = min(max(round(share * len(train)), 2), len(train))
    generator = np.random.default_rng(seed)
    for _ in range(_MOST_DRAWS):
        rows = generator.choice(len(train), size, replace=again)
        if not train.classes or np.ptp(train.y[rows]):
            break
    return np.bincount(rows, minlength=len(train))


def _fit_drawn(
    seat: MemberData, counts: Ints, outcome: Outcome, context: FitContext
) -> FittedModel:
    """As in scikit-learn's own bags, an estimator gets no names, and weights in place of copies."""
    model, rows = seat.workflow.extract_spec_parsnip(), np.flatnonzero(counts)
    foreign, copies = isinstance(model, EstimatorSpec), counts[rows]
    if foreign and model.load_engine().takes_weights:
        drawn = seat.rows.take(rows)
        drawn = replace(drawn, weights=copies * (1.0 if drawn.weights is None else drawn.weights))
    else:
        drawn = seat.rows.take(np.repeat(rows, copies))
    return replace(seat, rows=drawn).fit(
        outcome, replace(context, keep_model=context.keep_model and not foreign)
    )


def _ask(member: FittedModel, rows: Dataset, context: FitContext, *, soft: bool) -> Prediction:
    return predict_member(
        member, rows, replace(context, prediction_type="prob" if soft else "class")
    )
