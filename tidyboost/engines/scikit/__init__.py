"""Engines on scikit-learn's trees, and on any of its estimators.

| File | Job |
|---|---|
| `boosting`, `adaboost`, `forest`, `tree` | An engine each |
| `base` | Their base class, which copies the library's trees into plain arrays |
| `tree_arrays` | Those arrays, and how their values are combined into predictions |
| `estimator` | The engine of `from_sklearn` |
| `parts` | Look inside an estimator, to find what it accepts |
| `inputs`, `weighting`, `unseen_levels` | Give it predictors, case weights and unseen levels |
| `serialization` | Save it, in skops's format |
| `tree_export` | Read one tree, for `plot_tree` |
"""
