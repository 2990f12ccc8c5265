"""The results of a search that is still running, or that did not return."""

import os
from pathlib import Path
from typing import Any

from tidyboost.arguments import file_path
from tidyboost.evaluation.checkpoint.reading import read_history
from tidyboost.evaluation.latest import recall
from tidyboost.evaluation.search import SearchHistory
from tidyboost.results.tune_results import TuneResults


def last_results() -> Any:
    """What the latest search in this process has finished, with or without a checkpoint.

    Use it after Ctrl-C or an error, or from another thread while the search runs. The results
    are of the kind that the search returns. If it had not begun to fit, this raises.

    Example:
        `last_results().show_best()`
    """
    found = recall()
    return TuneResults.of(found) if isinstance(found, SearchHistory) else found


def load_results(path: str | os.PathLike[str], *, search: int | str | None = None) -> TuneResults:
    """The scores in the checkpoint of a finished, running or killed job, without its script.

    The results can be collected, ranked, filtered and drawn. They have no data and no workflow.

    Args:
        path: The file that the job's control had as `checkpoint`.
        search: Which of the file's searches to read: its number, counted from 1, or the id of a
            workflow or an outer fold. By default, the latest that is not a last fit.

    Example:
        `load_results("run.db").show_best()`
    """
    return TuneResults.of(read_history(Path(file_path("path", path)), search))
