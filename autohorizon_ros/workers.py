"""One single-threaded process for each core."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def on_all_cores(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """The results of `work`, in the order of `jobs`."""
    context = multiprocessing.get_context("spawn")  # neither JAX nor OpenGL survives a fork
    cores: multiprocessing.Queue[int] = context.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    pool = ProcessPoolExecutor(len(os.sched_getaffinity(0)), context, _claim_core, (cores,))
    try:
        yield from pool.map(work, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def _claim_core(cores: "multiprocessing.Queue[int]") -> None:
    # XLA sizes its thread pools by the affinity, so results do not depend on the number of cores either.
    os.sched_setaffinity(0, {cores.get()})
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
