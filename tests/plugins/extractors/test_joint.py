import math
from collections import Counter
from itertools import combinations, pairwise, permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrase_support import pairs_of
from phraseloom import Pipeline
from phraseloom.api import BOX, Corpus, PipelineError, Ragged, Text, Training, Workers
from phraseloom.cli.demo import phrasebook
from phraseloom.plugins.extractors.joint.candidates import NONE, Candidates
from phraseloom.plugins.extractors.joint.climbing import expect
from phraseloom.plugins.extractors.joint.em import count_jumps, cover
from phraseloom.plugins.extractors.joint.odds import REACH, TOO_LONG, Model
from phraseloom.plugins.extractors.joint.phrases import JointPhrases
from phraseloom.plugins.extractors.joint.stirling import expected_shapes, log_alignments, log_stirling
from phraseloom.plugins.extractors.meetings import PairValues

UNALIGNED = ["joint-phrases", "phrase-probability", "lexical-weighting", "ngram-lm", "cube"]
MAX_SIDE = 3


def test_the_worked_stirling_numbers():
    logs = log_stirling(100)
    assert np.exp([logs[5, 2], logs[10, 3]]) == pytest.approx([15, 9330])
    assert logs[100, 50] == pytest.approx(234.0220, abs=1e-4)


def test_the_worked_numbers_of_alignments():
    logs = log_alignments(111)
    assert math.exp(logs[3, 3]) == pytest.approx(25)
    assert math.log(1e308) < logs[111, 111] < math.inf


def test_the_worked_first_counts():
    each = np.array([[3, 1, 0], [1, 1, 0], [0, 0, 1]]) / 25
    places = np.outer([3, 2, 1], [3, 2, 1])
    assert expected_shapes(np.array([3, 3, 500]), np.array([3, 3, 2]), 3) == pytest.approx(2 * each * places)


def sentences(words, longest):
    return st.lists(st.sampled_from(words), min_size=1, max_size=longest).map(" ".join)


@given(st.lists(sentences("ab", 7), min_size=1, max_size=5), st.integers(1, 3))
def test_candidates_are_the_words_and_the_frequent_phrases(lines, min_count):
    text = Text.from_lines(lines)
    candidates, words = Candidates.of(text, MAX_SIDE, min_count), Counter(" ".join(lines).split())
    spans = [(row, *span) for row in range(len(text)) for span in combinations(range(len(text[row]) + 1), 2)]
    phrases = [tuple(text[row][start:end]) for row, start, end in spans]
    numbered = set()
    for phrase, number in zip(phrases, candidates.find(*np.array(spans).T)):
        is_frequent = len(phrase) <= MAX_SIDE and phrases.count(phrase) >= min_count
        assert (number != NONE) == (len(phrase) == 1 or is_frequent)
        if number != NONE:
            numbered.add((phrase, number))
            surprisal = sum(math.log(words.total() / words[word]) for word in phrase)
            assert candidates.surprisals[number] == pytest.approx(surprisal)
    assert len(numbered) == len(dict(numbered)) == len(candidates.surprisals)


def test_leftover_words_join_the_next_seed():
    corpus = Corpus.from_pairs([("a b c d", "v w x y z"), ("a b", "x")])
    boxes = cover(np.array([(0, 0, 1, 3, 4), (0, 2, 3, 1, 2)], BOX), corpus)
    assert boxes.tolist() == [(0, 1, 4, 0, 2), (0, 0, 1, 2, 5), (1, 0, 2, 0, 1)]
    assert np.repeat(np.arange(-REACH, REACH + 1), count_jumps(boxes, corpus)).tolist() == [-4, 0, 0, 1, 3]


# The climb, against every alignment of a small pair. An alignment is a tuple of concepts in target order.


def all_alignments(height, width):
    for count in range(min(height, width)):
        for down, across in product(*(combinations(range(1, size), count) for size in (height, width))):
            for sources in permutations(pairwise([0, *down, height])):
                yield tuple((*f, *e) for f, e in zip(sources, pairwise([0, *across, width])))


def are_neighbours(first, second):
    old, new = sorted(set(first) - set(second)), sorted(set(second) - set(first))
    if {len(old), len(new)} == {1, 2}:
        return True  # a merge or a split
    if len(old) != 2 or len(new) != 2:
        return False
    is_swap = all({box[k : k + 2] for box in old} == {box[k : k + 2] for box in new} for k in (0, 2))
    return is_swap or np.abs(np.subtract(old, new)).sum() == 2


def random_values(random, shape):
    matrix = (random.uniform(0, 4, shape) * (random.random(shape) < 0.5)).astype(np.float32)
    return matrix, PairValues(Ragged.from_rows([row.nonzero()[0] for row in matrix]), matrix[matrix > 0])


