import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrase_support import consistent_boxes, pairs_of
from phraseloom import Pipeline, WordAligner
from phraseloom.api import BOX, PAIR_SCORES, Corpus, Links, PhraseTable, Ragged, Text, Training, Workers
from phraseloom.cli.demo import phrasebook
from phraseloom.plugins.extractors.isa.association import weighted_pmi
from phraseloom.plugins.extractors.isa.phrases import Isa
from phraseloom.plugins.extractors.isa.probability import FLOOR, in_context, over_vocabulary
from phraseloom.plugins.extractors.meetings import Grids, PairValues
from phraseloom.plugins.extractors.rectangles import cut

WORKED = [[5, 4.6, 0, 0.5], [0.3, 0, 0, 4], [0, 0.4, 3, 3.9], [0, 0, 2.9, 0]]
"""A row for each target word."""
THRESHOLDS = [0.5 + 0.05 * step for step in range(10)]
UNALIGNED = ["isa", "phrase-probability", "lexical-weighting", "lexicalised-reordering", "ngram-lm", "cube"]


def grids_of(*matrices):
    cells = Ragged.from_rows([np.ravel(matrix) for matrix in matrices], np.float32)
    return Grids(cells, *np.array([np.shape(matrix) for matrix in matrices]).T.copy())


def by_threshold(grids, thresholds, max_side=4):
    """The rectangles of each grid at each threshold."""
    cuts = cut(grids, thresholds, max_side)
    return [
        [box[1:] for box in boxes] for boxes, n in zip(cuts.rectangles.rows(), cuts.passes) for _ in range(n)
    ]


def brute_force(matrix, threshold, max_side):
    matrix = np.array(matrix, np.float64)
    rows, columns, found = set(range(matrix.shape[0])), set(range(matrix.shape[1])), []
    spans = [list(combinations(range(size + 1), 2)) for size in matrix.shape]
    while live := [(-matrix[i, j], i, j) for i in rows for j in columns if matrix[i, j] > 0]:
        _, i, j = min(live)
        *_, a, c, b, d = min(
            (-(b - a) * (d - c), -matrix[a:b, c:d].sum(), a, c, b, d)
            for (a, b), (c, d) in product(*spans)
            if a <= i < b and c <= j < d and max(b - a, d - c) <= max_side
            if rows >= set(range(a, b)) and columns >= set(range(c, d))
            if (matrix[a:b, c:d] / matrix[i, j] >= threshold).all()
        )
        rows, columns = rows - set(range(a, b)), columns - set(range(c, d))
        found.append((a, b, c, d))
    return found


@st.composite
def matrices(draw):
    height, width = draw(st.integers(1, 6)), draw(st.integers(1, 6))
    row = st.lists(st.sampled_from([0, 3, 5, 6, 7, 8, 8, 8]), min_size=width, max_size=width)
    return draw(st.lists(row, min_size=height, max_size=height))


def sentences(words):
    return st.lists(st.sampled_from(words), min_size=1, max_size=5).map(" ".join)


corpora = st.lists(st.tuples(sentences("abcde"), sentences("vwxyz")), min_size=1, max_size=8)


def test_the_worked_associations():
    both, first, second = np.array([[8, 10, 8], [1, 1, 1], [10, 50, 40]], float).T
    assert weighted_pmi(both, first, second, 100) == pytest.approx([0.2658, 0.0664, 0], abs=1e-4)


def test_the_worked_rectangles():
    others = [(1, 3, 3, 4), (3, 4, 2, 3)]
    assert by_threshold(grids_of(WORKED), THRESHOLDS) == [[(0, 1, 0, 2), *others]] * 9 + [
        [(0, 1, 0, 1), *others]
    ]


@given(st.lists(matrices(), min_size=1, max_size=2), st.integers(1, 4))
def test_rectangles_equal_brute_force(some, max_side):
    expected = [brute_force(matrix, threshold, max_side) for matrix in some for threshold in THRESHOLDS]
    assert by_threshold(grids_of(*some), THRESHOLDS, max_side) == expected


@given(corpora)
def test_the_matrix_counts_a_word_once_a_pair_and_leans_to_the_diagonal(pairs):
    corpus, isa = Corpus.from_pairs(pairs), Isa(measure="pmi", rounds=0, tension=2)
    words, total, expected = [(f.split(), e.split()) for f, e in pairs], len(pairs) + 1, []
    for source, target in words:
        for (i, f), (j, e) in product(enumerate(source), enumerate(target)):
            both = sum(f in fs and e in es for fs, es in words)
            chance = sum(f in fs for fs, _ in words) * sum(e in es for _, es in words) / total
            distance = abs((i + 0.5) / len(source) - (j + 0.5) / len(target))
            expected.append(both / total * max(0, math.log2(both / chance)) * math.exp(-2 * distance))
    assert isa.grids(isa.associate(Training(corpus)), corpus).cells.values == pytest.approx(
        expected, abs=1e-6
    )


@given(st.lists(matrices(), min_size=1, max_size=3))
def test_balance_divides_by_the_sums_of_the_row_and_the_column(some):
    expected = [m / np.sqrt(np.outer(m.sum(axis=1), m.sum(axis=0)).clip(1)) for m in map(np.array, some)]
    assert grids_of(*some).balanced().cells.values == pytest.approx(grids_of(*expected).cells.values)


