"""The table, Models 1 and 2, the diagonal model and the HMM, against worked numbers, NLTK and brute force."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate import AlignedSent, IBMModel2
from scipy.special import digamma

from phraseloom.api import Corpus, Training, Workers
from phraseloom.plugins.aligners.chain import forward_backward
from phraseloom.plugins.aligners.classic import hmm
from phraseloom.plugins.aligners.classic.diagonal import Diagonal, DiagonalModel
from phraseloom.plugins.aligners.classic.em import Em
from phraseloom.plugins.aligners.classic.grids import look_up
from phraseloom.plugins.aligners.classic.ibm1 import Ibm1
from phraseloom.plugins.aligners.classic.ibm2 import Ibm2, Model2
from phraseloom.plugins.aligners.classic.table import FORWARD, REVERSE, Table

BOOKS = Corpus.from_pairs([("the house", "das haus"), ("the book", "das buch"), ("a book", "ein buch")])


def probability(table, corpus, source, target, direction=FORWARD):
    entry = table.find(corpus.source.vocabulary.find([source]), corpus.target.vocabulary.find([target]))
    return table.probabilities[entry[0], direction]


def model_1(corpus, rounds):
    em = Em(Training(corpus))
    Ibm1(rounds=rounds).fit(em)
    return em.table


def random_corpus(seed):
    """No word repeats in a sentence, which NLTK would miscount."""
    random = np.random.default_rng(seed)
    lines = [" ".join(random.permutation(list("abcdefgh"))[: random.integers(1, 6)]) for _ in range(60)]
    return Corpus.from_pairs(zip(lines[:30], lines[30:]))


def grids_of(cells, nulls):
    """One pair, with these probabilities [j, i]."""
    corpus = Corpus.from_pairs([("e " * len(cells[0]), "f " * len(cells))])
    table, entries = Table.of(corpus, Workers(1))
    grids = look_up(table, corpus, entries)[FORWARD]
    grids.cells.values[:], grids.nulls[:] = np.ravel(cells), nulls
    return grids


sentences = st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=6).map(" ".join)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=5))
def test_the_table_has_the_words_that_meet(pairs):
    corpus = Corpus.from_pairs(pairs)
    table, cells = Table.of(corpus, Workers(1))
    expected = [list(product(*pair)) for pair in zip(corpus.source.ids.rows(), corpus.target.ids.rows())]
    entries = list(zip(table.targets.owners.tolist(), table.targets.values.tolist()))
    assert entries == sorted(set().union(*expected))
    assert [[entries[cell] for cell in row] for row in cells.rows()] == expected
    asked = list(product(range(9), repeat=2))
    found = table.find(*np.int32(asked).T.copy())
    assert found.tolist() == [entries.index(pair) if pair in entries else table.size for pair in asked]


@pytest.mark.parametrize(("rounds", "das", "haus"), [(1, 0.5, 0.5), (2, 0.6243, 0.5926), (5, 0.8647, 0.8367)])
def test_model_1_worked_numbers(rounds, das, haus):
    table = model_1(BOOKS, rounds)
    assert probability(table, BOOKS, "the", "das") == pytest.approx(das, abs=1e-4)
    assert probability(table, BOOKS, "house", "haus") == pytest.approx(haus, abs=1e-4)


def test_model_1_counts_a_repeated_word_twice():
    corpus = Corpus.from_pairs([("x", "a a b"), ("y", "a c")])
    assert probability(model_1(corpus, 1), corpus, "x", "a") == pytest.approx(2 / 3)


def test_model_2_worked_numbers():
    em = Em(Training(BOOKS))
    forward, _ = Ibm2(ibm1_rounds=4, rounds=2).fit(em)
    assert probability(em.table, BOOKS, "the", "das") == pytest.approx(0.9848, abs=1e-4)
    assert forward.positions[1, 1, 0, 0] == pytest.approx(0.8738, abs=1e-4)


@pytest.mark.parametrize("direction", [FORWARD, REVERSE])
def test_model_2_matches_nltk(direction):
    corpus = random_corpus(1)
    em = Em(Training(corpus))
    Ibm2(ibm1_rounds=4, rounds=2).fit(em)
    sides = (corpus.source, corpus.target) if direction else (corpus.target, corpus.source)
    oracle = IBMModel2(list(map(AlignedSent, *sides)), 2).translation_table
    for source, target in {cell for pair in zip(corpus.source, corpus.target) for cell in product(*pair)}:
        expected = oracle[source][target] if direction else oracle[target][source]
        assert probability(em.table, corpus, source, target, direction) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", [Model2(), DiagonalModel()], ids=["ibm2", "diagonal"])
@pytest.mark.parametrize("shape", [(1, 1), (5, 16), (17, 40), (50, 3)])
def test_position_probabilities_sum_to_one_at_any_length(model, shape):
    grids = grids_of(np.ones(shape), 1)
    model.infer(grids)
    assert grids.scores[0] == pytest.approx(0, abs=1e-4)


def test_a_round_of_the_diagonal_model_follows_its_formulas():
    corpus = random_corpus(2)
    counts = np.zeros((8, 8))
    for source, target in zip(corpus.source.ids.rows(), corpus.target.ids.rows()):
        for j, word in enumerate(target, 1):
            prior = np.exp(-4 * abs(np.arange(1, len(source) + 1) / len(source) - j / len(target)))
            counts[source, word] += 0.92 * prior / prior.sum()
    counts += 0.01 * (counts > 0)
    expected = np.exp(digamma(counts[counts > 0]) - digamma(counts.sum(1))[counts.nonzero()[0]])
    em = Em(Training(corpus))
    Diagonal(rounds=1).fit(em)
    assert em.table.probabilities[:-1, FORWARD] == pytest.approx(expected, rel=1e-3, abs=1e-11)


def test_the_diagonal_model_recovers_the_tension_that_made_the_links():
    places = np.arange(1, 21) / 20
    posteriors = np.exp(-9 * abs(places - places[:, None]))
    posteriors /= posteriors.sum(1, keepdims=True)
    model = DiagonalModel()
    for _ in range(6):
        moments = model.infer(grids_of(posteriors, 0))
        model = model.maximise(model.count(grids_of(posteriors, 0), moments))
    assert model.tension == pytest.approx(9, abs=0.01)


def test_hmm_worked_numbers():
    """They have a uniform start, no empty word and no jump to the end, so the moves are set directly."""
    grids = grids_of(np.ones((3, 2)), 0)
    chain, words = hmm._room(grids)
    hmm._link(grids, hmm.HmmModel().jumps, chain, words)
    chain.emissions[:3, :2] = [[0.6, 0.1], [0.3, 0.3], [0.1, 0.7]]
    chain.moves[:3, :3] = [[0.2, 0.8, 1], [0.5, 0.5, 1], [0.5, 0.5, 0]]
    chain.arrivals[:3, :3] = chain.moves[:3, :3].T
    assert np.exp(forward_backward(chain, 3, 2)) == pytest.approx(0.04659, abs=1e-5)
    assert chain.posteriors[1, 1] == pytest.approx(0.6825, abs=1e-4)
    hmm.viterbi(chain, 2, grids.links)
    assert grids.links.tolist() == [0, 1, 1]


@pytest.mark.parametrize(("steps", "states"), [(1, 1), (5, 3), (4, 5), (3, 17)])
@pytest.mark.parametrize("seed", range(3))
def test_hmm_matches_brute_force(steps, states, seed):
    random = np.random.default_rng(seed)
    cells, nulls = random.random((steps, states)) ** 3, random.random(steps)
    grids, model = grids_of(cells, nulls), hmm.HmmModel()
    chain, words = hmm._room(grids)
    hmm._link(grids, model.jumps, chain, words)
    paths, posteriors = {}, np.zeros((steps, states + 1))
    for path in product(range(states + 1), repeat=steps):
        weight, last = 1.0, states
        for j, i in enumerate(path):
            weight *= 0.8 * chain.moves[last, i] * cells[j, i] if i < states else 0.2 * nulls[j]
            last = i if i < states else last
        paths[path] = weight * chain.moves[last, states]
        posteriors[range(steps), path] += paths[path]
    model.decode(grids)
    assert tuple(grids.links) == max(paths, key=paths.get)
    assert np.exp(grids.scores[0]) == pytest.approx(sum(paths.values()), rel=1e-4)
    found = np.column_stack([grids.cells.values.reshape(steps, states), grids.nulls])
    assert found == pytest.approx(posteriors / sum(paths.values()), abs=1e-5)


@pytest.mark.parametrize("states", [47, 48, 64, 150])
def test_viterbi_finds_long_jumps(states):
    random = np.random.default_rng(states)
    cells, nulls = random.random((40, states)) ** 200, random.random(40) / 100
    grids, model = grids_of(cells, nulls), hmm.HmmModel()
    chain, words = hmm._room(grids)
    hmm._link(grids, model.jumps, chain, words)
    moves = chain.moves[: states + 1, : states + 1].astype(float)
    best, weight, last = np.eye(states + 1)[states], 1.0, states
    for row, null, link in zip(0.8 * cells, 0.2 * nulls, grids.links):
        best = np.maximum((best[:, None] * moves).max(0) * [*row, 0], best * null)
        weight *= moves[last, link] * row[link] if link < states else null
        last = link if link < states else last
    assert weight * moves[last, states] / (best * moves[:, states]).max() == pytest.approx(1, rel=1e-4)
