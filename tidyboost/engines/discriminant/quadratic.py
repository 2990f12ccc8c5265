"""The engines of `discrim_quad` and `discrim_regularized`: a covariance matrix for each class."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, product

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.prediction import Prediction
from tidyboost.engines.discriminant.moments import COLLINEAR, Moments, whitening
from tidyboost.engines.discriminant.priors import BayesClassifier, posterior, prior_of
from tidyboost.engines.discriminant.shapes import require_shape
from tidyboost.errors import DataError, counted, listing
from tidyboost.protocols.engine import Args
from tidyboost.resampling.inner import inner_folds
from tidyboost.runtime.context import FitContext

_FOLDS = 10
# From the simplest model, which wins a tie. A little of the identity is much, in unequal units.
_SEARCHED = {
    "frac_common_cov": (1.0, 0.75, 0.5, 0.25, 0.0),
    "frac_identity": (1.0, 0.7, 0.4, 0.1, 0.01, 0.0),
}


@dataclass(frozen=True, eq=False)
class QuadraticDiscriminant:
    """A fitted quadratic discriminant.

    The score of class k is `intercepts[k]`, less half the squared length of
    `(x - means[k]) @ whitenings[k]`.
    """

    means: Floats
    whitenings: Floats
    intercepts: Floats
    frac_common_cov: float
    frac_identity: float

    @classmethod
    def of(
        cls, moments: Moments, prior: Floats, frac_common_cov: float = 0, frac_identity: float = 0
    ) -> "QuadraticDiscriminant":
        """Fit it, with each covariance shrunk to the pooled one and then to the identity."""
        covariances = _covariances(moments, frac_common_cov)
        for each in covariances:
            mean_variance = each.diagonal().mean()
            each *= 1 - frac_identity
            each[np.diag_indices_from(each)] += frac_identity * mean_variance
        # This basis leaves out the columns that are redundant in every class.
        common = covariances.mean(axis=0)
        basis = whitening(common)
        values, vectors = np.linalg.eigh(basis.T @ covariances @ basis)
        singular = (values < COLLINEAR).any(axis=1)
        if moments.separates_without_variance(common, basis.shape[1]) or singular.any():
            raise _singular(moments, covariances, int(singular.argmax()))
        whitenings = basis @ vectors / np.sqrt(values)[:, None]
        intercepts = np.log(prior) - np.log(values).sum(axis=1) / 2
        return cls(moments.means, whitenings, intercepts, frac_common_cov, frac_identity)

    def predict(self, x: Floats) -> Floats:
        """The probability of each class, for each row of encoded columns."""
        whitened = ((x - mean) @ w for mean, w in zip(self.means, self.whitenings, strict=True))
        distances = np.column_stack([np.einsum("ij,ij->i", z, z) for z in whitened])
        return posterior(self.intercepts - distances / 2)

    def after_loading(self) -> "QuadraticDiscriminant":
        """Raise unless the arrays fit together."""
        classes, width, _ = self.whitenings.shape
        require_shape(self.means, classes, width)
        require_shape(self.intercepts, classes)
        return self


class Qda(BayesClassifier[Moments, QuadraticDiscriminant]):
    """Quadratic discriminant analysis, with the probabilities of R's `MASS::qda`."""

    name = "MASS"

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Moments:
        """Compute each class's mean and scatter."""
        return Moments.of(train, pooled=False)

    def fit(
        self, data: Moments, train: DesignMatrix, args: Args, context: FitContext
    ) -> QuadraticDiscriminant:
        """Invert each class's covariance."""
        return QuadraticDiscriminant.of(data, prior_of(train, args))

    def predict(
        self, state: QuadraticDiscriminant, rows: DesignMatrix, context: FitContext
    ) -> Prediction:
        """Predict the posterior probabilities."""
        return Prediction.of_probabilities(state.predict(rows.matrix()))


