import math
from collections import Counter, defaultdict
from statistics import mean

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrase_support import golden_scores, golden_training, linked_pairs, pairs_of, parse_links, trained_on
from phraseloom.api import BOX, Corpus, Occurrences
from phraseloom.counting import count_phrases
from phraseloom.plugins.features.lexical_weighting import LexicalWeighting
from support import GOLDEN

EXAMPLE = [
    ("a b", "x y", "0-0 1-1"),
    ("a b", "x y", "0-0 1-0 1-1"),
    ("a b", "x y", "0-0"),
    ("b c", "y", "0-0"),
]


def weights(training, **options):
    scores = LexicalWeighting(**options).train(training)["pair-scores"]
    return dict(zip(pairs_of(training.phrases.table), np.exp(scores).tolist()))


def lexical_table(training, direction):
    lexicon = LexicalWeighting().train(training)["lexicon"]
    sources = np.array([*training.corpus.source.vocabulary.words, "NULL"])[lexicon["source"]]
    targets = np.array([*training.corpus.target.vocabulary.words, "NULL"])[lexicon["target"]]
    return dict(zip(zip(sources.tolist(), targets.tolist()), lexicon[direction].tolist()))


def test_worked_example():
    training = trained_on(*EXAMPLE)
    table = lexical_table(training, "source-given-target")
    assert [table[pair] for pair in [("a", "x"), ("b", "x"), ("b", "y"), ("b", "NULL")]] == [
        0.75,
        0.25,
        0.75,
        0.5,
    ]
    assert weights(training, links="maximum")["a b", "x y"][0] == pytest.approx(0.5625)


def word_pairs(words, given, links):
    """For each word, its pairs with the words that it is linked to, or with None."""
    return [
        [(word, given[j]) for i, j in links if i == at] or [(word, None)] for at, word in enumerate(words)
    ]


def best_weights(corpus, links, boxes):
    """The highest weight of each source phrase given each target phrase."""
    counts, totals, best = Counter(), Counter(), defaultdict(float)
    for source, target, linked in zip(corpus.source, corpus.target, links):
        counts.update(pair for pairs in word_pairs(source, target, linked) for pair in pairs)
        totals.update(word for j, word in enumerate(target) if all(j != link[1] for link in linked))
    for (_, given_word), count in counts.items():
        totals[given_word] += count
    for sentence, s, t, a, b in boxes:
        source, target = corpus.source[sentence], corpus.target[sentence]
        words = word_pairs(source, target, links[sentence])[s:t]
        weight = math.prod(mean(counts[pair] / totals[pair[1]] for pair in pairs) for pairs in words)
        pair = " ".join(source[s:t]), " ".join(target[a:b])
        best[pair] = max(best[pair], weight)
    return best


@given(st.lists(linked_pairs(3), max_size=10))
def test_maximum_equals_brute_force(triples):
    training = trained_on(*triples)
    links, boxes = (
        [training.links[n] for n in range(len(triples))],
        training.phrases.occurrences[0].boxes.tolist(),
    )
    direct = best_weights(training.corpus, links, boxes)
    flipped = [[(j, i) for i, j in linked] for linked in links], [(n, a, b, s, t) for n, s, t, a, b in boxes]
    inverse = best_weights(training.corpus.swapped(), *flipped)
    expected = {(f, e): pytest.approx([direct[f, e], inverse[e, f]], rel=1e-5) for f, e in direct}
    assert weights(training, links="maximum") == expected


def test_a_link_that_the_corpus_lacks_counts_as_seen_once():
    training = trained_on(*EXAMPLE)
    new, known = Corpus.from_pairs([("new", "x")]), training.corpus
    corpus = Corpus(new.source.within(known.source.vocabulary), new.target.within(known.target.vocabulary))
    found = Occurrences(corpus, parse_links(["0-0"]), np.array([(0, 0, 1, 0, 1)], BOX))
    training = attrs.evolve(training, phrases=count_phrases([found], training.workers))
    assert weights(training) == {("new", "x"): pytest.approx([1 / 5, 1])}


def test_logs_are_floored():
    training = trained_on(
        (" ".join(map(str, range(60))), "x", " ".join(f"{i}-0" for i in range(60))), max_length=60
    )
    assert LexicalWeighting().train(training)["pair-scores"].tolist() == [[-100, 0]]


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "direction", "order"),
    [("lex.e2f", "source-given-target", 1), ("lex.f2e", "target-given-source", -1)],
)
def test_lexical_tables_equal_moses(name, direction, order):
    lines = map(str.split, (GOLDEN / name).read_text("utf-8").splitlines())
    expected = {tuple(words[::order]): float(probability) for *words, probability in lines}
    assert lexical_table(golden_training(), direction) == pytest.approx(expected, abs=1e-6)


@pytest.mark.shared
def test_weights_equal_moses():
    training = golden_training()
    expected = np.array(golden_scores("phrase-table.plain.gz", training.phrases.table))[:, [1, 3]]
    found = list(weights(training).values())
    np.testing.assert_allclose(found, expected, atol=1e-5)
    np.testing.assert_allclose(found, expected, rtol=2e-3)  # Moses rounds word probabilities to seven places.
