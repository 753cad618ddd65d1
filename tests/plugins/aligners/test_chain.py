import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom.plugins.aligners.chain import NULLS, count_jumps, forward_backward, make_chains, open_chain
from phraseloom.plugins.aligners.forms import WORD
from phraseloom.plugins.aligners.jumps import BOUNDARY, CENTRE, COLUMNS, DISTANCES, FIRST_NEAR, NEAR
from phraseloom.plugins.aligners.lanes import LANES


def run(chain, jumps, step_rows, state_rows, emissions, nulls):
    steps, states = np.zeros(len(step_rows), WORD), np.zeros(len(state_rows), WORD)
    steps["jumps"], states["jumps"] = step_rows, state_rows
    open_chain(chain, jumps, steps, states)
    chain.emissions[: len(steps), : len(states)] = emissions
    chain.vectors[NULLS, : len(steps)] = nulls
    likelihood = math.exp(forward_backward(chain, len(steps), len(states)))
    counts = np.zeros_like(jumps)
    count_jumps(chain, steps, states, counts)
    return likelihood, chain.posteriors[: len(steps), : len(states)], counts


def short(counts):
    """Counts with the long jumps each way in one column, since any of their columns may get them."""
    return np.add.reduceat(counts, [0, *range(LANES, DISTANCES - LANES + 1), *range(DISTANCES, COLUMNS)], 1)


def brute_force(jumps, step_rows, state_rows, emissions, nulls):
    size, likelihood = len(state_rows), 0
    posteriors, counts = np.zeros(emissions.shape), np.zeros(jumps.shape)
    for path in product([None, *range(size)], repeat=len(step_rows)):
        weight, place, used = 1.0, -1, []
        for step, (state, gain_row) in enumerate(zip([*path, size], [*step_rows, BOUNDARY])):
            if state is None:
                weight *= nulls[step]
                continue
            row = BOUNDARY if place < 0 else state_rows[place]
            columns = (CENTRE + np.arange(size + 1) - place).clip(0, DISTANCES - 1)
            near = state - place - FIRST_NEAR
            gain = DISTANCES + (near if 0 <= near < NEAR and place >= 0 and state < size else NEAR)
            weight *= float(jumps[row, columns[state]] / jumps[row, columns].sum() * jumps[gain_row, gain])
            weight *= emissions[step, state] if state < size else 1
            used += [(row, columns[state]), (gain_row, gain)]
            place = state
        likelihood += weight
        for step, state in enumerate(path):
            if state is not None:
                posteriors[step, state] += weight
        for cell in used:
            counts[cell] += weight
    return likelihood, posteriors / likelihood, counts / likelihood


def test_worked_example():
    """Jumps of -1, 0 and 1 weigh 1, 1 and 4. Each word gives the boundary as much again, which halves it."""
    jumps = np.ones((3, COLUMNS), np.float32)
    jumps[BOUNDARY, CENTRE + 3] = 0
    jumps[1, CENTRE : CENTRE + 3] = 1, 4, 5
    jumps[2, CENTRE - 1 : CENTRE + 2] = 1, 1, 2
    emissions = [[0.6, 0.1], [0.3, 0.3], [0.1, 0.7]]
    likelihood, posteriors, _ = run(make_chains(3)[0], jumps, [1, 1, 1], [1, 2], emissions, 0)
    assert likelihood * 2**3 == pytest.approx(0.04659, abs=1e-5)
    assert posteriors[1, 1] == pytest.approx(0.6825, abs=1e-4)


USED_CHAIN = make_chains(130)[0]


@given(
    st.sampled_from([(1, 1), (1, 47), (2, 15), (2, 16), (2, 33), (3, 6), (5, 2), (7, 1)]), st.integers(0, 999)
)
def test_equals_brute_force_whatever_the_chain_held_before(shape, seed):
    compare(shape, seed)


@pytest.mark.parametrize("shape", [(1, 130), (2, 48), (2, 63), (2, 64), (2, 97), (1, 112)], ids=str)
def test_sums_beyond_the_band_equal_brute_force(shape):
    compare(shape, 0)


def compare(shape, seed):
    random = np.random.default_rng(seed)
    jumps = random.uniform(0.5, 2, (4, COLUMNS)).astype(np.float32)
    jumps[:, :LANES], jumps[:, DISTANCES - LANES : DISTANCES] = 0.7, 1.2
    rows = [random.integers(1, 4, size) for size in shape]
    model = jumps, *rows, random.uniform(0.5, 2, shape), random.uniform(0.2, 1, shape[0])
    likelihood, posteriors, counts = run(USED_CHAIN, *model)
    expected = brute_force(*model)
    assert likelihood == pytest.approx(expected[0], rel=1e-4)
    assert posteriors == pytest.approx(expected[1], abs=1e-5)
    assert short(counts) == pytest.approx(short(expected[2]), abs=2e-5)
