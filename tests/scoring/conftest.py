import numpy as np
import pytest

from tests.tables import read


def prepared(table, truth, estimate, digits=None):
    table = table.rename(columns={truth: "truth", estimate: "estimate"}).reset_index(drop=True)
    if digits:
        table = table.round(digits).astype({"truth": "category", "estimate": "category"})
    rows = np.arange(len(table))
    return table.assign(count=rows % 4, share=1 / (1 + rows % 5))


@pytest.fixture(scope="session")
def tables():
    """The tables of tests/reference/metrics.R."""
    four = prepared(read("hpc_cv")[::7], "obs", "pred", 3)
    return {
        "two": prepared(read("two_class_example"), "truth", "predicted", 2),
        "four": four,
        "lacking": four[(four["truth"] != "L") & (four["estimate"] != "M")],
        "numbers": prepared(
            read("solubility_test").query("solubility != 0"), "solubility", "prediction"
        ),
    }
