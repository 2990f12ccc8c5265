"""Small example datasets that ship with the package."""

from importlib.resources import files

import pandas as pd

__all__ = ["ames", "churn", "sine", "spam", "txhousing"]


def ames() -> pd.DataFrame:
    """Load the Ames housing data, for regression.

    These are De Cock's records of the houses sold in Ames, Iowa, from 2006 to 2010, as R's
    modeldata package (MIT) has them.

    Returns:
        A data frame of 2,930 houses. 73 columns of numbers and text describe each house and its
        sale. The outcome `Sale_Price` is in dollars.

    Examples:
        >>> ames = tb.datasets.ames()
        >>> ames.shape, int(ames["Sale_Price"].median())
        ((2930, 74), 160000)
    """
    return _read("ames")


def churn() -> pd.DataFrame:
    """Load the customers of a telephone company, for censored regression.

    These are ten columns of IBM's sample data, which R's modeldata package (MIT) has as `wa_churn`.

    Returns:
        A data frame of 7,043 customers. `tenure` is the months that each has stayed, and `churn` is
        1 if they then left. The other columns describe the customer and their contract.

    Examples:
        >>> churn = tb.datasets.churn()
        >>> churn.shape, int(churn["churn"].sum())
        ((7043, 10), 1869)
    """
    return _read("churn")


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


def txhousing() -> pd.DataFrame:
    """Load monthly house sales in Texas, for forecasting.

    The figures are from the Real Estate Center at Texas A&M University, as R's ggplot2 package
    (MIT) has them. Months with no figure are left out.

    Returns:
        A data frame of the number of `sales` in each of 46 values of `city`, for each `month` from
        January 2000 to July 2015.

    Examples:
        >>> houses = tb.datasets.txhousing()
        >>> houses.shape, list(houses.columns)
        ((8034, 3), ['city', 'month', 'sales'])
    """
    return _read("txhousing").astype({"month": "datetime64[us]"})


def _read(name: str) -> pd.DataFrame:
    with files(__name__).joinpath(f"{name}.csv.gz").open("rb") as file:
        return pd.read_csv(file, compression="gzip", keep_default_na=False, na_values=["NA"])
