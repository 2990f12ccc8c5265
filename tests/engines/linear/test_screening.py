"""glmnet skips only those columns of a wide, dense matrix that could not enter the model."""

import numpy as np
import pytest

import tidyboost as tb
from tidyboost.engines.linear import naive_updates
from tidyboost.engines.linear.screening import Screen


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("args", [{}, {"standardize": False, "lower_limits": 0}])
def test_screening_changes_no_coefficient(monkeypatch, classes, args):
    generator = np.random.default_rng(classes)
    x = generator.normal(size=(60, 600)) * generator.uniform(0.2, 5, 600)
    y = x[:, :3].sum(axis=1) + generator.normal(size=len(x))
    y = y.argsort().argsort() * classes // len(y) if classes else y
    spec = (tb.multinom_reg if classes else tb.linear_reg)(penalty=0.3, mixture=0.8)
    spec, weights = spec.set_engine("glmnet", **args), generator.uniform(1, 3, len(x))
    slow = spec.fit_xy(x, y, case_weights=weights)
    doubtful, skipped = Screen.doubtful, []

    def checked(self, errors, limit, gradient):
        if (terms := doubtful(self, errors, limit, gradient)) is not None:
            skipped.append(np.delete(errors @ self.x, terms - 1, axis=1) / limit)
        return terms

    def screen(columns):
        made = Screen(columns)
        made.x = columns
        return made

    monkeypatch.setattr(Screen, "doubtful", checked)
    monkeypatch.setattr(naive_updates, "Screen", screen)
    monkeypatch.setattr(naive_updates, "_MIN_SCREENED", 0)
    quick = spec.fit_xy(x, y, case_weights=weights)
    assert len(skipped) > 30
    assert max(np.abs(gradient).max() for gradient in skipped) < 1
    np.testing.assert_allclose(quick.tidy()["estimate"], slow.tidy()["estimate"], atol=1e-12)
