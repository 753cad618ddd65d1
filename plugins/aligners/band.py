"""The long jumps of a chain, summed so that its time is quadratic in the length, and not cubic.

A jump table gives all long jumps from a word in one direction the same weight. So a chain multiplies out only
the moves within a band around some lanes, and running sums stand for those on either side of it.

The boundary is the exception. It comes after the words, but jumps as if from before them, so its moves are
always multiplied out.
"""

from __future__ import annotations

import math

import numpy as np

from phraseloom.api import Array, Int, kernel
from phraseloom.plugins.aligners.jumps import CENTRE, DISTANCES
from phraseloom.plugins.aligners.lanes import LANES, load, plus, spread, store, times, total

_REACH = math.ceil((CENTRE - LANES) / LANES) * LANES
"""How far the band of some lanes runs on each side of them."""

# The rows of a chain's `far`.
AFAR = 0  # [state]: what the states beyond its band add to one step's product
_BACK, _ON = 1, 2  # [from]: a word's move to any state before its band, and to any after it
_EARLIER, _LATER = 3, 4  # [first of some lanes]: one step's sums over the states on each side of their band
_GONE_BACK, _GONE_ON = 5, 6  # [from]: the paths from a word to each side, over all steps, but for that move
_ONES = 7


@kernel(inline=True)
def band(lane: Int, states: Int) -> tuple[Int, Int]:
    """The first of the states that are near some lanes, and the one after the last."""
    return max(lane - _REACH, 0), min(lane + LANES + _REACH, states + 1)


@kernel(inline=True)
def is_long(states: Int) -> bool:
    """Whether any state lies beyond the band of another."""
    return bool(states >= LANES + _REACH)


@kernel(inline=True)
def open_band(far: Array, moves: Array, states: Int) -> None:
    """Set up for a chain's moves. A word's moves to the two ends stand for all beyond its band."""
    for lane in range(0, states + 1, LANES):
        for row in range(_ONES + 1 if is_long(states) else AFAR + 1):
            store(far, row, lane, spread(np.float32(row == _ONES)))
    for state in range(states if is_long(states) else 0):
        far[_BACK, state], far[_ON, state] = moves[state, 0], moves[state, states]


@kernel(inline=True)
def _sum_beyond(far: Array, values: Array, step: Int, states: Int, is_forward: bool) -> None:
    """Fill in `_EARLIER` and `_LATER` from a step's values. Going forward, each is weighted by its move."""
    on, back = (_ON, _BACK) if is_forward else (_ONES, _ONES)
    last = states // LANES * LANES
    earlier = later = spread(0.0)
    for lane in range(0, states + 1, LANES):
        far[_EARLIER, lane], far[_LATER, last - lane] = total(earlier), total(later)
        if lane >= _REACH:
            left, right = lane - _REACH, last - lane + _REACH
            earlier = plus(earlier, times(load(values, step, left), load(far, on, left)))
            later = plus(later, times(load(values, step, right), load(far, back, right)))


@kernel
def arrive_from_afar(far: Array, moves: Array, before: Array, step: Int, states: Int) -> None:
    """Fill in `AFAR` for the forward pass."""
    _sum_beyond(far, before, step, states, True)
    for lane in range(0, states + 1, LANES):
        afar = spread(far[_EARLIER, lane] + far[_LATER, lane])
        if band(lane, states)[1] <= states:  # It lacks the boundary.
            afar = plus(afar, times(spread(before[step, states]), load(moves, states, lane)))
        store(far, AFAR, lane, afar)


@kernel
def leave_for_afar(far: Array, moves: Array, after: Array, step: Int, states: Int) -> None:
    """Fill in `AFAR` for the backward pass."""
    _sum_beyond(far, after, step, states, False)
    for lane in range(0, states + 1, LANES):
        back = times(spread(far[_EARLIER, lane]), load(far, _BACK, lane))
        store(far, AFAR, lane, plus(back, times(spread(far[_LATER, lane]), load(far, _ON, lane))))
    from_boundary = spread(0.0)
    for lane in range(0, band(states // LANES * LANES, states)[0], LANES):
        from_boundary = plus(from_boundary, times(load(after, step, lane), load(moves, states, lane)))
    far[AFAR, states] = total(from_boundary)


@kernel
def gather_far_paths(far: Array, before: Array, after: Array, steps: Int, states: Int) -> None:
    """Prepare for `count_far_jumps`."""
    for step in range(steps + 1):
        _sum_beyond(far, after, step, states, False)
        for lane in range(0, states + 1, LANES):
            for gone, sums in (_GONE_BACK, _EARLIER), (_GONE_ON, _LATER):
                paths = times(load(before, step, lane), spread(far[sums, lane]))
                store(far, gone, lane, plus(load(far, gone, lane), paths))


@kernel(inline=True)
def count_far_jumps(far: Array, state: Int, counts: Array) -> None:
    """Add a word's expected jumps beyond its band to its row of counts."""
    counts[0] += far[_GONE_BACK, state] * far[_BACK, state]
    counts[DISTANCES - 1] += far[_GONE_ON, state] * far[_ON, state]
