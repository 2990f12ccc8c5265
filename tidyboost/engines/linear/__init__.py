"""Linear models, whose fitted state is plain arrays.

| File | Job |
|---|---|
| `lm`, `glm`, `nnet`, `glmnet`, `quantreg` | An engine each |
| `least_squares` | Solve least squares by QR, leaving out collinear columns |
| `absorbing` | The same, where most columns are the levels of one factor |
| `families` | Links and distributions, and iteratively reweighted least squares |
| `inference` | Standard errors, tests and intervals |
| `elastic_net` | What the two solvers behind `glmnet` share |
| `covariance_updates` | The solver for tall, dense data |
| `naive_updates`, `sweeps` | The solver for wide or sparse data, and its compiled loops |
| `screening` | Spare that solver most columns of a large, dense matrix |
| `standardized` | Prepare the data for either solver |
| `quantile_solver` | Minimize the pinball loss, as a linear program |
| `scaling` | Center and standardize columns |
| `blas` | Keep iterative solvers within the cache, and on one thread |
"""
