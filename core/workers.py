"""Running shards of work on several cores, with the same result for any number of them."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np

from phraseloom.arrays import Array, offsets_of
from phraseloom.console import task
from phraseloom.errors import PipelineError

Shard = TypeVar("Shard")
Result = TypeVar("Result")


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
    """A pool of threads. Kernels and most of NumPy release the GIL, so they run side by side."""

    def __init__(self, jobs: int | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise PipelineError(f"jobs must be at least 1, not {jobs}.")
        self.jobs = jobs or available_cores()
        self._local = threading.local()
        self._pool = ThreadPoolExecutor(
            self.jobs, "phraseloom", initializer=setattr, initargs=(self._local, "is_worker", True)
        )

    def map(
        self, work: Callable[[Shard], Result], shards: Iterable[Shard], label: str | None = None
    ) -> Iterator[Result]:
        """The result of each shard, in order. Only a few are computed ahead of the reader."""
        total = len(shards) if isinstance(shards, Sized) else None
        alone = self.jobs == 1 or total == 1 or hasattr(self._local, "is_worker")
        with task(label, total) as advance:
            for result in map(work, shards) if alone else self._ahead(work, shards):
                advance()
                yield result

    def run(self, work: Callable[[Shard], object], shards: Iterable[Shard], label: str | None = None) -> None:
        """Do work that fills each shard's own part of some arrays."""
        deque(self.map(work, shards, label), maxlen=0)

    def add_up(
        self,
        work: Callable[[Shard, Array], object],
        shards: Iterable[Shard],
        size: int,
        label: str | None = None,
    ) -> Array:
        """Sum counts: `work(shard, counts)` adds to an int64 array of `size`.

        Integers give the same sum in any order, so scale fractional counts to a fixed point.
        """
        partial: dict[int, Array] = {}

        def add(shard: Shard) -> None:
            if (thread := threading.get_ident()) not in partial:
                partial[thread] = np.zeros(size, np.int64)
            work(shard, partial[thread])

        self.run(add, shards, label)
        total, *others = partial.values() or [np.zeros(size, np.int64)]
        for counts in others:
            total += counts
        return total

    def _ahead(self, work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        try:
            for shard in shards:
                pending.append(self._pool.submit(work, shard))
                if len(pending) > 3 * self.jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
