"""Independent pieces of work, each in a process of its own with one thread."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import closing
from threading import Thread
from typing import Any

from threadpoolctl import threadpool_limits

from physlens.base.errors import InputError
from physlens.base.progress import progress

MAX_WORKERS = 16
may_fork = False  # only a process that is ours alone, since a caller's may have threads that hold locks
Tasks = Sequence[tuple[Any, ...]]


def in_parallel[Made](work: Callable[..., Made], tasks: Tasks, what: str) -> list[Made]:
    """`work(*task)` for each task, in order."""
    try:
        with closing(_forked(work, tasks) if may_fork else _spawned(work, tasks)) as made:  # type: ignore[type-var]
            return list(progress(made, what.capitalize(), total=len(tasks)))
    except BrokenExecutor as error:
        raise InputError(
            f"A process of the {what} was killed, most likely for want of memory. "
            "Run again with more, or with LOKY_MAX_CPU_COUNT=1 in the environment."
        ) from error


def overlapped[Made](work: Callable[..., Made], tasks: Tasks) -> list[Made]:
    """The same for brief work, which stays in this process where others would be slow to start."""
    return list(_forked(work, tasks)) if may_fork else [work(*task) for task in tasks]


def _count(tasks: Tasks) -> int:
    from joblib import cpu_count  # here, since every command imports this module

    return min(cpu_count(), MAX_WORKERS, len(tasks) or 1)


def _forked[Made](work: Callable[..., Made], tasks: Tasks) -> Iterator[Made]:
    """They start at once, with the libraries loaded."""
    with threadpool_limits(1):
        if _count(tasks) == 1:
            yield from (work(*task) for task in tasks)
            return
        pool = ProcessPoolExecutor(_count(tasks), multiprocessing.get_context("fork"), _follow_parent)
        try:
            yield from pool.map(work, *zip(*tasks, strict=True))
        finally:
            pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    def end_with_it() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=end_with_it, daemon=True).start()


def _spawned[Made](work: Callable[..., Made], tasks: Tasks) -> Iterator[Made]:
    from joblib import Parallel, delayed

    start_method = multiprocessing.get_start_method(allow_none=True)
    try:
        jobs = (delayed(_in_folder)(os.getcwd(), work, *task) for task in tasks)
        yield from Parallel(_count(tasks), "loky", return_as="generator", inner_max_num_threads=1)(jobs)
    finally:  # loky fixes it, and the caller could then no longer choose
        multiprocessing.set_start_method(start_method, force=True)


def _in_folder[Made](folder: str, work: Callable[..., Made], *task: Any) -> Made:
    """loky keeps its workers, which would stay where the caller was when they started."""
    os.chdir(folder)
    return work(*task)
