"""Show errors and warnings as single lines, with remedies that name flags and not Python."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click
from tqdm import tqdm

from tidyboost.errors import TidyboostError

DATE_ADVICE = "Pass --date-format, such as %d/%m/%Y or %m/%d/%Y."
NUMBER_ADVICE = (
    "Pass --decimal or --thousands if the file writes numbers so, or --na if that means missing. "
    "Otherwise correct it, or remove its row if that holds units or notes."
)
LABELS_ADVICE = "If the column holds labels, pass it to --categorical."

_MAX_WARNINGS = 5
_REMEDIES = {
    r"Convert it first: pd\.to_datetime.*": DATE_ADVICE,
    r"Leave it out, or use a recipe's step_date.*": f"{DATE_ADVICE} {LABELS_ADVICE}",
    r"or convert them with pd\.to_datetime.*": "or pass --date-format, such as %d/%m/%Y.",
    r"Read the file with decimal=.*": f"{NUMBER_ADVICE} {LABELS_ADVICE}",
    r"Clean it, or check `decimal=`.*": NUMBER_ADVICE,
    r"Clean it with \.str.*": "Correct it or, if they really differ, pass it to --categorical.",
    r"Convert it with pd\.to_timedelta.*": "Write them as numbers, or pass it to --drop.",
    r"Drop it with data\.iloc.*": "Remove it from the file.",
    r"Convert it or leave it out\.": "Convert it, or pass it to --drop.",
    r", or give the whole of each past series.*": ".",
    r"Give the model a mode: .*": "Pass --mode classification or --mode regression.",
    r"Name it with event_level=.*": "Name it with --event-level.",
    r"set_mode\('(\w+)'\)": r"--mode \1",
    r"\.astype\('category'\)": "--categorical",
    r"load it with trusted=\[(.*)\]": r'pass --trusted "\1"',
    r"load it with max_bytes=": "pass --max-model-bytes ",
    r"`time_limit`": "--minutes",
    r"`max_models`": "--max-models",
    r"`eval_time`": "--eval-time",
    r"`event_level`": "--event-level",
    r"`max_bytes`": "--max-bytes",
    r"`(level|metric|seed|port|host)`": r"--\1",
}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str) -> None:
    """Print a result."""
    click.echo(re.sub(r"(?m) +$", "", _printable(text)))


def note(text: str) -> None:
    """Print a line on the standard error stream, above any progress bar."""
    with tqdm.external_write_mode():
        click.echo(_printable(text), err=True)


@contextmanager
def plain_messages() -> Iterator[None]:
    """Show each of the first few warnings once, and turn an error into click's."""
    seen: set[str] = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if (line := _one_line(message)) not in seen and len(seen) <= _MAX_WARNINGS:
            seen.add(line)
            note(f"Warning: {line}" if len(seen) <= _MAX_WARNINGS else "There are more warnings.")

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        try:
            yield
        except BrokenPipeError:  # which click ends on quietly, as after `| head`
            raise
        except (TidyboostError, OSError) as error:
            raise click.ClickException(_one_line(error)) from error
        except MemoryError as error:
            raise click.ClickException("There is not enough memory for this table.") from error


def _one_line(message: object) -> str:
    text = str(message)
    for python, command in _REMEDIES.items():
        text = re.sub(python, command, text)
    return _printable(" ".join(line.removeprefix("- ") for line in text.splitlines()))


def _printable(text: str) -> str:
    """Escape what a terminal would obey, since names and levels come from files."""
    return _CONTROL_CHARACTERS.sub(lambda found: repr(found[0])[1:-1], text)
