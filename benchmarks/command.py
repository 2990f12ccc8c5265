"""Score a large file with `tidyboost predict`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import tidyboost as tb
from benchmarks.frame import Comparison, Script, benchmark, under, within

COMMAND = """
import contextlib, os, sys
from tidyboost.cli import main
os.chdir({folder!r})
sys.argv[1:] = "predict model.zip new.csv -o scores.csv --keep id".split()
with contextlib.suppress(SystemExit):
    main()
with open("scores.csv") as scores:
    score = float([scores.readline() for _ in range(1001)][-1].split(",")[-1])
"""
IN_MEMORY = """
import os, pandas as pd, tidyboost as tb
os.chdir({folder!r})
score = tb.load("model.zip").predict(pd.read_csv("new.csv"), type="prob").iloc[999, -1]
"""


@benchmark
def command_predict():
    """Score five million rows of ten columns with 100 trees. Only the command writes its result."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(50_000, 8)).round(4)).add_prefix("x")
    rows["group"] = rng.choice(list("abcde"), len(rows))
    train = rows.assign(y=np.where(rows["x0"] + rows["x1"] * rows["x2"] > 0, "yes", "no"))
    header, body = rows.rename_axis("id").to_csv().split("\n", 1)
    with tempfile.TemporaryDirectory() as folder:
        tb.boost_tree("classification", trees=100).fit("y ~ .", train).save(
            Path(folder, "model.zip")
        )
        with Path(folder, "new.csv").open("w") as file:
            file.writelines([f"{header}\n", *[body] * 100])
        contenders = {
            "tidyboost predict": Script(COMMAND.format(folder=folder)),
            "read_csv and predict": Script(IN_MEMORY.format(folder=folder)),
        }
        targets = [within("read_csv and predict", 1.3), under(500, of="MB")]
        yield Comparison(contenders, targets, cores=2, warm=False)
