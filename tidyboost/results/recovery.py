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
    """Get the results so far of the latest search in this process, with or without a checkpoint.

    Use it after Ctrl-C or an error, or from another thread while the search runs. If the search had
    not begun to fit, this raises.

    Returns:
        The same type as the search returns: `TuneResults`, or a `WorkflowSet` for `workflow_map`.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_grid("Y ~ X", folds, grid={"neighbors": [1, 10, 20, 90]})
        >>> tb.last_results().select_best()
           neighbors          .config
        0         10  pre0_mod2_post0
    """
    found = recall()
    return TuneResults.of(found) if isinstance(found, SearchHistory) else found


def load_results(path: str | os.PathLike[str], *, search: int | str | None = None) -> TuneResults:
    """Read the scores from the checkpoint of a finished, running or killed job, without its script.

    Args:
        path: The file that the job's control had as `checkpoint`.
        search: Which of the file's searches to read: its number, counted from 1, or the id of a
            workflow or an outer fold. Default: the latest that is not a last fit.

    Returns:
        `TuneResults` that can be collected, ranked, filtered and plotted. They have no data,
        predictions or workflow.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=2)
        >>> control = tb.control_resamples(checkpoint="run.db")
        >>> results = tb.linear_reg().fit_resamples("Y ~ X", folds, control=control)
        >>> tb.load_results("run.db").collect_metrics().round(2)
          .metric .estimator  mean  n  std_err          .config
        0    rmse   standard  0.70  2     0.03  pre0_mod0_post0
        1     rsq   standard  0.16  2     0.07  pre0_mod0_post0
    """
    return TuneResults.of(read_history(Path(file_path("path", path)), search))
