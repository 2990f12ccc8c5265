"""Engines on scikit-learn's trees, and on any of its estimators.

| File | Job |
|---|---|
| `boosting`, `adaboost`, `forest`, `tree` | An engine each |
| `stand` | What they share: the library's trees, copied into plain arrays |
| `estimator` | The engine of `from_sklearn` |
"""
