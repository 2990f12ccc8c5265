"""Linear models, whose fitted state is plain arrays.

| File | Job |
|---|---|
| `lm`, `glm`, `nnet`, `glmnet` | An engine each |
| `least_squares` | Solve least squares by QR, leaving out collinear columns |
| `families` | Links and distributions, and iteratively reweighted least squares |
| `inference` | Standard errors, tests and intervals |
| `elastic_net` | The solver behind `glmnet` |
| `scaling` | Center and standardize columns |
| `blas` | Keep iterative solvers within the cache, and on one thread |
"""
