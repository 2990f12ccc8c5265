"""Grow independent trees on worker threads, where Ctrl-C can stop them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.growth import grow_on_bags
from tidyboost.grower.surrogate_search import SurrogateSearch
from tidyboost.grower.table import Table, Targets
from tidyboost.grower.trees import Trees
from tidyboost.grower.workspace import TreeParams, Workspace, allocate_trees
from tidyboost.runtime.context import CancelledError, FitContext

Job = TypeVar("Job")
Result = TypeVar("Result")
CancelFlag: TypeAlias = NDArray[np.bool_]
"""A one-element array that another thread sets to make kernels return early."""


def in_threads(
    work: Callable[[Job, CancelFlag], Result], jobs: Sequence[Job], context: FitContext
) -> Iterator[Result]:
    """Yield each job's result, in order. The calling thread only waits, so Ctrl-C reaches it."""
    cancelled = np.zeros(1, np.bool_)
    pool = ThreadPoolExecutor(context.threads, thread_name_prefix="tidyboost-trees")
    try:
        futures = [pool.submit(work, job, cancelled) for job in jobs][::-1]
        while futures:
            context.check()
            if wait(futures[-1:], timeout=0.02).done:
                yield futures.pop().result()
    finally:
        cancelled[0] = True
        pool.shutdown(cancel_futures=True)


def grow_trees(
    table: Table, y: Floats, bags: Floats, seeds: Ints, params: TreeParams, cancelled: CancelFlag,
    weighted: bool, surrogates: SurrogateSearch | None = None,
) -> tuple[Trees, Workspace]:  # fmt: skip
    """Grow a tree for each row of `bags`: case weights if `weighted`, else each row's copies.

    The workspace tells which rows each node of the last tree has.
    """
    params, n_targets = params.within(table), y.shape[1]
    drawn = table.n_rows if weighted else int(bags.sum(axis=1).max())
    work = Workspace.of(table, n_targets, weighted)
    arrays = allocate_trees(table, params, len(bags), n_targets, drawn)
    roots = np.empty(len(bags), np.int64)
    grow_on_bags(table, y, bags, seeds, params, surrogates, work, cancelled, arrays, roots)
    if cancelled[0]:
        raise CancelledError
    return Trees.of(arrays, work.used, roots, table.n_columns), work


def grow_tree(
    table: Table,
    targets: Targets,
    params: TreeParams,
    context: FitContext,
    surrogates: SurrogateSearch | None = None,
) -> tuple[Trees, Workspace]:
    """Grow one tree on all the rows. Also return the workspace that it grew in."""
    targets.require_rows(table)
    y, weighted = targets.y, targets.weighted

    def grow(seed: int, cancelled: CancelFlag) -> tuple[Trees, Workspace]:
        bags, seeds = targets.weights[None], np.array([seed], np.uint64)
        return grow_trees(table, y, bags, seeds, params, cancelled, weighted, surrogates)

    (grown,) = in_threads(grow, [context.seed], context)
    return grown
