"""Bringing equal keys together, a small part at a time, however many there are."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged, number_keys, offsets_of, runs
from phraseloom.errors import PipelineError
from phraseloom.kernel import kernel
from phraseloom.spools import gather
from phraseloom.workers import Workers, shards

T = TypeVar("T")

_PART = 1 << 16
"""About how many items a part has, for it to stay in the processor's cache. Very many items need more."""
_PARTS_PER_RUN = 2


class _Arranged(NamedTuple):
    """Runs of items, each in order of part."""

    columns: Sequence[Array]
    places: Array  # int32: where in its run each item went
    sizes: Array  # int64[runs, parts]


@attrs.frozen(eq=False)
class Groups:
    """Items split into parts by key, such that each part's keys are lower than the next part's.

    Each run of items is put in order of part by itself, and a part is its piece of every run. So both ways
    read and write in long stretches, and the items may be on disk.
    """

    _arranged: _Arranged
    _runs: list[range]
    _workers: Workers

    @classmethod
    def of(
        cls,
        read: Callable[[slice], Sequence[Array]],
        size: int,
        bound: int,
        workers: Workers,
        *,
        distinct: bool = False,
    ) -> Groups:
        """Group `size` items. `read` gives the columns of some, of which the first has keys below `bound`.

        With `distinct`, one item of a run stands for all that have its key.
        """
        part = max(_PART, 16 * math.isqrt(size))
        shift = min(max(bound - 1, 0).bit_length() - (size // part).bit_length(), 63)
        shift, parts = max(shift, 0), (max(bound - 1, 0) >> max(shift, 0)) + 1

        def arrange(run: range) -> _Arranged:
            columns = read(slice(run.start, run.stop))
            keys = _checked(columns, len(run), bound)
            numbers, firsts = number_keys(keys) if distinct else (slice(None), slice(None))
            keys = keys[firsts]
            order = Ragged(np.empty(len(keys), np.int32), np.zeros(parts + 2, np.int64))
            _partition(keys, np.uint64(shift), order)
            places = np.empty(len(keys), np.int32)
            places[order.values] = np.arange(len(keys), dtype=np.int32)
            chosen = order.values if isinstance(firsts, slice) else firsts.take(order.values)
            return _Arranged(
                [c.take(chosen, axis=0) for c in columns], places[numbers], order.lengths[None, :-1]
            )

        every_run = shards(size, _PARTS_PER_RUN * part)
        return cls(gather(workers.map(arrange, every_run, "Sorting")), every_run, workers)

    def map(self, work: Callable[..., T], label: str | None = None) -> Iterator[T]:
        """`work(*columns)` for each part, in order. Items keep their order, and only a lone part is empty."""
        sizes = self._arranged.sizes
        starts = offsets_of(sizes.ravel())[:-1].reshape(sizes.shape)

        def work_on(part: int) -> T:
            places = runs(starts[:, part], starts[:, part] + sizes[:, part]).values
            return work(*(column.take(places, axis=0) for column in self._arranged.columns))

        return self._workers.map(work_on, np.flatnonzero(sizes.any(axis=0)).tolist() or [0], label)

    def restore(self, values: Array) -> Array:
        """Values for the items of all the parts, end to end, as values for the items in their own order."""
        sizes = self._arranged.sizes
        starts = offsets_of(sizes.T.ravel())[:-1].reshape(sizes.T.shape).T

        def restore(number: int) -> Array:
            run, places = self._runs[number], runs(starts[number], starts[number] + sizes[number]).values
            return values.take(places.take(self._arranged.places[run.start : run.stop]), axis=0)

        return gather(self._workers.map(restore, range(len(self._runs))))


def _checked(columns: Sequence[Array], size: int, bound: int) -> Array:
    """The keys of a run, as uint64. The kernel trusts them."""
    if any(len(column) != size for column in columns) or columns[0].dtype.kind not in "iu":
        raise PipelineError("Groups needs whole numbers for keys, and an entry in each column for each item.")
    if size and not 0 <= int(columns[0].min()) <= int(columns[0].max()) < bound:
        raise PipelineError(f"Groups was given a key outside 0 to {bound - 1}.")
    return np.ascontiguousarray(columns[0], np.uint64)


@kernel
def _partition(keys: Array, shift: np.uint64, parts: Ragged) -> None:
    """A counting sort. Each part's cursor starts where the part does, and stops as the offset of its end."""
    sizes, cursors = parts.offsets[2:], parts.offsets[1:]
    for key in keys:
        sizes[np.uint64(key) >> shift] += 1
    for part in range(1, len(sizes)):
        sizes[part] += sizes[part - 1]
    for place in range(len(keys)):
        top = np.uint64(keys[place]) >> shift
        parts.values[cursors[top]] = place
        cursors[top] += 1


def rank_keys(keys: Array) -> tuple[Array, Array]:
    """`number_keys`, but with the numbers in ascending order of key."""
    numbers, firsts = number_keys(keys)
    order = np.argsort(keys.take(firsts))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks.take(numbers), firsts.take(order)


def join_keys(high: Array, low: Array) -> Array:
    """One uint64 key for each pair of int32 numbers, which sorts as the pairs do."""
    keys = high.astype(np.uint64)
    keys <<= 32
    keys |= low.view(np.uint32)
    return keys


def split_keys(keys: Array) -> tuple[Array, Array]:
    """Undo `join_keys`."""
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)