@settings(max_examples=40)
@given(
    st.lists(st.tuples(sentences("abc", 5), sentences("xyz", 5)), min_size=1, max_size=3), st.integers(0, 999)
)
def test_the_climb_ends_at_a_peak_and_counts_its_neighbours(pairs, seed):
    corpus, random = Corpus.from_pairs(pairs), np.random.default_rng(seed)
    source, target = (Candidates.of(text, MAX_SIDE, 2) for text in (corpus.source, corpus.target))
    words, word_values = random_values(random, (3, 3))
    concepts, concept_values = random_values(random, (len(source.surprisals), len(target.surprisals)))
    loose, shapes, jumps = random.random((2, 3)), -random.random((3, 3)), -random.random(2 * REACH + 1)
    model = Model(word_values, *loose, concept_values, shapes, jumps)

    def odds(pair, a, b, c, d):
        if max(b - a, d - c) > MAX_SIDE:
            return TOO_LONG * (b - a + d - c)
        f, e = corpus.source.ids.row(pair)[a:b], corpus.target.ids.row(pair)[c:d]
        cells = words[np.ix_(f, e)].astype(float)
        both = np.prod(cells.mean(axis=1) + loose[0, f]) * np.prod(cells.mean(axis=0) + loose[1, e])
        numbers = source.find(pair, a, b), target.find(pair, c, d)
        seen = 0 if NONE in numbers else concepts[numbers]
        return math.log(math.exp(shapes[b - a - 1, d - c - 1]) * both**0.5 + (math.exp(seen) if seen else 0))

    def score(pair, boxes):
        ends, starts = [0, *(box[1] for box in boxes)], [*(box[0] for box in boxes), len(corpus.source[pair])]
        return sum(odds(pair, *box) for box in boxes) + jumps[REACH + np.subtract(starts, ends)].sum()

    spaces = [list(all_alignments(*sizes)) for sizes in zip(corpus.source.lengths, corpus.target.lengths)]
    starts = [space[random.integers(len(space))] for space in spaces]
    start = np.array([(pair, *box) for pair, boxes in enumerate(starts) for box in boxes], BOX)
    found = expect(
        model, word_values.grids(corpus), source.numbers, target.numbers, start, least_share=1e-300
    )

    expected, counted = Counter(), Counter()
    for pair, space in enumerate(spaces):
        best = tuple(box[1:] for box in found.best.tolist() if box[0] == pair)
        assert best in space
        assert score(pair, best) >= score(pair, starts[pair])
        near = [best, *(other for other in space if are_neighbours(best, other))]
        weights = np.exp([score(pair, other) - score(pair, best) for other in near])
        assert weights.max() < 1 + 1e-5
        for other, weight in zip(near, weights / weights.sum()):
            expected.update({(pair, *box): weight for box in other})
    for box, count in zip(found.boxes.tolist(), found.counts):
        counted[box] += count
    assert counted == pytest.approx(expected)


# The plugin


def invented_pairs(count):
    """Nouns follow their adjectives on one side and lead on the other. One idiom has no parts in common."""
    random = np.random.default_rng(0)
    for verb, adjective, noun, is_polite in random.integers([6, 6, 6, 2], size=(count, 4)):
        yield (
            f"v{verb} n{noun} a{adjective}" + " por favor" * is_polite,
            f"V{verb} A{adjective} N{noun}" + " please" * is_polite,
        )


def test_it_learns_words_and_idioms_with_no_aligner():
    pipeline = Pipeline([*UNALIGNED, "distortion"], {"joint-phrases": {"min_count": 40}})
    model = pipeline.train(Corpus.from_pairs(invented_pairs(200)), cache=False)
    counts = dict(zip(pairs_of(model.table), model.table.counts))
    assert {("n1", "N1"), ("por favor", "please"), ("n1 a2", "A2 N1")} <= counts.keys()
    assert model.translate("v0 n1 a2 por favor") == "V0 A2 N1 please"


def test_joint_distortion_scores_each_jump_of_a_translation():
    corpus = Corpus.from_pairs(invented_pairs(200))
    model = Pipeline([*UNALIGNED, "joint-distortion"], {"joint-phrases": {"max_length": 1}}).train(corpus)
    jumps, best = model.learned["joint-phrases"]["jumps"], model.explain("v0 n1 a2")
    assert set(np.argsort(jumps)[-3:] - REACH) == {-2, 0, 1}
    assert best.text == "V0 A2 N1"
    expected = (jumps[REACH + np.array([0, 1, -2, 1])] - jumps[REACH]).sum()
    values = [share.value for share in best.shares if share.feature == "joint-distortion"]
    assert values == pytest.approx([expected], abs=1e-4)


def test_joint_distortion_needs_the_joint_model():
    with pytest.raises(PipelineError, match="joint-distortion needs jumps between concepts"):
        Pipeline.preset().add("joint-distortion").check()


def test_a_concept_that_cant_be_cut_short_enough_gives_only_its_best_words():
    corpus = Corpus.from_pairs([("sí", "yes"), ("a", " ".join("x" * 30))])
    assert sorted(pairs_of(Pipeline(UNALIGNED).train(corpus, cache=False).table)) == [
        ("a", "x"),
        ("sí", "yes"),
    ]


def test_any_number_of_workers_gives_the_same_bytes(monkeypatch):
    monkeypatch.setattr("phraseloom.plugins.extractors.meetings._SHARD_CELLS", 1000)
    corpus = Corpus.from_pairs(phrasebook("train"))
    first, second = (JointPhrases().extract(Training(corpus, Workers(jobs))) for jobs in (1, 3))
    assert first.boxes.tobytes() + first.counts.tobytes() == second.boxes.tobytes() + second.counts.tobytes()
