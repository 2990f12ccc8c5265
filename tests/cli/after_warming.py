"""Print the kernels that `tidyboost warm` forgot, and the versions that other work then compiled.

It needs a process of its own, in which no other test has used a kernel.
"""

import importlib
import json
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import tidyboost as tb
from tidyboost.cli.commands import tidyboost
from tidyboost.saving.verbs import from_bytes, to_bytes


def kernels():
    root = Path(tb.__file__).parent
    for path in root.rglob("*.py"):
        for name in re.findall(r"^@kernel\ndef (\w+)", path.read_text("utf-8"), re.MULTILINE):
            module = ".".join(["tidyboost", *path.relative_to(root).with_suffix("").parts])
            yield f"{module}.{name}", getattr(importlib.import_module(module), name)


def fits():
    rng = np.random.default_rng(1)
    wide = pd.DataFrame(rng.random((60, 300), np.float32)).add_prefix("x")
    wide = wide.assign(g=rng.choice(list("abc"), 60), w=rng.integers(1, 4, 60))
    dense = wide[["x0", "x1", "g", "w"]]
    gaps, single = dense.assign(x1=dense["x1"].mask(dense.index < 9)), dense[["x0", "w"]]
    sparse = (wide.iloc[:, :30] > 0.9).astype(pd.SparseDtype(float, 0.0)).assign(w=wide["w"])
    for classes in 0, 2, 3:
        mode = "classification" if classes else "regression"
        y = pd.qcut(wide["x0"], classes, list("abc"[:classes])) if classes else wide["x0"] ** 2
        linear = {0: tb.linear_reg, 2: tb.logistic_reg, 3: tb.multinom_reg}[classes]
        for spec, tables in [
            (tb.decision_tree(mode), [dense, gaps, single]),
            (tb.rand_forest(mode, trees=3), [gaps, single]),
            (tb.rand_forest(mode, engine="sklearn", trees=2), [dense]),
            (tb.boost_tree(mode, engine="gbm", trees=3, min_n=2), [gaps, single]),
            (linear(engine="glmnet", penalty=0.05), [dense, single, wide, sparse]),
            (tb.mars(mode, prod_degree=2), [dense, single] if classes < 3 else []),
        ]:
            for table in tables:
                yield tb.workflow("y ~ . - w", spec), table.assign(y=y)
            if tables:
                weighted = tb.workflow("y ~ .", spec).add_case_weights(tb.frequency_weights("w"))
                yield weighted, tables[0].assign(y=y)


if __name__ == "__main__":
    tidyboost(["warm"], standalone_mode=False)
    warmed = {name: len(kernel.signatures) for name, kernel in kernels()}
    warnings.simplefilter("ignore", tb.TidyboostWarning)
    for workflow, table in fits():
        model = workflow.fit(table)
        model.predict(table)
        from_bytes(to_bytes(model), "model").predict(table.head(1))
    later = {name: list(map(str, k.signatures[warmed[name] :])) for name, k in kernels()}
    print(json.dumps({"warmed": warmed, "later": later}))
