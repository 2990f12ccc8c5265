"""Linear models, whose fitted state is plain arrays.

| File | Job |
|---|---|
| `lm`, `glm`, `nnet`, `glmnet` | An engine each |
| `least_squares` | Solve by QR, leaving out columns that earlier ones explain |
| `families` | Links and distributions, and fitting by reweighted least squares |
| `inference` | Coefficients with their uncertainty: tests and intervals |
| `descent` | The elastic net's path |
| `threads` | Keep iterative solvers on one thread |
"""
