"""Running shards of work on several cores, with the same result for any number of them."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from phraseloom.arrays import Array, offsets_of
from phraseloom.console import task
from phraseloom.errors import PipelineError

if TYPE_CHECKING:
    from phraseloom.cluster import Cluster
    from phraseloom.hooks import Plugin

Shard = TypeVar("Shard")
Result = TypeVar("Result")

clusters: list[Cluster] = []
"""The cluster that `use_cluster` has put in force is the last."""


def shards(costs: Array | int, budget: float) -> list[range]:
    """Cut items into runs that each cost about `budget`. A number stands for that many items of cost 1.

    The cuts don't depend on the number of workers. Aim for well under a second a shard: progress and
    Ctrl-C are both handled between shards. There is always at least one, which may be empty.
    """
    if isinstance(costs, int):
        size, cuts = costs, list(range(int(budget), costs, int(budget)))
    else:
        size, cuts = len(costs), (np.flatnonzero(np.diff(offsets_of(costs)[:-1] // budget)) + 1).tolist()
    return [range(start, end) for start, end in pairwise([0, *cuts, size])]


def available_cores() -> int:
    """The cores that this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


class Workers:
    """A pool of threads. Kernels and most of NumPy release the GIL, so they run side by side.

    If a cluster is in force, it must have `plugins`, and `spread` goes there.
    """

    def __init__(self, jobs: int | None = None, plugins: Mapping[str, Plugin] | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise PipelineError(f"jobs must be at least 1, not {jobs}.")
        self.jobs = jobs or available_cores()
        self.cluster = clusters[-1] if clusters and plugins else None
        if self.cluster and plugins:
            self.cluster.require(plugins)
        self._local = threading.local()
        self._pool = ThreadPoolExecutor(
            self.jobs, "phraseloom", initializer=setattr, initargs=(self._local, "is_worker", True)
        )

    @property
    def width(self) -> int:
        """How many shards `spread` runs at a time."""
        return self.cluster.threads if self.cluster else self.jobs

    def map(
        self, work: Callable[[Shard], Result], shards: Iterable[Shard], label: str | None = None
    ) -> Iterator[Result]:
        """The result of each shard, in order. Only a few are computed ahead of the reader."""
        total = len(shards) if isinstance(shards, Sized) else None
        alone = self.jobs == 1 or total == 1 or hasattr(self._local, "is_worker")
        if alone:
            return _with_progress(map(work, shards), label, total)
        results = in_order(lambda shard: self._pool.submit(work, shard), shards, self.jobs)
        return _with_progress(results, label, total)

    def run(self, work: Callable[[Shard], object], shards: Iterable[Shard], label: str | None = None) -> None:
        """Do work that fills each shard's own part of some arrays."""
        deque(self.map(work, shards, label), maxlen=0)

    def spread(
        self, work: Callable[[Shard], Result], shards: Sequence[Shard], label: str | None = None
    ) -> Iterator[Result]:
        """`map` for work that may run on another machine: it changes nothing, and only returns its result.

        What `work` refers to is sent once, and a shard each time. So let shards be ranges.
        """
        if self.cluster is None or len(shards) == 1:
            return self.map(work, shards, label)
        return _with_progress(self.cluster.map(work, shards), label, len(shards))

    def __reduce__(self) -> tuple[type[Workers], tuple[int]]:
        return Workers, (1,)


def in_order(
    submit: Callable[[Shard], Future[Result]], shards: Iterable[Shard], width: int
) -> Iterator[Result]:
    """The results of an executor that runs `width` shards at a time, with only a few ahead of the reader."""
    pending: deque[Future[Result]] = deque()
    try:
        for shard in shards:
            pending.append(submit(shard))
            if len(pending) > 3 * width:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _with_progress(results: Iterable[Result], label: str | None, total: int | None) -> Iterator[Result]:
    with task(label, total) as advance:
        for result in results:
            advance()
            yield result
