"""Results as Markdown, ready for the manual."""

import platform
import sys
from pathlib import Path

import joblib

_LIBRARIES = ("numpy", "pandas", "numba", "sklearn", "xgboost", "lightgbm", "catboost", "optuna")
_R_PACKAGES = ("R", "tidymodels", "tune", "xgboost", "ranger", "gbm", "rpart", "glmnet", "kernlab")


def report(comparison, entries):
    """The tables for one comparison, and a list of what went wrong in it."""
    problems = [
        f"{name} used more cores than its {entry.cores}"
        for name, entry in entries.items()
        if entry.used_extra_cores
    ]
    medians = {name: entry.medians for name, entry in entries.items()}
    first_name, first = next(iter(entries.items()))
    others = [q for q in dict.fromkeys(q for m in medians.values() for q in m) if q != "seconds"]
    rows = [["Contender", "Cores", "Time", "Range", "Ratio", *map(_title, others), "Scores agree"]]
    for name, entry in entries.items():
        if entry.skipped:
            rows.append([name, "", f"not run: {entry.skipped}", *[""] * (len(others) + 3)])
            continue
        distance, tolerance = entry.distance_from(first), comparison.tolerance_of(name)
        if entry is first or distance is None or tolerance is None:
            agreement = "" if entry is first else "not compared"
        elif distance <= tolerance:
            agreement = f"yes, to {distance:.1g}" if distance else "yes, exactly"
        else:
            agreement = f"**no**: {distance:.2g} is over {tolerance:g}"
            problems.append(f"the scores of {name} and {first_name} differ")
        times, seconds = entry.quantities["seconds"], medians[name]["seconds"]
        base = medians[first_name].get("seconds")
        rows.append(
            [
                *(name, entry.cores, _duration(seconds)),
                f"{_duration(min(times))} to {_duration(max(times))}",
                f"{seconds / base:.2f}x" if base else "",
                *(f"{medians[name][q]:.5g}" if q in medians[name] else "" for q in others),
                agreement,
            ]
        )
    parts = [_table(rows)]
    if comparison.targets:
        rows = [["Target", "Measured", "Met"]]
        for target in comparison.targets:
            wording = f"{target.subject}: {target.wording}" if target.subject else target.wording
            if (figure := target.measure(medians)) is None:
                rows.append([wording, "not run", ""])
                continue
            shown = f"{figure:.3g}x" if target.peer else f"{figure:.4g} {target.of}"
            if not target.applies(medians):
                rows.append([wording, shown, "no target under a second"])
                continue
            rows.append([wording, shown, "yes" if target.is_met(figure) else "**no**"])
            if not target.is_met(figure):
                problems.append(f'missed "{wording}" with {shown}')
        parts.append(_table(rows))
    if first.skipped:
        problems.append(f"{first_name} did not run")
    else:
        clock = "CPU time" if first.clock == "cpu" else "wall time"
        parts.append(f"Median {clock}; runs of each: {len(first.loads)}.")
    return "\n\n".join(parts), problems


def setting(r_versions):
    """The hardware, and the versions of the libraries that were loaded."""
    libraries = [
        f"{name} {sys.modules[name].__version__}" for name in _LIBRARIES if name in sys.modules
    ]
    lines = [
        f"Hardware: {_processor()}, {joblib.cpu_count()} cores, {platform.system()}.",
        f"Python {', '.join([platform.python_version(), *libraries])}.",
    ]
    if packages := [f"{name} {r_versions[name]}" for name in _R_PACKAGES if name in r_versions]:
        lines.append(f"{', '.join(packages)}.")
    return "\n".join(f"- {line}" for line in lines)


def _processor():
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def _title(quantity):
    return quantity[0].upper() + quantity[1:]


def _duration(seconds):
    if seconds < 0.001:
        return f"{seconds * 1e6:.1f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def _table(rows):
    rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
