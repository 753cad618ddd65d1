"""Where Models 4 and 5 put the words of a cept.

The first word is placed relative to the centre of the cept before, and each later one relative to the word
before. Model 4 counts that offset in words, given the class of the cept before. Model 5 counts it in
positions that are still vacant, given how many of those it may use. Both condition on the word's own class.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Float, Int, Ragged, check_array, check_below, check_between, kernel, require
from phraseloom.plugins.aligners.classic.cepts import Cepts, change, open_cepts
from phraseloom.plugins.aligners.classic.grids import Grid, Grids, grid_of

CLASSES = 50
"""The induced classes of a language. The next number is the class of unseen words."""
_START = CLASSES + 1
"""The class before the first cept."""
REACH = 24
"""Longer offsets share the outermost columns."""
SHAPE = (2, _START + 1, CLASSES + 1, 2 * REACH + 1)
"""Of a table: [whether the word is a later one, context, the word's class, offset + `REACH`]."""

_CLASS_FREE, _PRIOR, _BEYOND = 0.2, 10.0, 10
_LEAST_COUNTED = 0.005


class Placement(NamedTuple):
    """A table, and how to find a word's place in it."""

    logs: Array  # float32, flattened from `SHAPE`. Empty in Model 3.
    given_classes: Array  # int32[words + 1]
    generated_classes: Array
    by_vacancies: bool = False

    def check(self) -> None:
        """Check a saved table."""
        check_array(self.logs, np.float32, math.prod(SHAPE))
        check_between(self.logs, -100, 1)
        for classes in self.given_classes, self.generated_classes:
            check_below(classes, CLASSES + 1)
            require(len(classes), "it has no word classes")


NO_PLACEMENT = Placement(np.empty(0, np.float32), np.empty(0, np.int32), np.empty(0, np.int32))


def estimate_offsets(counts: Array) -> Array:
    """Log probabilities from counts. A rare context backs off to all classes, and then to all contexts."""

    def smooth(found: Array, usual: Array | float) -> Array:
        shares: Array = (found + _PRIOR * usual) / (found.sum(-1, keepdims=True) + _PRIOR)
        return shares

    counts = counts.reshape(SHAPE)
    free = smooth(counts.sum((1, 2), keepdims=True), 1 / SHAPE[-1])
    table = (1 - _CLASS_FREE) * smooth(
        counts, smooth(counts.sum(2, keepdims=True), free)
    ) + _CLASS_FREE * free
    table[..., [0, -1]] /= _BEYOND
    return np.log(table, dtype=np.float32).ravel()


@kernel(inline=True)
def _class_of(classes: Array, word: Int) -> Int:
    return np.int64(classes[np.uint64(min(word, len(classes) - 1))])


@kernel
def _vacancies(links: Array, i: Int, start: Int, stop: Int) -> Int:
    """The positions in a range that no cept before `i` has taken. It is negative for a range in reverse."""
    count = 0
    for j in range(np.uint64(min(start, stop)), np.uint64(max(start, stop))):
        count += links[j] >= i
    return count if start < stop else -count


@kernel(inline=True)
def event(placement: Placement, grid: Grid, cepts: Cepts, i: Int, k: Int) -> Int:
    """The place in the table of word `k` of cept `i`."""
    sizes, members = cepts
    j, origin, context = np.int64(members[i, k]), -1, 0
    if k:
        origin = members[i, k - 1]
    else:
        last, context = i - 1, _START
        while last >= 0 and not sizes[last]:
            last -= 1
        if last >= 0:
            context, origin = _class_of(placement.given_classes, grid.given[last]), members[last, 0]
            if sizes[last] > 1:
                for other in range(1, sizes[last]):
                    origin += members[last, other]
                origin = (origin + sizes[last] - 1) // sizes[last]
    offset = j - origin
    if placement.by_vacancies:
        offset = _vacancies(grid.links, i, origin + 1, j + 1)
        usable = _vacancies(grid.links, i, origin + 1 if k else 0, len(grid.links)) - (sizes[i] - 1 - k)
        context = min(usable, _START)
    row = ((k > 0) * SHAPE[1] + context) * SHAPE[2] + _class_of(
        placement.generated_classes, grid.generated[j]
    )
    return np.uint64(row * SHAPE[3] + min(max(offset, -REACH), REACH) + REACH)


@kernel(inline=True)
def place_cept(placement: Placement, grid: Grid, cepts: Cepts, i: Int) -> Float:
    """The log probability of the positions of a cept."""
    total: Float = 0.0
    for k in range(cepts.sizes[i]):
        total += placement.logs[event(placement, grid, cepts, i, k)]
    return total


@kernel
def place_all(placement: Placement, grid: Grid, cepts: Cepts, logs: Array) -> Float:
    """Fill in `place_cept` for each cept, and return the sum."""
    total: Float = 0.0
    for i in range(len(grid.given) if len(placement.logs) else 0):
        logs[i] = place_cept(placement, grid, cepts, i)
        total += logs[i]
    return total


def count_offsets(placement: Placement, grids: Grids, neighbours: Ragged) -> Array:
    """The expected number of each event, given the posteriors of the neighbours of the grids' links."""
    counts = np.zeros(np.prod(SHAPE), np.float32)
    _count(placement, grids, neighbours, Cepts.room_for(grids), counts)
    return counts


@kernel
def _count(placement: Placement, grids: Grids, neighbours: Ragged, cepts: Cepts, counts: Array) -> None:
    """An unlikely neighbour leaves its weight to the alignment at the centre."""
    for pair in range(len(grids.scores)):
        grid, rest = grid_of(grids, pair), 1.0
        open_cepts(cepts, grid)
        for near in neighbours.values[neighbours.offsets[pair] : neighbours.offsets[pair + 1]]:
            if near.weight > _LEAST_COUNTED:
                old = change(cepts, grid.links, near.word, near.link, near.partner)
                _count_events(placement, grid, cepts, near.weight, counts)
                change(cepts, grid.links, near.word, old, near.partner)
                rest -= near.weight
        _count_events(placement, grid, cepts, max(rest, 0.0), counts)


@kernel
def _count_events(placement: Placement, grid: Grid, cepts: Cepts, weight: float, counts: Array) -> None:
    for i in range(len(grid.given)):
        for k in range(cepts.sizes[i]):
            counts[event(placement, grid, cepts, i, k)] += weight
