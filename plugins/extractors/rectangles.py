"""Cutting a grid into rectangles: seed one at the highest cell, expand it, retire its words, and repeat."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.api import BOX, Array, Float, Int, Ragged, Record, Records, kernel
from phraseloom.plugins.extractors.blocks import set_spans
from phraseloom.plugins.extractors.meetings import Grid, Grids, cell, grid_of

_ROW = np.dtype([("bound", np.float32), ("column", np.int32)])
"""A row's highest cell. It is found again only when it would be the seed but its column is retired."""
_RETIRED = -1.0


class Cuts(NamedTuple):
    """Ways to cut grids, in order of grid. Thresholds that cut a grid alike share one."""

    rectangles: Ragged  # BOX: those of each cut, in the order in which they were seeded
    pairs: Array  # int64[cuts]: the grid of each
    passes: Array  # int64[cuts]: how many thresholds gave it


class _Room(NamedTuple):
    rows: Records  # _ROW
    free: Array  # bool for each column
    max_side: int


def cut(grids: Grids, thresholds: Sequence[float], max_side: int) -> Cuts:
    """Cut each grid once for each of some ascending thresholds.

    A rectangle is the largest whose cells all reach that share of its seed. Ties go to the highest sum, and
    then to the top left. Only cells above 0 are seeds.
    """
    heights, most = grids.heights, len(grids.widths) * len(thresholds)
    boxes = np.empty(np.minimum(heights, grids.widths).sum() * len(thresholds), BOX)
    cuts = Cuts(Ragged(boxes, np.zeros(most + 1, np.int64)), *np.zeros((2, most), np.int64))
    rows, free = np.empty(heights.max(initial=0), _ROW), np.empty(grids.widths.max(initial=0), np.bool_)
    count = _cut_all(grids, np.array(thresholds, np.float64), _Room(rows, free, max_side), cuts)
    return Cuts(cuts.rectangles.take(range(count)), cuts.pairs[:count], cuts.passes[:count])


@kernel
def _cut_all(grids: Grids, thresholds: Array, room: _Room, cuts: Cuts) -> int:
    """A cut stays the best for higher thresholds, for as long as its weakest cell reaches them."""
    boxes, offsets = cuts.rectangles
    count = 0
    for pair in range(len(grids.widths)):
        grid, weakest = grid_of(grids, pair), -1.0
        for threshold in thresholds:
            if threshold > weakest:
                size, weakest = _cut(grid, threshold, room, boxes[offsets[count] :])
                cuts.pairs[count], offsets[count + 1] = pair, offsets[count] + size
                for box in boxes[offsets[count] : offsets[count + 1]]:
                    box.sentence = count
                count += 1
            cuts.passes[count - 1] += 1
    return count


@kernel
def _cut(grid: Grid, threshold: float, room: _Room, boxes: Records) -> tuple[int, float]:
    """Returns the number of rectangles, and the lowest share of its seed that any of their cells has."""
    rows, count, weakest = room.rows[: grid.height], 0, 1.0
    for j in range(grid.width):
        room.free[j] = True
    for i in range(grid.height):
        _find_highest(grid, i, room)
    while True:
        i, seed = 0, np.float32(0)
        for other in range(len(rows)):
            if rows[other].bound > seed:
                i, seed = other, rows[other].bound
        if seed == 0:
            return count, weakest
        if not room.free[rows[i].column]:
            _find_highest(grid, i, room)
            continue
        box = boxes[count]
        _expand(grid, i, np.int64(rows[i].column), threshold, room, box)
        for i in range(box.source_start, box.source_end):
            for j in range(box.target_start, box.target_end):
                rows[i].bound, room.free[j] = _RETIRED, False
                weakest = min(weakest, cell(grid, i, j) / np.float64(seed))
        count += 1


@kernel(inline=True)
def _find_highest(grid: Grid, i: Int, room: _Room) -> None:
    highest, column = np.float32(0), 0
    for j in range(grid.width):
        value = cell(grid, i, j) * room.free[np.uint64(j)]
        if value > highest:
            highest, column = value, j
    room.rows[i].bound, room.rows[i].column = highest, column


@kernel
def _expand(grid: Grid, i: Int, j: Int, threshold: float, room: _Room, box: Record) -> None:
    """For each run of rows through the seed, only the widest rectangles can be the best."""
    seed, side = np.float64(cell(grid, i, j)), room.max_side
    up, down = i, i + 1
    while up > max(0, i + 1 - side) and _fits(grid, up - 1, up, j, seed, threshold, room):
        up -= 1
    while down < min(grid.height, i + side) and _fits(grid, down, down + 1, j, seed, threshold, room):
        down += 1
    best_area, best_sum = 0, 0.0
    for top in range(up, i + 1):
        for bottom in range(i + 1, min(down, top + side) + 1):
            left, right = j, j + 1
            while left > max(0, j + 1 - side) and _fits(grid, top, bottom, left - 1, seed, threshold, room):
                left -= 1
            while right < min(grid.width, j + side) and _fits(
                grid, top, bottom, right, seed, threshold, room
            ):
                right += 1
            width = min(right - left, side)
            for start in range(left, right - width + 1):
                area, total = (bottom - top) * width, 0.0
                for row in range(top, bottom):
                    for column in range(start, start + width):
                        total += cell(grid, row, column)
                if area == best_area and total == best_sum:
                    is_better = top == box.source_start and start < box.target_start
                else:
                    is_better = area > best_area or (area == best_area and total > best_sum)
                if is_better:
                    best_area, best_sum = area, total
                    set_spans(box, top, bottom, start, start + width)


@kernel
def _fits(grid: Grid, top: Int, bottom: Int, j: Int, seed: Float, threshold: float, room: _Room) -> bool:
    """Whether part of a column may join a rectangle."""
    for i in range(top, bottom):
        if cell(grid, i, j) / seed < threshold or room.rows[i].bound == _RETIRED:
            return False
    return bool(room.free[j])
