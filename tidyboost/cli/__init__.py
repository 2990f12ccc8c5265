"""The `tidyboost` command: a thin layer over `auto_ml`, `load` and `predict`."""

import signal
import sys

_LIBRARIES = ("click", "duckdb", "pyarrow")


def main() -> None:
    """Run the command, or say what to install."""
    try:
        from tidyboost.cli.commands import tidyboost
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in _LIBRARIES:
            raise
        sys.exit(
            f"The tidyboost command needs the cli extra. Run: pip install {' '.join(_LIBRARIES)} "
            '(or, in a clone of tidyboost, pip install ".[cli]").'
        )
    # Python's own response to this signal would leave temporary files behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    tidyboost(prog_name="tidyboost")
