"""The forward-backward algorithm for one direction of one sentence pair.

The words of one sentence are the states, and each word of the other is a step. A step either jumps to a state
and is linked to it, or stays where it is and is linked to nothing. One more state, after the words, is the
boundary: a path starts there, as if before the first word, and one more step jumps back to it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Int, kernel
from phraseloom.plugins.aligners.band import (
    AFAR,
    arrive_from_afar,
    band,
    count_far_jumps,
    gather_far_paths,
    is_long,
    leave_for_afar,
    open_band,
)
from phraseloom.plugins.aligners.jumps import BOUNDARY, CENTRE, DISTANCES, FIRST_NEAR, NEAR
from phraseloom.plugins.aligners.lanes import LANES, Lanes, load, plus, spread, store, times, total


class Chain(NamedTuple):
    """Square float32 matrices to work in. Rows are padded with zeros to a whole number of lanes."""

    emissions: Array  # [step, state]
    posteriors: Array  # [step, state]
    moves: Array  # [from, to]
    arrivals: Array  # [to, from]
    before: Array  # [step, state]: where the path is, given the earlier steps
    after: Array  # [step, state]: the weight of linking the step to the state, and of all later steps
    gains: (
        Array  # [step, jump]: by what fraction each near jump gains more than a far one, whose gain is last
    )
    vectors: Array  # the rows named below
    far: Array  # the rows named in `band`
    notes: Array  # for whatever works out the emissions
    places: Array  # uint32: a list of positions


NULLS = 0  # [step]: the emission without a link
_SCALES = 1  # [step]: what made `before` sum to 1
_INSIDE = 2  # [state]: ones, up to the padding
_REST = 3  # [state]: the weight of the steps still to come
_LEAVING = 4  # [near jump][from]: diagonals of the moves between words
_LANDING = _LEAVING + NEAR  # [near jump][to]: the same
_EXTRA = _LANDING + NEAR  # [near jump][from]: the part of the counts that gains account for
_VECTORS = _EXTRA + NEAR


def make_chains(longest: int) -> tuple[Chain, Chain]:
    """A chain for each direction of pairs with up to `longest` words a side. Rows start on cache lines."""
    side = (longest + 1) // LANES * LANES + LANES
    size = 2 * (len(Chain._fields) - 1) * side * side
    room = np.zeros(size + LANES, np.float32)
    start = -room.ctypes.data // room.itemsize % LANES
    forward, reverse = room[start : start + size].reshape(2, -1, side, side)
    places = np.empty(side, np.uint32)
    return Chain._make((*forward, places)), Chain._make((*reverse, places))


@kernel(inline=True)
def _column(jump: Int) -> Int:
    """Where a jump table has the lanes that start with this jump."""
    return min(max(CENTRE + jump, 0), DISTANCES - LANES)


@kernel
def open_chain(chain: Chain, jumps: Array, steps: Array, states: Array) -> None:
    """Set up for two sentences of `WORD`s. That leaves the caller the words' emissions and `NULLS`."""
    emissions, _, moves, arrivals, before, after, gains, vectors, far, _, _ = chain
    end, edge, zero = len(steps), len(states), spread(0.0)
    for step in range(end + 1):
        store(emissions, step, edge // LANES * LANES, zero)
        row = steps[step].jumps if step < end else BOUNDARY
        gains[step, NEAR] = usual = jumps[row, DISTANCES + NEAR]
        for near in range(NEAR):
            gains[step, near] = jumps[row, DISTANCES + near] / usual - np.float32(1)
    for lane in range(0, edge + 1, LANES):
        store(emissions, end, lane, zero)
        store(before, 0, lane, zero)
        store(after, end + 1, lane, zero)
        for vector in range(_INSIDE, _VECTORS):
            store(vectors, vector, lane, zero)
    for state in range(edge + 1):
        store(arrivals, state, edge // LANES * LANES, zero)
        vectors[_INSIDE, state] = 1
    before[0, edge] = emissions[end, edge] = 1
    vectors[NULLS, end] = 0

    for state in range(edge + 1):
        row, place = (states[state].jumps, state) if state < edge else (BOUNDARY, -1)
        mass = zero
        for lane in range(0, edge + 1, LANES):
            mass = plus(mass, times(load(jumps, row, _column(lane - place)), load(vectors, _INSIDE, lane)))
        share = spread(np.float32(1) / total(mass))
        for lane in range(0, edge + 1, LANES):
            weights = times(load(jumps, row, _column(lane - place)), load(vectors, _INSIDE, lane))
            store(moves, state, lane, times(weights, share))
    for state in range(np.uint64(edge + 1)):
        for other in range(np.uint64(edge + 1)):
            arrivals[state, other] = moves[other, state]
    open_band(far, moves, edge)
    for near in range(NEAR):
        jump = FIRST_NEAR + near
        for state in range(max(0, -jump), min(edge, edge - jump)):
            vectors[_LEAVING + near, state] = vectors[_LANDING + near, state + jump] = moves[
                state, state + jump
            ]


@kernel(inline=True)
def _product(vector: Array, rows: tuple[Int, Int], matrix: Array, lane: Int) -> Lanes:
    """Some lanes of `vector @ matrix` over some rows. Two sums run at once, so it may read a zero more."""
    even = odd = spread(0.0)
    for half in range(rows[0] >> 1, (rows[1] + 1) >> 1):
        first, second = np.uint64(2 * half), np.uint64(2 * half + 1)
        even = plus(even, times(spread(vector[first]), load(matrix, first, lane)))
        odd = plus(odd, times(spread(vector[second]), load(matrix, second, lane)))
    return plus(even, odd)


@kernel
def forward_backward(chain: Chain, steps: Int, states: Int) -> float:
    """Fill in the posterior of each link, and return the log likelihood."""
    emissions, posteriors, moves, arrivals, before, after, gains, vectors, far, _, _ = chain
    likelihood, product = 0.0, 1.0
    step: Int
    for step in range(np.uint64(steps + 1)):
        null, gain, mass = spread(vectors[NULLS, step]), spread(gains[step, NEAR]), spread(0.0)
        if is_long(states):
            arrive_from_afar(far, moves, before, step, states)
        for lane in range(0, states + 1, LANES):
            linked = plus(load(far, AFAR, lane), _product(before[step], band(lane, states), moves, lane))
            for near in range(NEAR):
                extra = times(load(vectors, _LANDING + near, lane), spread(gains[step, near]))
                linked = plus(linked, times(load(before, step, lane - FIRST_NEAR - near), extra))
            linked = times(linked, times(load(emissions, step, lane), gain))
            either = plus(linked, times(null, load(before, step, lane)))
            store(posteriors, step, lane, linked)
            store(before, step + 1, lane, either)
            mass = plus(mass, either)
        vectors[_SCALES, step] = scale = np.float32(1) / total(mass)
        for lane in range(0, states + 1, LANES):
            store(before, step + 1, lane, times(load(before, step + 1, lane), spread(scale)))
        product *= scale
        if not 1e-200 < product < 1e200:
            likelihood, product = likelihood - math.log(product), 1.0

    for lane in range(0, states + 1, LANES):
        store(vectors, _REST, lane, load(vectors, _INSIDE, lane))
    for back in range(steps + 1):
        step = np.uint64(steps - back)
        null, gain = spread(vectors[NULLS, step]), spread(gains[step, NEAR])
        for lane in range(0, states + 1, LANES):
            rest = times(load(vectors, _REST, lane), spread(vectors[_SCALES, step]))
            store(posteriors, step, lane, times(load(posteriors, step, lane), rest))
            store(after, step, lane, times(times(load(emissions, step, lane), gain), rest))
            store(vectors, _REST, lane, times(null, rest))
        if is_long(states):
            leave_for_afar(far, moves, after, step, states)
        for lane in range(0, states + 1, LANES):
            rest = plus(load(vectors, _REST, lane), load(far, AFAR, lane))
            rest = plus(rest, _product(after[step], band(lane, states), arrivals, lane))
            for near in range(NEAR):
                extra = times(load(vectors, _LEAVING + near, lane), spread(gains[step, near]))
                rest = plus(rest, times(load(after, step, lane + FIRST_NEAR + near), extra))
            store(vectors, _REST, lane, rest)
    return likelihood - math.log(product)


@kernel
def count_jumps(chain: Chain, steps: Array, states: Array, counts: Array) -> None:
    """After `forward_backward`, add the expected number of each jump to counts laid out as a jump table."""
    _, posteriors, moves, _, before, after, gains, vectors, far, _, _ = chain
    end, edge = len(steps), len(states)
    for step in range(end + 1):
        row, linked = steps[step].jumps if step < end else BOUNDARY, spread(0.0)
        for lane in range(0, edge + 1, LANES):
            linked = plus(linked, load(posteriors, step, lane))
        others = total(linked)
        for near in range(NEAR):
            mass, gain = spread(0.0), gains[step, near]
            for lane in range(0, edge + 1, LANES):
                paths = times(load(before, step, lane), load(after, step, lane + FIRST_NEAR + near))
                paths = times(paths, load(vectors, _LEAVING + near, lane))
                mass, extra = plus(mass, paths), times(paths, spread(gain))
                store(vectors, _EXTRA + near, lane, plus(load(vectors, _EXTRA + near, lane), extra))
            count = total(mass) * (gain + np.float32(1))
            counts[row, DISTANCES + near] += count
            others -= count
        counts[row, DISTANCES + NEAR] += others
    if is_long(edge):
        gather_far_paths(far, before, after, end, edge)
        for state in range(edge):
            count_far_jumps(far, state, counts[states[state].jumps])
    for state in range(edge + 1):
        row, place = (states[state].jumps, state) if state < edge else (BOUNDARY, -1)
        for near in range(NEAR):
            counts[row, CENTRE + FIRST_NEAR + near] += vectors[_EXTRA + near, state]
        low, high = band(state // LANES * LANES, edge) if state < edge else (0, edge + 1)
        for lane in range(low, high, LANES):
            paths = times(_product(before[:, state], (0, end + 1), after, lane), load(moves, state, lane))
            column = _column(lane - place)
            store(counts, row, column, plus(load(counts, row, column), paths))
