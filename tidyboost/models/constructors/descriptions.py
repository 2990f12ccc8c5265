"""The descriptions of the arguments that several models share."""

ARGS = {
    "mode": '"classification" or "regression". It can also be set later, with `set_mode`.',
    "penalty": """Total amount of regularization (`lambda` in glmnet). Larger values shrink the
        coefficients more. Only "glmnet" takes it, and it has no default there.""",
    "mixture": """Fraction of the penalty that is L1: 1 is the lasso, 0 is ridge regression, and
        values between give the elastic net. Only "glmnet" takes it. Default: 1.""",
    "cost": """Cost of a row that violates the margin (`C` in scikit-learn). Larger values fit the
        training rows more closely. Default: 1.""",
    "margin": """In regression, the largest error that costs nothing (`epsilon`). "kernlab" measures
        it in standard deviations of the outcome, as "LiblineaR" does its default if they are under
        0.1. Default: 0.1.""",
}
