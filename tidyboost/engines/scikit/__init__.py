"""Engines on scikit-learn's trees, and on any of its estimators.

| File | Job |
|---|---|
| `boosting`, `adaboost`, `forest`, `tree` | An engine each |
| `copying` | Their base class, which copies the library's trees into plain arrays |
| `stand` | Those arrays, and how their values are put together |
| `estimator` | The engine of `from_sklearn` |
| `parts` | What such an estimator is made of |
| `inputs`, `weighting`, `unknown` | How it is given predictors, case weights and unseen levels |
"""
