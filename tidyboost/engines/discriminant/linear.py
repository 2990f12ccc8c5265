"""The engines of `discrim_linear`: normal classes that share one covariance matrix."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.prediction import Prediction
from tidyboost.engines.discriminant.moments import COLLINEAR, Moments, whitening
from tidyboost.engines.discriminant.priors import BayesClassifier, posterior, prior_of
from tidyboost.engines.discriminant.shapes import require_shape
from tidyboost.engines.linear.least_squares import INTERCEPT
from tidyboost.errors import SpecError, warn
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

_PENALIZED_COLLINEAR = 1e-13


@dataclass(frozen=True, eq=False)
class LinearDiscriminant:
    """A fitted linear discriminant. A class's score is `(x - centre) @ slopes + intercepts`."""

    centre: Floats
    slopes: Floats
    intercepts: Floats
    classes: tuple[str, ...]

    @classmethod
    def of(
        cls, moments: Moments, prior: Floats, *, unbiased: bool, penalty: float = 0
    ) -> "LinearDiscriminant":
        """Fit it to pooled moments.

        Args:
            moments: The classes' means and their pooled scatter.
            prior: The classes' prior probabilities.
            unbiased: Whether the scatter is divided by its degrees of freedom, as in MASS, and not
                by the number of rows, as in mda.
            penalty: What is added to the diagonal of the scatter.
        """
        scatter = moments.scatters[0] + penalty * np.eye(len(moments.scatters[0]))
        covariance = scatter / max(moments.counts.sum() - unbiased * len(prior), 1)
        basis = whitening(covariance, _PENALIZED_COLLINEAR if penalty else COLLINEAR)
        if moments.separates_without_variance(covariance, basis.shape[1]):
            warn(
                "The predictors are collinear within the classes, so some differences between the "
                "classes are ignored. Use discrim_linear(engine='mda') with a larger `penalty`."
            )
        centre = prior @ moments.means
        means = (moments.means - centre) @ basis
        intercepts = np.log(prior) - (means**2).sum(axis=1) / 2
        return cls(centre, basis @ means.T, intercepts, tuple(moments.classes))

    def predict(self, x: Floats) -> Floats:
        """The probability of each class, for each row of encoded columns."""
        return posterior((x - self.centre) @ self.slopes + self.intercepts)

    def after_loading(self) -> "LinearDiscriminant":
        """Raise unless the arrays fit together."""
        require_shape(self.slopes, len(self.centre), len(self.classes))
        require_shape(self.intercepts, len(self.classes))
        return self


class Lda(BayesClassifier[Moments, LinearDiscriminant]):
    """Linear discriminant analysis, with the probabilities of R's `MASS::lda`."""

    name = "MASS"

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Moments:
        """Compute the classes' means and pooled scatter."""
        return Moments.of(train, pooled=True)

    def fit(
        self, data: Moments, train: DesignMatrix, args: Args, context: FitContext
    ) -> LinearDiscriminant:
        """Solve for each class's linear score."""
        return LinearDiscriminant.of(data, prior_of(train, args), unbiased=True)

    def predict(
        self, state: LinearDiscriminant, rows: DesignMatrix, context: FitContext
    ) -> Prediction:
        """Predict the posterior probabilities."""
        return Prediction.of_probabilities(state.predict(rows.matrix()))

    def coefficients(
        self, state: LinearDiscriminant, encoder: Encoder, level: float | None
    ) -> Columns:
        """Each class's log odds against the first, in the columns of `multinom_reg`."""
        if level is not None:
            raise SpecError("discrim_linear() has no intervals. Use multinom_reg() for those.")
        scores = np.vstack([state.intercepts - state.centre @ state.slopes, state.slopes])
        return {
            "y.level": np.repeat(state.classes[1:], len(scores)),
            "term": [INTERCEPT, *encoder.names] * (len(state.classes) - 1),
            "estimate": (scores[:, 1:] - scores[:, :1]).T.ravel(),
        }


class PenalizedLda(Lda):
    """With a ridge penalty, and the probabilities of R's `mda::fda(method = gen.ridge)`."""

    name = "mda"
    native_names = {"penalty": "lambda"}
    defaults = {"penalty": 1.0}

    def fit(
        self, data: Moments, train: DesignMatrix, args: Args, context: FitContext
    ) -> LinearDiscriminant:
        """Solve for each class's linear score, with the penalty added to the scatter."""
        prior = prior_of(train, args)
        return LinearDiscriminant.of(data, prior, unbiased=False, penalty=args["penalty"])
