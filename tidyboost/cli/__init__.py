"""The `tidyboost` command: a thin layer over `auto_ml`, `load` and `predict`."""

import signal
import sys

from tidyboost.errors import MissingExtraError
from tidyboost.runtime.extras import import_extra


def main() -> None:
    """Run the command, or say what to install."""
    try:
        commands = import_extra("tidyboost.cli.commands", "The tidyboost command")
    except MissingExtraError as error:
        sys.exit(str(error))
    # Python's own response to this signal would leave temporary files behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    commands.tidyboost(prog_name="tidyboost")
