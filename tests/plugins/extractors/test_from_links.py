"""`hmm-phrases`, `word-pairs` and `bracket-phrases`."""

import math
from collections import Counter
from itertools import combinations, product
from statistics import mean

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrase_support import consistent_boxes, linked_pairs, pairs_of, parse_links
from phraseloom import Pipeline
from phraseloom.api import Alignment, Corpus, Training, Workers, count_phrases
from phraseloom.cli.demo import phrasebook
from phraseloom.plugins.aligners.classic.ibm1 import Ibm1
from phraseloom.plugins.aligners.matching.bracketing import BilingualBracketing
from phraseloom.plugins.extractors.brackets import BracketPhrases
from phraseloom.plugins.extractors.hmm import HmmPhrases
from phraseloom.plugins.extractors.word_pairs import WordPairs
from phraseloom.testing import samples

corpora = st.lists(linked_pairs(7), min_size=1, max_size=6)


def aligned(*triples, score=1.0):
    corpus = Corpus.from_pairs(triple[:2] for triple in triples)
    links = parse_links(links for *_, links in triples)
    links = attrs.evolve(links, scores=links.scores * np.float32(score))
    return Training(
        corpus, Workers(1), alignment=Alignment(links, links, links, np.zeros(len(corpus))), links=links
    )


def counts_of(extractor, training):
    table = count_phrases([extractor.extract(training)], training.workers).table
    return dict(zip(pairs_of(table), table.counts.tolist()))


def expected_links(training):
    """Of each two words, with None for no link."""
    counts = Counter()
    for row, (source, target) in enumerate(zip(training.corpus.source, training.corpus.target)):
        links = dict(zip(training.links[row], training.links.take(range(row, row + 1)).scores.tolist()))
        for (i, j), score in links.items():
            counts[source[i], target[j]] += score
        for i, word in enumerate(source):
            counts[word, None] += max(0, 1 - sum(links[link] for link in links if link[0] == i))
        for j, word in enumerate(target):
            counts[None, word] += max(0, 1 - sum(links[link] for link in links if link[1] == j))
    return +counts


def conditional(counts, pair, side):
    return counts[pair] and counts[pair] / sum(counts[other] for other in counts if other[side] == pair[side])


# hmm-phrases


def test_hmm_worked_example():
    pairs = counts_of(HmmPhrases(), aligned(("a b c", "w x y z", "0-0 1-3 2-2")))
    assert sorted(map("/".join, pairs)) == ["a b c/w x y z", "a b/w x y z", "a/w", "b c/y z", "b/z", "c/y"]


@given(corpora, st.integers(1, 8), st.sampled_from([1, 1.5, 3]))
def test_hmm_boxes_equal_brute_force(triples, max_length, max_ratio):
    training, expected = aligned(*triples), []
    for row, words in enumerate(training.corpus.source):
        for s, t in combinations(range(len(words) + 1), 2):
            if linked := [j for i, j in training.links[row] if s <= i < t]:
                short, long = sorted([t - s, max(linked) + 1 - min(linked)])
                expected += [(row, s, t, min(linked), max(linked) + 1)] * (
                    long <= min(max_length, short * max_ratio)
                )
    assert HmmPhrases(max_length=max_length, max_ratio=max_ratio).extract(training).boxes.tolist() == expected


def test_hmm_reads_the_path_on_which_each_source_word_has_one_link():
    training = attrs.evolve(aligned(("a", "x y", "0-0")), links=parse_links(["0-0 0-1"]))
    assert [*counts_of(HmmPhrases(), training)] == [("a", "x")]
    assert [*counts_of(HmmPhrases(links="symmetrised"), training)] == [("a", "x y")]


@given(corpora)
def test_hmm_scores_are_model_1s(triples):
    training = aligned(*triples, ("a", "x", "0-0"), score=0.75)
    found, counts = HmmPhrases().extract(training), expected_links(training)
    table, expected = count_phrases([found], training.workers).table, []
    for source, target in map(table.__getitem__, range(len(table))):
        of_source = [mean(conditional(counts, (f, e), 1) for e in target) for f in source]
        of_target = [mean(conditional(counts, (f, e), 0) for f in source) for e in target]
        expected += [max(-100, sum(math.log(max(p, 1e-7)) for p in side)) for side in (of_source, of_target)]
    assert HmmPhrases().score_pairs(found.learned, table).ravel() == pytest.approx(expected, abs=1e-4)


# word-pairs


@given(corpora, st.sampled_from([0, 0.3001]))
def test_word_pairs_count_expected_links(triples, threshold):
    training = aligned(*triples, score=0.75)
    counts = expected_links(training)
    expected = {
        (f, e or ""): n for (f, e), n in counts.items() if f and conditional(counts, (f, e), 0) >= threshold
    }
    assert counts_of(WordPairs(threshold=threshold), training) == pytest.approx(expected)