class Rda(Qda):
    """Friedman's regularized discriminant analysis, with the probabilities of R's `klaR::rda`."""

    name = "klaR"
    native_names = {"frac_common_cov": "lambda", "frac_identity": "gamma"}

    def fit(
        self, data: Moments, train: DesignMatrix, args: Args, context: FitContext
    ) -> QuadraticDiscriminant:
        """Shrink and invert the covariances. Cross-validation chooses a fraction not given."""
        *others, last = _ranked(train, args, context)
        for fractions in others:
            with suppress(DataError):
                return QuadraticDiscriminant.of(data, prior_of(train, args), *fractions)
        return QuadraticDiscriminant.of(data, prior_of(train, args), *last)

    def summary(self, state: QuadraticDiscriminant) -> dict[str, float]:
        """The two fractions, as given or chosen."""
        return {name: getattr(state, name) for name in _SEARCHED}


def _covariances(moments: Moments, frac_common_cov: float) -> Floats:
    """Each class's covariance, moved towards the pooled one."""
    own = moments.scatters / np.maximum(moments.counts - 1, 1)[:, None, None]
    pooled = moments.scatters.sum(axis=0) / max(moments.counts.sum() - len(own), 1)
    return np.asarray((1 - frac_common_cov) * own + frac_common_cov * pooled)


def _ranked(train: DesignMatrix, args: Args, context: FitContext) -> list[tuple[float, float]]:
    """Pairs of fractions that agree with `args`, in order of their cross-validated Brier score."""
    commons, identities = ((args[k],) if k in args else each for k, each in _SEARCHED.items())
    losses = dict.fromkeys(product(commons, identities), 0.0)
    if len(losses) == 1:
        return list(losses)
    for sides in inner_folds(train.dataset.row_metadata, train.y, v=_FOLDS, seed=context.seed):
        analysis, held = map(train.take, sides)
        if len(np.unique(analysis.y)) < train.classes:
            continue
        moments, prior = Moments.of(analysis, pooled=False), prior_of(analysis, args)
        x, truth = held.matrix(), np.eye(train.classes)[held.y]
        for common in commons:
            context.check()
            found = _identity_path(moments, prior, common, identities, x)
            for identity in identities:
                errors = found.get(identity, np.inf) - truth
                losses[common, identity] += (errors**2).sum(axis=1) @ _weights(held)
    return sorted(losses, key=losses.__getitem__)


def _identity_path(
    moments: Moments, prior: Floats, frac_common_cov: float, fractions: Sequence[float], x: Floats
) -> dict[float, Floats]:
    """The probabilities of some rows at each `frac_identity` that can be fitted.

    Shrinking to the identity changes only the eigenvalues, so fractions above 0 share the vectors.
    """
    found: dict[float, Floats] = {}
    if 0 in fractions:
        with suppress(DataError):
            found[0] = QuadraticDiscriminant.of(moments, prior, frac_common_cov).predict(x)
    if not any(fractions):
        return found
    values, vectors = np.linalg.eigh(_covariances(moments, frac_common_cov))
    squares = ((x - moments.means[:, None]) @ vectors) ** 2
    for fraction in filter(None, fractions):
        shrunk = (1 - fraction) * values + fraction * values.mean(axis=1, keepdims=True)
        if (shrunk > 0).all():
            distances = np.einsum("kij,kj->ik", squares, 1 / shrunk)
            found[fraction] = posterior(np.log(prior) - (np.log(shrunk).sum(1) + distances) / 2)
    return found


def _weights(rows: DesignMatrix) -> Floats:
    return np.ones(len(rows)) if rows.weights is None else rows.weights


def _singular(moments: Moments, covariances: Floats, k: int) -> DataError:
    """The error for a class whose covariance has no inverse."""
    varies = covariances.diagonal(axis1=1, axis2=2) > 0
    used, rows = varies.any(axis=0), round(moments.counts[k])
    if rows <= used.sum():
        cause = f"it has {counted(rows, 'row')} for {counted(int(used.sum()), 'column')}"
    elif (constant := used & ~varies[k]).any():
        cause = f"it has no variance in {listing(compress(moments.columns, constant))}"
    else:
        cause = "the predictors are collinear in it"
    return DataError(
        f"The covariance of class {moments.classes[k]!r} has no inverse, because {cause}. Use "
        "fewer predictors, or discrim_regularized() with both of its fractions above 0."
    )
