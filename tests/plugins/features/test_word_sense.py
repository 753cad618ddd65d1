import random
from collections import Counter, defaultdict

import numpy as np
import pytest
from derivation_support import model_with, random_triples, source_of, translations, values_of

from phrase_support import trained_on
from phraseloom.api import Text
from phraseloom.plugins.features.hashed import Context
from phraseloom.plugins.features.linked import linked_corpus
from phraseloom.plugins.features.senses import RARE, SENSES, Chooser
from phraseloom.plugins.features.word_sense import WordSense


def gloss(i, target, links, shift):
    places = [j + shift for k, j in links if k == i]
    unlinked = set(range(len(target))) - {j for _, j in links}
    return tuple(target[j] for j in places if not shift or j in unlinked)


def counted_glosses(triples, shift):
    counts = defaultdict(Counter)
    for source, target, links in triples:
        for i, word in enumerate(source):
            counts[word][gloss(i, target, links, shift)] += 1
    return counts


def scores_of(model, part, words):
    learned = model.learned["word-sense"]
    text = Text.from_sentences([words]).within(model.table.sources.vocabulary)
    return Chooser(**learned[part]).scores(Context.of(text.ids, learned["classes"]))


def expected_values(translation, scores, counts, shift):
    """In context, out of context, and rare. Only the first is read from the model."""

    def values(place, word, wanted):
        listed = dict(counts[word].most_common(SENSES - 1))
        sense = [*listed].index(wanted) + 1 if wanted in listed else RARE
        count = listed.get(wanted, counts[word].total() - sum(listed.values()) + 0.5)
        return np.array(
            [scores[place, sense, 0], np.log(count / (counts[word].total() + 0.5)), sense == RARE]
        )

    total = np.zeros(3)
    for phrase in translation.phrases:
        for i, word in enumerate(phrase.source):
            total += values(phrase.start + i, word, gloss(i, phrase.target, phrase.links, shift))
            total[:2] -= values(phrase.start + i, word, ())[:2] * bool(shift)
    return total


@pytest.mark.parametrize(
    ("index", "part", "shift"), [(0, "translation", 0), (1, "before", -1), (2, "after", 1)]
)
def test_the_search_adds_up_each_words_sense(index, part, shift, tmp_path):
    triples = random_triples()
    model, counts = model_with(WordSense(), triples, tmp_path), counted_glosses(triples, shift)
    for translation in translations(model):
        expected = expected_values(translation, scores_of(model, part, source_of(translation)), counts, shift)
        assert values_of(translation, "word-sense")[3 * index :][:3] == pytest.approx(expected, abs=1e-3)
    scores = scores_of(model, part, ["a", "b"])
    assert np.exp(scores[0, : 1 + len(counts["a"])]).sum(axis=0) == pytest.approx([1, 1], abs=1e-4)


def far_cues():
    """Only the last word, which no phrase can reach, tells the sense of the first and its article."""
    chance, triples = random.Random(0), []
    for _ in range(300):
        cue, article, sense = chance.choice([("river", "A", "SHORE"), ("money", "THE", "BANK")])
        rest = [*chance.choices("abc", k=7), cue]
        links = [(i, i + 1) for i in range(len(rest) + 1)]
        triples.append((["bank", *rest], [article, sense, *map(str.upper, rest)], links))
    return triples


def test_it_chooses_by_a_word_beyond_the_phrase(tmp_path):
    model = model_with(WordSense(), far_cues(), tmp_path)
    for cue, article, sense in ("river", "A", "SHORE"), ("money", "THE", "BANK"):
        assert {article, sense} <= {*model.translate(f"bank c c c c c c c {cue}").split()}


def test_the_weights_dont_depend_on_the_number_of_workers(tmp_path):
    one, two = (model_with(WordSense(), far_cues(), tmp_path, jobs).learned["word-sense"] for jobs in (1, 2))
    assert all(
        np.array_equal(one[part]["weights"], two[part]["weights"]) for part in ("translation", "after")
    )


def test_a_large_corpus_is_sampled_with_its_links(monkeypatch):
    monkeypatch.setattr("phraseloom.plugins.features.linked.ENOUGH_WORDS", 4)
    training = trained_on(*[(f"a{n} b", "x y", f"0-{n % 2}") for n in range(9)])
    corpus, links = linked_corpus(training, 6)
    assert corpus.source.lines() == ["a0 b", "a3 b", "a6 b"]
    assert [links[row] for row in range(3)] == [[(0, 0)], [(0, 1)], [(0, 0)]]
