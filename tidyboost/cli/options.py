"""The options that several commands share. Each decorator passes on what its options describe."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

import click

from tidyboost.cli.notation import MISSING, Notation
from tidyboost.cli.reading import Source
from tidyboost.saving.archive import MAX_BYTES
from tidyboost.saving.verbs import load
from tidyboost.serving.predictors import require_predictor

Command: TypeAlias = Callable[..., None]

FORMATS = click.Choice(["csv", "parquet"])


def takes_table(command: Command) -> Command:
    """Add the argument DATA and the options on how to read it, and pass them on as `source`."""

    @click.argument("data", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
    @click.option("--input-format", type=FORMATS, help="DATA's format. Default: by its suffix.")
    @click.option("--delimiter", metavar="TEXT", help="What parts the cells. Default: detected.")
    @click.option(
        "--skip", type=click.IntRange(0, 10**6), default=0, help="Lines above the header."
    )
    @click.option("--encoding", callback=_encoding, help="Such as cp1252. Default: UTF-8.")
    @click.option("--decimal", type=click.Choice(".,"), default=".", help="The decimal mark.")
    @click.option("--thousands", type=click.Choice(",. '"), help="The mark between thousands.")
    @click.option("--date-format", help="Such as %d/%m/%Y. Default: as 2024-03-11.")
    @click.option(
        "--na",
        multiple=True,
        help=f"Text for a missing value; repeat for more. Default: {', '.join(MISSING)}.",
    )
    @wraps(command)
    def run(data: str, na: tuple[str, ...], **given: Any) -> None:
        marks = {name: given.pop(name) for name in ("decimal", "thousands", "date_format")}
        layout = {
            name: given.pop(name) for name in ("input_format", "delimiter", "skip", "encoding")
        }
        command(
            source=Source(data, **layout, notation=Notation(**marks, na=na or MISSING)), **given
        )

    return run


def takes_model(command: Command) -> Command:
    """Add the argument MODEL and the options of `load`, and pass on `model` and `model_path`."""

    @click.argument("model_path", metavar="MODEL")
    @click.option(
        "--trusted",
        metavar="TYPES",
        help="Load a scikit-learn estimator, trusting these types. The error lists them.",
    )
    @click.option(
        "--max-model-bytes",
        type=click.IntRange(1),
        default=MAX_BYTES,
        help="The largest unpacked model to load. Default: 1 GiB.",
    )
    @wraps(command)
    def run(model_path: str, trusted: str | None, max_model_bytes: int, **given: Any) -> None:
        names = None if trusted is None else [name.strip(" '") for name in trusted.split(",")]
        model = require_predictor(load(model_path, trusted=names, max_bytes=max_model_bytes))
        command(model=model, model_path=model_path, **given)

    return run


def predicts(command: Command) -> Command:
    """Add the options on what to predict."""
    level = click.option("--level", type=float, help="Coverage of the intervals. Default: 0.95.")
    eval_time = click.option(
        "--eval-time",
        type=float,
        multiple=True,
        callback=lambda _, __, times: times or None,
        help="A time at which to give the probability of survival; repeat for more.",
    )
    return level(eval_time(command))


def _encoding(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise click.BadParameter(f"{name!r} is not an encoding. Try cp1252 or utf-16.") from None
    return name
