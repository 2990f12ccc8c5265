"""Small tables for examples. Classes are categoricals."""

from importlib.resources import files

import pandas as pd

__all__ = ["sine", "spam"]


def spam() -> pd.DataFrame:
    """4,601 e-mails: 57 counts of words and characters, and `type` (nonspam or spam).

    Spambase, by Hopkins, Reeber, Forman and Suermondt (UCI Machine Learning Repository,
    CC BY 4.0), with the column names of R's kernlab package.
    """
    return _read("spam").astype({"type": "category"})


def sine() -> pd.DataFrame:
    """200 points of `Y = sin(X)` plus noise with a standard deviation of 0.2.

    Made in R: `set.seed(1234); X <- runif(200, -2*pi, 2*pi); Y <- sin(X) + rnorm(200, sd = 0.2)`.
    """
    return _read("sine")


def _read(name: str) -> pd.DataFrame:
    with files(__name__).joinpath(f"{name}.csv.gz").open("rb") as file:
        return pd.read_csv(file, compression="gzip", keep_default_na=False, na_values=["NA"])
