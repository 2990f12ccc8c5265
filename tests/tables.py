"""The sample tables, and the values that R gave for them."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

TESTS = Path(__file__).parent
FOLDERS = (TESTS / "data", TESTS.parent / "tidyboost" / "datasets")


def path_of(name: str) -> Path:
    return next(path for folder in FOLDERS if (path := folder / f"{name}.csv.gz").exists())


def read(name: str) -> pd.DataFrame:
    """A table as plain `read_csv` gives it. ames has a real level called "None"."""
    return pd.read_csv(path_of(name), keep_default_na=False, na_values=["NA"])


def from_r(topic: str) -> Any:
    """The values that `tests/reference/<topic>.R` recorded."""
    return json.loads((TESTS / "reference" / f"{topic}.json").read_text(encoding="utf-8"))
