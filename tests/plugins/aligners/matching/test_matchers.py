"""The matching aligners, from text to links."""

import random
from itertools import islice

import numpy as np
import pytest

from phraseloom import Corpus, Pipeline, WordAligner, score
from phraseloom.api import format_links, read_lines
from phraseloom.plugins.aligners.matching.bracketing import BilingualBracketing
from support import DATA

each = pytest.mark.parametrize("name", ["competitive-linking", "flow-network", "bilingual-bracketing"])


def cipher():
    """Pairs with a word for each word, in which the first two change places."""
    rng, pairs = random.Random(0), []
    for _ in range(200):
        words = rng.sample(range(26), rng.randint(3, 8))
        swapped = [words[1], words[0], *words[2:]]
        pairs.append((" ".join(chr(0x61 + w) for w in words), " ".join(chr(0x430 + w) for w in swapped)))
    return pairs


def train(plugin, pairs, **options):
    return WordAligner.train(Corpus.from_pairs(pairs), Pipeline([plugin]), cache=False, **options)


@each
def test_a_cipher_is_solved_and_a_saved_aligner_agrees(name, tmp_path):
    aligner = train(name, cipher())
    wanted = [[(0, 1), (1, 0), *((i, i) for i in range(2, len(s.split())))] for s, _ in cipher()]
    assert list(aligner.trained_on.links) == wanted
    aligner.save(tmp_path / "saved")
    again = WordAligner.load(tmp_path / "saved").align_corpus(Corpus.from_pairs(cipher()))
    assert format_links(again.links, scores=True) == format_links(aligner.trained_on.links, scores=True)


@each
def test_unseen_words_and_unrelated_pairs_score_lower_but_finitely(name):
    aligner = train(name, cipher())
    aligned = aligner.align_corpus(Corpus.from_pairs([("a new c", "а иной в"), ("a b", "ж з"), ("??", "!")]))
    assert {(0, 0), (2, 2)} <= set(aligned.links[0])
    assert np.isfinite(aligned.scores).all()
    assert aligned.scores[0] > aligned.scores[1:].max()
    assert list(aligner.align_corpus(Corpus.from_pairs([("", "а")])).links) == [[]]


@each
def test_a_dictionary_settles_what_the_corpus_leaves_open(name):
    pairs = [*cipher(), ("dog cat", "Katze Hund")]
    aligner = train(name, pairs, dictionary=[("dog", "Hund"), ("cat", "Katze")])
    assert aligner.trained_on.links[-1] == [(0, 1), (1, 0)]


@each
def test_tiny_corpora(name):
    assert list(train(name, [("a", "x")]).trained_on.links) == [[(0, 0)]]
    pairs = [("das haus", "the house"), ("das buch", "the book"), ("ein buch", "a book")]
    assert list(train(name, pairs).trained_on.links) == [[(0, 0), (1, 1)]] * 3


def test_pairs_too_long_to_parse_are_counted(caplog):
    train(BilingualBracketing(longest=7), cipher())
    assert f"Linked {sum(len(s.split()) > 7 for s, _ in cipher())} pairs of 200" in caplog.text


@pytest.mark.shared
@each
def test_error_rate_on_hansards_for_any_number_of_workers(name):
    folder = DATA / "gold" / "en-fr"
    sides = (
        [*read_lines(folder / f"gold.{side}"), *islice(read_lines(folder / f"train.{side}.gz"), 3000)]
        for side in ("en", "fr")
    )
    pairs, gold = list(zip(*sides)), list(read_lines(folder / "gold.align"))
    one, two = (format_links(train(name, pairs, jobs=jobs).trained_on.links, scores=True) for jobs in (1, 2))
    assert one == two
    assert score(one[: len(gold)], gold, metrics=["aer"])["aer"] < 10