@settings(max_examples=25)
@given(corpora)
def test_each_pass_adds_a_tenth_to_the_pairs_that_agree_with_its_rectangles(pairs):
    training, isa = Training(Corpus.from_pairs(pairs)), Isa(max_length=4)
    corpus, expected = training.corpus, Counter()
    grids = isa.grids(isa.associate(training), corpus).balanced()
    for pair, threshold in product(range(len(corpus)), THRESHOLDS):
        boxes = brute_force(grids.cells.row(pair).reshape(grids.heights[pair], -1), threshold, 4)
        links = [cell for a, b, c, d in boxes for cell in product(range(a, b), range(c, d))]
        expected.update((pair, *box) for box in consistent_boxes(corpus, {pair: links}, pair, 4))
    found = isa.extract(training)
    assert len(found.boxes) == len(expected)
    assert dict(zip(found.boxes.tolist(), found.counts * 10)) == pytest.approx(dict(expected))


def test_the_worked_probability_in_the_style_of_ibm_1():
    targets = Ragged.from_rows([[0, 1], [0, 1], [0]])
    association = PairValues(targets, np.array([4, 1, 1, 3, 5], np.float32))
    sources, targets = (
        Text.from_lines(["f1 f2", "f3", "f4", "f3"]),
        Text.from_lines(["e1 e2", "e2", "e1", ""]),
    )
    table = PhraseTable.from_phrases(sources, targets, Links.from_pairs([[]] * 4))
    totals = np.array([5, 4, 5, 0]), np.array([10, 4])
    expected = [(0.138125, (0.8 + 0.25) / 2 * (0.2 + 0.75) / 2), (FLOOR, FLOOR), (FLOOR, FLOOR), (FLOOR, 1)]
    assert over_vocabulary(association, totals, table) == pytest.approx(np.log(expected), abs=1e-5)


def test_the_worked_probabilities_in_context():
    boxes = np.array([(1, 0, 2, 0, 1), (1, 3, 4, 1, 3), (1, 2, 3, 3, 4)], BOX)
    logs = in_context(grids_of([[1, 2]], np.transpose(WORKED)), boxes)
    assert np.exp(logs[:, 0]) == pytest.approx([0.2255, 0.7322, 1], abs=1e-4)
    assert np.exp(logs[2, 1]) == pytest.approx(2.9 / 5.9)


def test_probabilities_in_context_are_averaged_by_count():
    corpus = Corpus.from_pairs(phrasebook("train")[:60])
    pipeline = Pipeline(UNALIGNED).add("isa-probability", conversion="context", rounds=1)
    model, isa = pipeline.train(corpus, cache=False), Isa()
    found = isa.extract(Training(corpus))
    values = np.exp(in_context(isa.grids(isa.associate(Training(corpus)), corpus), found.boxes), dtype=float)
    sums, totals = Counter(), Counter()
    for (pair, a, b, c, d), count, value in zip(found.boxes.tolist(), found.counts, values[:, 0]):
        phrases = " ".join(corpus.source[pair][a:b]), " ".join(corpus.target[pair][c:d])
        sums[phrases] += count * value
        totals[phrases] += count
    expected = [math.log(sums[phrases] / totals[phrases]) for phrases in pairs_of(model.table)]
    assert model.learned["isa-probability"][PAIR_SCORES][:, 0] == pytest.approx(expected, abs=1e-4)


def test_it_translates_with_no_aligner():
    pairs = [("la casa", "the house"), ("la mesa", "the table"), ("una casa", "a house"), ("una", "a")]
    model = Pipeline([*UNALIGNED, "isa-probability"]).train(Corpus.from_pairs(pairs), cache=False)
    assert model.translate("una mesa") == "a table"


def test_one_pair_of_one_word_is_enough():
    assert Pipeline(UNALIGNED).train(Corpus.from_pairs([("sí", "yes")]), cache=False).translate("sí") == "yes"


def test_any_number_of_workers_gives_the_same_bytes(monkeypatch):
    monkeypatch.setattr("phraseloom.plugins.extractors.meetings._SHARD_CELLS", 1000)
    corpus = Corpus.from_pairs(phrasebook("train"))
    first, second = (Isa().extract(Training(corpus, Workers(jobs))) for jobs in (1, 3))
    assert first.boxes.tobytes() + first.counts.tobytes() == second.boxes.tobytes() + second.counts.tobytes()


def test_a_saved_aligner_links_blocks_in_new_text(tmp_path):
    pairs = [("por favor", "please"), ("agua", "water"), ("pan", "bread")] * 3
    WordAligner.train(Corpus.from_pairs(pairs), Pipeline(["isa-links"])).save(tmp_path / "saved")
    aligner = WordAligner.load(tmp_path / "saved").align_corpus(
        Corpus.from_pairs(
            [("un poco de agua fría por favor", "just a drop of cold water please"), ("agua", "bread")]
        )
    )
    assert [aligner.links[0], aligner.links[1]] == [[(3, 5), (5, 6), (6, 6)], []]
    assert aligner.forward[0] == [(3, 5), (6, 6)]
    assert aligner.scores[0] > aligner.scores[1]


def test_a_dictionary_settles_what_the_corpus_cant():
    corpus, entries = Corpus.from_pairs([("uno dos", "p q")]), [("uno", "q"), ("dos", "p")]
    aligner = WordAligner.train(corpus, Pipeline(["isa-links"]), dictionary=entries)
    assert aligner.trained_on.links[0] == [(0, 1), (1, 0)]
