"""Give automatic systems the same time on ten tables, and compare their test losses.

    python -m benchmarks.contest tables FOLDER
    taskset -c 0 python -m benchmarks.contest run FOLDER tidyboost 60 --splits 1 2 3 >> runs.jsonl
    python -m benchmarks.contest report runs.jsonl autogluon_one_layer@60

A quarter of each table is the test set, and the loss is its RMSE or log loss. The limits are by the
wall clock, so keep other work off the cores. The other systems need an environment of their own.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
import timeit
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

from benchmarks.contest.million import million
from benchmarks.contest.systems import SYSTEMS
from benchmarks.contest.tables import write_tables


def one_run(path, system, seconds, split):
    """Fit a system on one split of a table, and measure it."""
    data = pd.read_csv(path, keep_default_na=False, na_values="NA")
    y = data.iloc[:, 0]
    classes = None if pd.api.types.is_numeric_dtype(y) else y
    sides = train_test_split(data, test_size=0.25, random_state=split, stratify=classes)
    train, test = (side.reset_index(drop=True) for side in sides)
    truth = test.pop(y.name)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        fitted = SYSTEMS[system](train, y.name, seconds, folder)
        took, predicted = time.perf_counter() - start, fitted.predict(test)
        if classes is None:
            loss = root_mean_squared_error(truth, predicted)
        else:
            labels = sorted(set(y))
            loss = log_loss(truth, predicted[labels].to_numpy(float), labels=labels)
        one_row = timeit.repeat(lambda: fitted.predict(test.iloc[:1]), number=1, repeat=3)
        costs = {"seconds": took, "one_row": statistics.median(one_row), "bytes": fitted.size()}
    return {"loss": loss, "estimate": fitted.estimate, **costs}


def run(options):
    system = f"{options.system}@{options.seconds:g}"
    for split, path in product(options.splits, sorted(options.folder.glob("*.csv.gz"))):
        table = path.name.partition(".")[0]
        if table not in (options.only or [table]):
            continue
        try:
            found = one_run(path, options.system, options.seconds, split)
        except RuntimeError as error:  # AutoGluon's, when it has no model in time
            print(f"{system} gave no model for {table}: {error}", file=sys.stderr)
        else:
            print(
                json.dumps({"system": system, "table": table, "split": split} | found), flush=True
            )


def report(options):
    """Print geometric means of each measure, as a share of the base's on the same splits."""
    runs = pd.read_json(options.runs, lines=True)

    def shares(measure):
        values = runs.pivot_table(measure, ["table", "split"], "system")
        return np.log(values.div(values[options.base], axis=0)).groupby("table").mean()

    losses, by_system = shares("loss"), runs.groupby("system")
    summary = {"loss": np.exp(losses.mean()), "tables won": (losses < 0).sum()}
    for measure in ("bytes", "one_row"):
        if runs.loc[runs["system"] == options.base, measure].notna().any():
            summary[measure] = np.exp(shares(measure).mean())
    optimism = np.log(runs["estimate"] / runs["loss"]).groupby(runs["system"]).mean()
    summary |= {"estimate / loss": np.exp(optimism), "most seconds": by_system["seconds"].max()}
    print(pd.concat([np.exp(losses), pd.DataFrame(summary).T]).round(3).to_string())


def main():
    form = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("python -m benchmarks.contest", None, __doc__, None, [], form)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("tables", help="write the tables")
    command.add_argument("folder", type=Path)
    command.set_defaults(do=lambda options: write_tables(options.folder))
    command = commands.add_parser(
        "run", help="fit one system, and print a line of JSON for each run"
    )
    command.add_argument("folder", type=Path)
    command.add_argument("system", choices=SYSTEMS)
    command.add_argument("seconds", type=float)
    command.add_argument("--splits", type=int, nargs="+", default=[1])
    command.add_argument("--only", nargs="+", metavar="TABLE")
    command.set_defaults(do=run)
    command = commands.add_parser("report", help="compare the runs with one system's")
    command.add_argument("runs", type=Path)
    command.add_argument("base")
    command.set_defaults(do=report)
    command = commands.add_parser("million", help="run auto_ml on a million rows")
    command.set_defaults(do=lambda _: million())
    options = parser.parse_args()
    options.do(options)


if __name__ == "__main__":
    main()
