"""Linear models, whose fitted state is plain arrays.

| File | Job |
|---|---|
| `lm`, `glm`, `nnet`, `glmnet` | An engine each |
| `least_squares` | Solve least squares, leaving out columns that earlier ones explain |
| `centering` | Center the columns that are far from zero, and restore their coefficients |
| `families` | Links and distributions, and fitting by reweighted least squares |
| `inference` | Coefficients with their uncertainty: tests and intervals |
| `descent` | The elastic net's path |
| `blocks`, `threads` | Keep iterative solvers within the cache, and on one thread |
"""
