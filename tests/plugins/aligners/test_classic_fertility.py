"""Models 3 to 5 against worked numbers, and their ratios and counts against full recomputation."""

import math
from itertools import combinations, product

import numpy as np
import pytest

from phraseloom.api import POSITION, Ragged
from phraseloom.plugins.aligners.classic import placement as placing
from phraseloom.plugins.aligners.classic.cepts import NEIGHBOUR, NOBODY
from phraseloom.plugins.aligners.classic.climbing import climb, rescore, share_out
from phraseloom.plugins.aligners.classic.fertility import MOST, Fertility, count_fertilities
from phraseloom.plugins.aligners.classic.grids import Grids
from phraseloom.plugins.aligners.classic.placement import NO_PLACEMENT, REACH, SHAPE, Placement, count_offsets

WORDS = np.arange(40, dtype=np.int32)
"""Each word is its position, its class and its row of fertilities."""
INSERTION = 0.1


def grids_of(cells, links):
    """One pair. The last column of `cells` is the empty word."""
    cells = np.float32(cells)
    given, generated, matrix = (
        Ragged(values, np.array([0, len(values)]))
        for values in (WORDS[: cells.shape[1] - 1], WORDS[: len(cells)], cells[:, :-1].flatten())
    )
    return Grids(given, generated, matrix, cells[:, -1].copy(), POSITION(links), np.zeros(1, np.float32))


def events(links, size, by_vacancies):
    """Place the cepts from left to right, as the generative story does."""
    vacant, centre, context = set(range(len(links))), -1, SHAPE[1] - 1

    def upto(place):
        return sum(j <= place for j in vacant) if by_vacancies else place

    for i in range(size):
        cept = [j for j, link in enumerate(links) if link == i]
        for k, j in enumerate(cept):
            origin = cept[k - 1] if k else centre
            usable = sum(other > origin or not k for other in vacant) - (len(cept) - 1 - k)
            yield (
                int(k > 0),
                usable if by_vacancies else 0 if k else context,
                j,
                upto(j) - upto(origin) + REACH,
            )
            vacant.remove(j)
        if cept:
            centre, context = math.ceil(sum(cept) / len(cept)), i


def probability(links, cells, fertilities, placement):
    size, length = cells.shape[1] - 1, len(links)
    *sizes, nulls = np.bincount(links, minlength=size + 1)
    if 2 * nulls > length or max(sizes) > MOST:
        return 0
    total = math.comb(length - nulls, nulls) * (1 - INSERTION) ** (length - 2 * nulls) * INSERTION**nulls
    total *= math.prod(math.factorial(n) * fertilities[i, n] for i, n in enumerate(sizes))
    total *= math.prod(cells[range(length), links])
    for event in events(links, size, placement.by_vacancies) if len(placement.logs) else ():
        total *= math.exp(placement.logs.reshape(SHAPE)[event])
    return total


def changed(links, word, link, partner):
    result = list(links)
    result[word] = int(link)
    if partner != NOBODY:
        result[partner] = links[word]
    return tuple(result)


def neighbourhood(links, size):
    moves = {changed(links, j, i, NOBODY) for j, i in product(range(len(links)), range(size + 1))}
    swaps = {changed(links, j, links[k], k) for j, k in combinations(range(len(links)), 2)}
    return moves | swaps


def test_model_3_worked_probability():
    fertilities = np.full((2, MOST + 1), 0.001)
    fertilities[0, 1], fertilities[1, 2] = 0.8, 0.3
    cells = np.full((4, 3), 1e-9)
    cells[range(4), [0, 1, 1, 2]] = 0.5 * 0.25, 0.5 * 0.25, 0.5 * 0.25, 0.5
    grids = grids_of(cells, [0, 0, 0, 0])
    climb(grids, Fertility.of(WORDS, fertilities, 0.1), NO_PLACEMENT)
    assert grids.links.tolist() == [0, 1, 1, 2]
    assert np.exp(grids.scores[0]) == pytest.approx(1.1390625e-4, rel=1e-5)


def test_worked_fertility_counts():
    counts = count_fertilities(WORDS, grids_of([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]], [0, 0, 0]), None)
    assert counts[0, :5] == pytest.approx([0.04, 0.41, 0.46, 0.09, 0])


def test_worked_size_of_a_neighbourhood():
    grids = grids_of([[1, 0.01, 0.01], [0.01, 1, 0.01], [0.01, 1, 0.01]], [0, 1, 1])
    found = climb(grids, Fertility.of(WORDS, np.full((2, MOST + 1), 0.1), 0.1), NO_PLACEMENT, least=0.0)
    assert np.bincount(found.values["partner"][: found.offsets[-1]] != NOBODY).tolist() == [6, 2]


@pytest.mark.parametrize(("by_vacancies", "offset"), [(False, 2), (True, 1)])
def test_worked_offsets(by_vacancies, offset):
    grids = grids_of(np.ones((5, 4)), [3, 1, 1, 0, 2])
    nothing = Ragged(np.empty(0, NEIGHBOUR), np.zeros(2, np.int64))
    counts = count_offsets(Placement(NO_PLACEMENT.logs, WORDS, WORDS, by_vacancies), grids, nothing)
    assert counts.reshape(SHAPE)[0, :, 4].sum(0).nonzero()[0].tolist() == [REACH + offset]


