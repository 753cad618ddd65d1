"""The forward-backward algorithm for one direction of one sentence pair.

The words of one sentence are the states, and each word of the other is a step. A step either jumps to a state
and is linked to it, or stays where it is and is linked to nothing. One more state, after the words, is the
boundary: a path starts there, as if before the first word, and a last step jumps back to it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Float, Int, kernel
from phraseloom.plugins.aligners.lanes import LANES, load, plus, spread, store, times, total

REACH = 24
"""Jumps longer than this all have the same weight."""
CENTRE = REACH + LANES
"""The column of a jump table for staying in place. `LANES` columns at each end stand for long jumps."""
JUMPS = 2 * CENTRE + 1
BOUNDARY = 0
"""The row of a jump table for the jump to the first link."""


class Chain(NamedTuple):
    """Square float32 matrices to work in. Rows are padded with zeros to a whole number of lanes."""

    emissions: Array  # [step, state]
    posteriors: Array  # [step, state]
    moves: Array  # [from, to]
    arrivals: Array  # [to, from]
    before: Array  # [step, state]: where the path is, given the earlier steps
    after: Array  # [step, state]: the weight of linking the step to the state, and of all later steps
    vectors: Array  # the rows below
    notes: Array  # [any, state]: for whatever works out the emissions


NULLS, SCALES, REST, INSIDE = range(4)


def chain_space(longest: int) -> Array:
    """Room for the two chains of pairs with up to `longest` words a side."""
    size = (longest + 1) // LANES * LANES + LANES
    return np.zeros((2, len(Chain._fields), size, size), np.float32)


@kernel
def open_chain(space: Array, steps: Int, states: Int) -> Chain:
    """A chain whose caller has only to fill in the emissions and the `NULLS` of the words."""
    chain = Chain(space[0], space[1], space[2], space[3], space[4], space[5], space[6], space[7])
    last, zero = states // LANES * LANES, spread(0.0)
    for step in range(steps):
        store(chain.emissions, step, last, zero)
    for state in range(states + 1):
        store(chain.arrivals, state, last, zero)
    for lane in range(0, states + 1, LANES):
        store(chain.emissions, steps, lane, zero)
        store(chain.before, 0, lane, zero)
        store(chain.after, steps + 1, lane, zero)
        store(chain.vectors, INSIDE, lane, zero)
    for state in range(states + 1):
        chain.vectors[INSIDE, state] = 1
    chain.before[0, states] = chain.emissions[steps, states] = 1
    chain.vectors[NULLS, steps] = 0
    return chain


@kernel(inline=True)
def _column(jump: Int) -> Int:
    """Where a jump table has the lanes that start with this jump."""
    return min(max(CENTRE + jump, 0), JUMPS - LANES)


@kernel
def set_moves(chain: Chain, jumps: Array, words: Array) -> None:
    """Give each state the probabilities of its jumps, from the row of `jumps` that its word names."""
    states = len(words)
    for state in range(states + 1):
        row, place = (words[state].jumps, state) if state < states else (BOUNDARY, -1)
        mass = spread(0.0)
        for lane in range(0, states + 1, LANES):
            weights = times(load(jumps, row, _column(lane - place)), load(chain.vectors, INSIDE, lane))
            store(chain.moves, state, lane, weights)
            mass = plus(mass, weights)
        share = spread(1 / total(mass))
        for lane in range(0, states + 1, LANES):
            store(chain.moves, state, lane, times(load(chain.moves, state, lane), share))
    for state in range(np.uint64(states + 1)):
        for other in range(np.uint64(states + 1)):
            chain.arrivals[state, other] = chain.moves[other, state]


@kernel(inline=True)
def _product(vectors: Array, row: Int, matrix: Array, size: Int, lane: Int) -> Float:
    """Some lanes of `vectors[row, :size] @ matrix`. Two sums run side by side, so it may read one zero more."""
    even = odd = spread(0.0)
    for half in range((size + 1) >> 1):
        first, second = np.uint64(2 * half), np.uint64(2 * half + 1)
        even = plus(even, times(spread(vectors[row, first]), load(matrix, first, lane)))
        odd = plus(odd, times(spread(vectors[row, second]), load(matrix, second, lane)))
    return plus(even, odd)


@kernel
def forward_backward(chain: Chain, steps: Int, states: Int) -> float:
    """Fill in the posterior of each link, and return the log likelihood."""
    emissions, posteriors, moves, arrivals, before, after, vectors, _ = chain
    likelihood, product = 0.0, 1.0
    for step in range(steps + 1):
        null, mass = spread(vectors[NULLS, step]), spread(0.0)
        for lane in range(0, states + 1, LANES):
            linked = times(_product(before, step, moves, states + 1, lane), load(emissions, step, lane))
            either = plus(linked, times(null, load(before, step, lane)))
            store(posteriors, step, lane, linked)
            store(before, step + 1, lane, either)
            mass = plus(mass, either)
        vectors[SCALES, step] = scale = np.float32(1) / total(mass)
        for lane in range(0, states + 1, LANES):
            store(before, step + 1, lane, times(load(before, step + 1, lane), spread(scale)))
        product *= scale
        if step % 8 == 7 or step == steps:
            likelihood, product = likelihood - math.log(product), 1.0

    for lane in range(0, states + 1, LANES):
        store(vectors, REST, lane, load(vectors, INSIDE, lane))
    for step in range(steps, -1, -1):
        null = spread(vectors[NULLS, step])
        for lane in range(0, states + 1, LANES):
            rest = times(load(vectors, REST, lane), spread(vectors[SCALES, step]))
            store(posteriors, step, lane, times(load(posteriors, step, lane), rest))
            store(after, step, lane, times(load(emissions, step, lane), rest))
            store(vectors, REST, lane, times(null, rest))
        for lane in range(0, states + 1, LANES):
            jumping = _product(after, step, arrivals, states + 1, lane)
            store(vectors, REST, lane, plus(load(vectors, REST, lane), jumping))
    return likelihood


@kernel
def count_jumps(chain: Chain, steps: Int, words: Array, counts: Array) -> None:
    """After `forward_backward`, add the expected number of each jump to a jump table."""
    states = len(words)
    for state in range(states + 1):
        row, place = (words[state].jumps, state) if state < states else (BOUNDARY, -1)
        for lane in range(0, states + 1, LANES):
            paths = spread(0.0)
            for step in range(np.uint64(steps + 1)):
                paths = plus(paths, times(spread(chain.before[step, state]), load(chain.after, step, lane)))
            column, expected = _column(lane - place), times(paths, load(chain.moves, state, lane))
            store(counts, row, column, plus(load(counts, row, column), expected))
