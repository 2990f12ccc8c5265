"""Run named comparisons and print Markdown tables. The exit status is 1 if any falls short."""

import argparse
import importlib
import inspect
import pkgutil
import sys
import traceback
import warnings

import benchmarks
from benchmarks.frame.comparison import BENCHMARKS, Comparison
from benchmarks.frame.report import report, setting


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="benchmarks or files of them; by default, all")
    parser.add_argument("--list", action="store_true", help="list the benchmarks and stop")
    parser.add_argument("--repeats", type=int, metavar="N", help="timed runs of each contender")
    parser.add_argument(
        "--case", default="", metavar="TEXT", help="only cases with this in their name"
    )
    parser.add_argument(
        "--clock",
        choices=("wall", "cpu"),
        default="wall",
        help="cpu is steadier on a busy machine; comparisons on several cores always use wall",
    )
    options = parser.parse_args(argv)
    if options.repeats is not None and options.repeats < 1:
        parser.error("--repeats must be at least 1")
    problems = load()
    if unknown := set(options.names) - {*BENCHMARKS, *map(file_of, BENCHMARKS)}:
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}; see --list")
    chosen = [n for n in BENCHMARKS if not options.names or {n, file_of(n)} & set(options.names)]
    if options.list:
        for name in chosen:
            print(f"{file_of(name):<14} {name:<28} {summary(name)}")
        return int(bool(problems))
    # The tables with rare levels would say so on every run, in the middle of the report.
    warnings.filterwarnings("ignore", "(?s).*Levels not seen in training")
    r_versions = {}
    for name in chosen:
        print(f"### {name}\n\n{summary(name)}\n", flush=True)
        try:
            problems += [f"{name}: {problem}" for problem in run(name, options, r_versions)]
        except Exception:
            traceback.print_exc()
            problems.append(f"{name}: failed")
    print(setting(r_versions))
    for problem in problems:
        print(problem, file=sys.stderr)
    return int(bool(problems))


def load():
    """Import each file of comparisons. One that cannot load does not stop the others."""
    problems = []
    for module in pkgutil.iter_modules(benchmarks.__path__):
        if not module.name.startswith("_"):
            try:
                importlib.import_module(f"benchmarks.{module.name}")
            except Exception as error:
                print(f"Cannot load benchmarks/{module.name}.py: {error!r}", file=sys.stderr)
                problems.append(f"{module.name}: not loaded")
    return problems


def run(name, options, r_versions):
    """Print each comparison of one benchmark, and yield what went wrong."""
    made = BENCHMARKS[name]()
    for comparison in [made] if isinstance(made, Comparison) else made:
        if options.case not in comparison.case:
            continue
        if comparison.case:
            print(f"**{comparison.case}**\n", flush=True)
        entries = comparison.run(options.repeats, options.clock)
        for entry in entries.values():
            r_versions |= entry.versions
        tables, problems = report(comparison, entries)
        print(f"{tables}\n", flush=True)
        yield from (f"{p} ({comparison.case})" if comparison.case else p for p in problems)


def file_of(name):
    return BENCHMARKS[name].__module__.rpartition(".")[2]


def summary(name):
    return (inspect.getdoc(BENCHMARKS[name]) or "").partition("\n\n")[0].replace("\n", " ")


if __name__ == "__main__":
    sys.exit(main())
