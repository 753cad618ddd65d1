"""Choosing links, given their gains."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from phraseloom.api import POSITION, Corpus, Links
from phraseloom.plugins.aligners.matching.bracketing import BilingualBracketing
from phraseloom.plugins.aligners.matching.competitive import CompetitiveLinking
from phraseloom.plugins.aligners.matching.flow import FlowNetwork
from phraseloom.plugins.association import log_likelihood_ratio


@st.composite
def grid(draw):
    rows, columns = draw(st.integers(1, 5)), draw(st.integers(1, 5))
    gain = st.just(0) | st.integers(1, 40).map(lambda quarters: quarters / 4)
    return np.array([[draw(gain) for _ in range(columns)] for _ in range(rows)], np.float32)


grids = st.lists(grid(), min_size=1, max_size=3)


def blank_corpus(shapes):
    return Corpus.from_pairs(("a " * rows, "x " * columns) for rows, columns in shapes)


def match(plugin, matrices):
    matrices = [np.array(matrix, np.float32) for matrix in matrices]
    gains = Links.concatenate(
        [
            Links(*np.array(m.nonzero(), POSITION), m[m > 0], np.array([0, np.count_nonzero(m)]))
            for m in matrices
        ]
    )
    return list(gains.keep(plugin.match(blank_corpus(m.shape for m in matrices), gains)))


def permutation(order):
    return 5 * np.eye(len(order))[list(order)]


def matchings(gains, row=0, used=()):
    if row == len(gains):
        yield []
        return
    yield from matchings(gains, row + 1, used)
    for column in set(gains[row].nonzero()[0].tolist()) - set(used):
        yield from ([(row, column), *rest] for rest in matchings(gains, row + 1, (*used, column)))


@cache
def fewest_inversions(order):
    """Of a binary tree over a permutation, or infinity if there is none."""
    if len(order) < 2:
        return 0
    fewest = math.inf
    for cut in range(1, len(order)):
        left, right = order[:cut], order[cut:]
        if (inverted := min(left) > max(right)) or max(left) < min(right):
            fewest = min(fewest, inverted + fewest_inversions(left) + fewest_inversions(right))
    return fewest


def total(gains, links):
    return sum(float(gains[link]) for link in links)


def tree_score(gains, links):
    return total(gains, links) + math.log(0.3 / 0.5) * fewest_inversions(tuple(j for _, j in links))


def test_worked_example_of_greedy_and_optimal_links():
    assert match(CompetitiveLinking(), [[[9, 8], [7, 1]]]) == [[(0, 0), (1, 1)]]
    assert match(FlowNetwork(), [[[9, 8], [7, 1]]]) == [[(0, 1), (1, 0)]]


def test_worked_example_of_an_inverted_node():
    empty = 1e-6
    gains = np.log(np.array([[0.1, 0.6], [0.5, 0.2]]) / empty**2)
    (links,) = match(BilingualBracketing(), [gains])
    assert links == [(0, 1), (1, 0)]
    assert 0.5 * math.exp(tree_score(gains, links)) * empty**4 == pytest.approx(0.09)


def test_worked_log_likelihood_ratios():
    a, b, c, _ = np.array([(30, 10, 70, 890), (10, 0, 90, 900), (10, 90, 90, 810), (1, 300, 99, 600)]).T
    assert log_likelihood_ratio(a, a + b, a + c, 1000) == pytest.approx([51.9154, 23.4932, 0, 0], abs=1e-4)


@given(grids)
def test_competitive_linking_takes_the_best_free_pair(matrices):
    for gains, links in zip(matrices, match(CompetitiveLinking(), matrices)):
        left, wanted = gains.copy(), []
        while left.any():
            i, j = np.unravel_index(left.argmax(), left.shape)
            wanted.append((i, j))
            left[i] = left[:, j] = 0
        assert links == sorted(wanted)


@given(grids)
def test_the_flow_is_the_best_matching(matrices):
    for gains, links in zip(matrices, match(FlowNetwork(), matrices)):
        assert links in list(matchings(gains))
        assert total(gains, links) == max(total(gains, other) for other in matchings(gains))


def test_the_flow_equals_scipys_assignment_on_large_pairs():
    rng = np.random.default_rng(0)
    shapes = rng.integers(1, 80, (40, 2))
    matrices = [rng.integers(1, 50, shape) * (rng.random(shape) < rng.random()) for shape in shapes]
    for gains, links in zip(matrices, match(FlowNetwork(), matrices)):
        assert len({i for i, _ in links}) == len({j for _, j in links}) == len(links)
        assert total(gains, links) == gains[linear_sum_assignment(gains, maximize=True)].sum()


@given(grids)
def test_a_wide_beam_finds_the_best_tree_and_a_narrow_one_some_tree(matrices):
    wide, narrow = (match(BilingualBracketing(beam=beam), matrices) for beam in (40, 1))
    for gains, links, rough in zip(matrices, wide, narrow):
        best = max(tree_score(gains, other) for other in matchings(gains))
        assert tree_score(gains, links) == pytest.approx(best, abs=1e-4)
        assert rough in list(matchings(gains))
        assert math.isfinite(tree_score(gains, rough))


def test_sixty_words_are_parsed_and_more_are_linked_competitively():
    inside_out = [*range(30, 60), 1, 3, 0, 2, *range(29, 3, -1)]
    parsed, longer = match(BilingualBracketing(), [permutation(inside_out), permutation([*inside_out, 60])])
    assert (len(parsed), len(longer)) == (59, 61)