def test_a_deletion_lies_after_the_last_link_and_is_penalised():
    training = aligned(("a b", "x y", "1-1"), ("c d e", "x y", "1-0"))
    found = WordPairs().extract(training)
    assert [box for box in found.boxes.tolist() if box[3] == box[4]] == [
        (0, 0, 1, 0, 0),
        (1, 0, 1, 0, 0),
        (1, 2, 3, 1, 1),
    ]
    table = count_phrases([found], training.workers).table
    values = dict(zip(pairs_of(table), WordPairs().score_pairs({}, table)))
    assert values == {("a", ""): -1, ("b", "y"): 0, ("c", ""): -1, ("d", "x"): 0, ("e", ""): -1}
    assert counts_of(WordPairs(deletion=False), training) == {("b", "y"): 1, ("d", "x"): 1}


def test_word_pairs_can_come_from_model_1_whatever_the_aligner():
    training = aligned(
        ("das haus", "the house", ""), ("das buch", "the book", ""), ("ein buch", "a book", "")
    )
    by_ibm1 = attrs.evolve(training, alignment=Ibm1().train(training)[1])
    counts = counts_of(WordPairs(lexicon="ibm1"), training)
    assert counts == counts_of(WordPairs(), by_ibm1)
    assert counts["haus", "house"] > counts.get(("haus", "the"), 0)


# bracket-phrases


def cross(a, b):
    return a[0] < b[0] < a[1] < b[1] or b[0] < a[0] < b[1] < a[1]


@given(corpora, st.integers(1, 8))
def test_brackets_equal_brute_force(triples, max_length):
    training = aligned(*triples)
    corpus, links, tight, expected = training.corpus, training.links, {}, []
    for row in range(len(corpus)):
        sources, targets = {i for i, _ in links[row]}, {j for _, j in links[row]}
        for s, t, a, b in consistent_boxes(corpus, links, row, max_length):
            if {s, t - 1} <= sources and {a, b - 1} <= targets:
                tight[row, s, t, a, b] = (*corpus.source[row][s:t], *corpus.target[row][a:b])
    counts, nodes = Counter(tight.values()), []
    for row, s, t, a, b in sorted(tight, key=lambda box: -counts[tight[box]]):
        if not any(cross((s, t), span) for other, span in nodes if other == row):
            nodes.append((row, (s, t)))
            left = max((i + 1 for i, _ in links[row] if i < s), default=0)
            top = max((j + 1 for _, j in links[row] if j < a), default=0)
            boxes = {(row, s, t, a, b), (row, left, t, top, b)}
            expected += [box for box in boxes if max(box[2] - box[1], box[4] - box[3]) <= max_length]
    assert sorted(BracketPhrases(max_length=max_length).extract(training).boxes.tolist()) == sorted(expected)


def test_ties_go_to_the_brackets_that_recur():
    counts = counts_of(
        BracketPhrases(), aligned(("a b c", "x y z", "0-0 1-1 2-2"), ("b c", "y z", "0-0 1-1"))
    )
    assert counts["b c", "y z"] == 2
    assert ("a b", "x y") not in counts


def test_the_parsers_links_give_a_binary_tree():
    training = Training(samples.corpus(), Workers(1))
    links = BilingualBracketing().train(training)[1].forward
    boxes = BracketPhrases(max_length=100).extract(attrs.evolve(training, links=links)).boxes.tolist()
    for row in range(len(links)):
        spans = [box[1:3] for box in boxes if box[0] == row]
        nodes = {tuple(link for link in links[row] if s <= link[0] < t) for s, t in spans}
        assert len(nodes) == max(2 * len(links[row]) - 1, 0)


# With other plugins


@pytest.mark.parametrize(
    ("extractor", "others"),
    list(
        product(
            ["hmm-phrases", "word-pairs", "bracket-phrases", "alignment-templates", "syntactic-phrases"],
            [
                ("ist-itg", "tree-rotation", "stack"),
                ("itg", "syntactic-weighting", "word-pairs", "hmm-phrases"),
            ],
        )
    ),
)
def test_an_extractor_translates_with_other_plugins(extractor, others):
    pipeline = Pipeline.preset().remove("consistent-phrases", "mira").add(extractor)
    for name in others:
        pipeline = pipeline.add(name)
    model = samples.with_parser(pipeline).train(Corpus.from_pairs(phrasebook("train")), jobs=1, cache=False)
    translation = model.explain("quiero la maleta")
    assert {"the", "suitcase"} <= {*translation.text.lower().rstrip(".").split()}
    assert translation.score == pytest.approx(sum(share.score for share in translation.shares), abs=1e-3)