@pytest.mark.parametrize("start", [[0] * 14, [2] * 14], ids=["too fertile", "too many inserted"])
def test_climbing_repairs_an_impossible_start(start):
    cells, fertilities = np.full((14, 3), 0.1), np.full((2, MOST + 1), 0.1)
    grids = grids_of(cells, start)
    climb(grids, Fertility.of(WORDS, fertilities, INSERTION), NO_PLACEMENT)
    assert probability(grids.links.tolist(), cells, fertilities, NO_PLACEMENT) > 0


@pytest.mark.parametrize("number", [3, 4, 5])
@pytest.mark.parametrize("seed", range(25))
def test_ratios_and_counts_match_full_recomputation(number, seed):
    random = np.random.default_rng(seed)
    size, length = random.integers(1, 9, 2)
    cells = random.uniform(0.01, 1, (length, size + 1)) ** 2
    fertilities = random.uniform(0.1, 1, (size, MOST + 1)) * 0.3 ** np.arange(MOST + 1)
    fourth, fifth = (
        Placement(-2 * random.random(math.prod(SHAPE), np.float32), WORDS, WORDS, flag)
        for flag in (False, True)
    )
    climbed, final = {3: (NO_PLACEMENT, NO_PLACEMENT), 4: (fourth, fourth), 5: (fourth, fifth)}[number]

    grids = grids_of(cells, random.integers(0, size + 1, length))
    neighbours = climb(grids, Fertility.of(WORDS, fertilities, INSERTION), climbed, least=0.0)
    centre = tuple(grids.links.tolist())
    around = sorted(neighbourhood(centre, size))
    heights = [probability(links, cells, fertilities, climbed) for links in around]
    assert max(heights) == pytest.approx(heights[around.index(centre)], rel=1e-5, abs=0)

    if number == 5:
        rescore(grids, neighbours, climbed, final)
    share_out(grids, neighbours)
    found = neighbours.row(0).tolist()
    assert sorted([centre, *(changed(centre, *near[:3]) for near in found)]) == around
    weights = {links: probability(links, cells, fertilities, final) for links in around}
    total = sum(weights.values())
    assert grids.scores[0] == pytest.approx(math.log(total), abs=1e-4)
    for *step, weight in found:
        assert weight == pytest.approx(weights[changed(centre, *step)] / total, rel=1e-4, abs=1e-8)

    posteriors, sizes, offsets = np.zeros(cells.shape), np.zeros((len(WORDS), MOST + 1)), np.zeros(SHAPE)
    for links, weight in weights.items():
        posteriors[range(length), links] += weight / total
        sizes[range(size), np.bincount(links, minlength=size)[:size]] += weight / total
        for event in events(links if weight / total > placing._LEAST_COUNTED else centre, size, number == 5):
            offsets[event] += weight / total
    found_cells = np.column_stack([grids.cells.values.reshape(length, size), grids.nulls])
    np.testing.assert_allclose(found_cells, posteriors, atol=1e-5)
    np.testing.assert_allclose(count_fertilities(WORDS, grids, neighbours), sizes, atol=1e-5)
    counted = count_offsets(fifth if number == 5 else fourth, grids, neighbours)
    np.testing.assert_allclose(counted, offsets.ravel(), atol=1e-5)


def long_grids(cells, links):
    grids = grids_of(cells, links)
    given, generated = (
        Ragged(np.zeros(n, np.int32), np.array([0, n])) for n in np.subtract(cells.shape[::-1], (1, 0))
    )
    return grids._replace(given=given, generated=generated)


FLAT = Fertility.of(np.zeros(1, np.int32), np.full((1, MOST + 1), 1 / (MOST + 1)), INSERTION)


def test_a_step_reaches_200_words_and_the_empty_word():
    cells = np.full((3, 501), 1e-9)
    cells[:, 250] = 1e-4
    cells[0, 450] = cells[1, 451] = cells[2, 500] = 1
    climb(grids := long_grids(cells, [250, 250, 250]), FLAT, NO_PLACEMENT)
    assert grids.links.tolist() == [450, 250, 500]


def test_of_too_many_neighbours_only_the_likely_are_rescored():
    grids = long_grids(np.ones((60, 61)), range(60))
    found = np.array([(j, i, NOBODY, 0.001) for j in range(60) for i in range(60) if i != j], NEIGHBOUR)
    found["weight"][:10] = 1
    logs = np.random.default_rng(0).uniform(-2, 0, (2, np.prod(SHAPE))).astype(np.float32)
    before, after = (Placement(table, WORDS, WORDS) for table in logs)
    few = found[:10].copy()
    for neighbours in few, found:
        rescore(grids, Ragged(neighbours, np.array([0, len(neighbours)])), before, after)
    assert found["weight"].tolist() == [*few["weight"], *[0.001] * (len(found) - 10)]
    assert (few["weight"] != 1).all()
