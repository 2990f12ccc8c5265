"""Multivariate adaptive regression splines, after Friedman (1991) and his "Fast MARS" (1993).

| File | Job |
|---|---|
| `engine` | The engines of `mars` and `discrim_flexible` |
| `state` | A fitted model, and its predictions |
| `terms` | Products of hinge functions: their values and their names |
| `forward` | The forward pass, which adds terms in pairs |
| `knots` | Its compiled search for the best knot |
| `pruning` | The best subset of the terms for each size |
| `regression` | Least squares on any subset |
| `classifiers` | Logistic regression and discriminant analysis on the terms |
"""
