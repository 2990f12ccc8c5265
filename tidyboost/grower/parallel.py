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
from tidyboost.grower.workspace import TreeParams, Workspace, new_store
from tidyboost.runtime.context import CancelledError, FitContext

Job = TypeVar("Job")
Result = TypeVar("Result")
Halt: TypeAlias = NDArray[np.bool_]
"""One flag, which tells kernels to give up."""


def in_threads(
    work: Callable[[Job, Halt], Result], jobs: Sequence[Job], context: FitContext
) -> Iterator[Result]:
    """The result of each job, in order. The calling thread only waits, so it can be interrupted."""
    halt = np.zeros(1, np.bool_)
    pool = ThreadPoolExecutor(context.threads, thread_name_prefix="tidyboost-trees")
    try:
        futures = [pool.submit(work, job, halt) for job in jobs][::-1]
        while futures:
            context.check()
            if wait(futures[-1:], timeout=0.05).done:
                yield futures.pop().result()
    finally:
        halt[0] = True
        pool.shutdown(cancel_futures=True)


def plant(
    table: Table, y: Floats, bags: Floats, seeds: Ints, rules: TreeParams, halt: Halt,
    weighted: bool, surrogates: SurrogateSearch | None = None,
) -> tuple[Trees, Workspace]:  # fmt: skip
    """A tree for each row of `bags`: case weights if `weighted`, else each row's copies.

    The workspace tells which rows each node of the last tree has.
    """
    rules, n_targets = rules.within(table), y.shape[1]
    drawn = table.n_rows if weighted else int(bags.sum(axis=1).max())
    work = Workspace.of(table, n_targets, weighted)
    store = new_store(table, rules, len(bags), n_targets, drawn)
    roots = np.empty(len(bags), np.int64)
    grow_on_bags(table, y, bags, seeds, rules, surrogates, work, halt, store, roots)
    if halt[0]:
        raise CancelledError
    return Trees.of(store, work.used, roots, table.n_columns), work


def grow_tree(
    table: Table,
    targets: Targets,
    rules: TreeParams,
    context: FitContext,
    surrogates: SurrogateSearch | None = None,
) -> tuple[Trees, Workspace]:
    """One tree on all the rows, and the workspace that it grew in."""
    targets.require_rows(table)

    def grow(seed: int, halt: Halt) -> tuple[Trees, Workspace]:
        bags, seeds = targets.weights[None], np.array([seed], np.uint64)
        return plant(table, targets.y, bags, seeds, rules, halt, targets.weighted, surrogates)

    (grown,) = in_threads(grow, [context.seed], context)
    return grown
