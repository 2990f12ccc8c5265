"""Small example datasets that ship with the package."""

from importlib.resources import files

import pandas as pd

__all__ = ["sine", "spam"]


def spam() -> pd.DataFrame:
    """Load the spam dataset, for two-class classification.

    This is Spambase, by Hopkins, Reeber, Forman and Suermondt (UCI Machine Learning Repository,
    CC BY 4.0), with the column names of R's kernlab package.

    Returns:
        A data frame of 4,601 e-mails. 57 numeric columns give the frequencies of words and
        characters, and the lengths of runs of capitals. The outcome `type` is a categorical with
        the levels "nonspam" and "spam".

    Examples:
        >>> spam = tb.datasets.spam()
        >>> spam.shape
        (4601, 58)
        >>> spam["type"].value_counts().to_dict()
        {'nonspam': 2788, 'spam': 1813}
    """
    return _read("spam").astype({"type": "category"})


def sine() -> pd.DataFrame:
    """Load a noisy sine curve, for regression.

    Made in R: `set.seed(1234); X <- runif(200, -2*pi, 2*pi); Y <- sin(X) + rnorm(200, sd = 0.2)`.

    Returns:
        A data frame of 200 rows, in which `Y` is `sin(X)` plus noise with a standard deviation
        of 0.2.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> sine.shape, list(sine.columns)
        ((200, 2), ['X', 'Y'])
    """
    return _read("sine")


def _read(name: str) -> pd.DataFrame:
    with files(__name__).joinpath(f"{name}.csv.gz").open("rb") as file:
        return pd.read_csv(file, compression="gzip", keep_default_na=False, na_values=["NA"])
