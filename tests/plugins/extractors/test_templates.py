import math
from collections import Counter, defaultdict
from itertools import product
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrase_support import consistent_boxes, trained_on
from phraseloom import Corpus, Model, Pipeline
from phraseloom.api import Batch, Options, Text, Workers
from phraseloom.cli.demo import phrasebook
from phraseloom.plugins.extractors.templates import AlignmentTemplates


def proposals(training, line, **options):
    """Values by (start, end, target), with first letters as classes and nothing in the table."""
    plugin, corpus, table = (
        AlignmentTemplates(min_count=1, **options),
        training.corpus,
        training.phrases.table,
    )
    classes = [
        np.array([ord(word[0]) - ord("a") for word in text.vocabulary.words], np.int32)
        for text in (corpus.source, corpus.target)
    ]
    learned = plugin.generalise(training.phrases.occurrences[0], classes, Workers(1))
    none = np.empty(0, np.int32)
    source = Text.from_lines([line]).within(corpus.source.vocabulary)
    found = plugin.propose(learned, Batch(source, Options(none, none, none, none), table, none, table, none))
    found.links.check(
        Corpus(Text.from_sentences(source[0][s:t] for s, t in zip(found.start, found.end)), found.targets), ""
    )
    return dict(
        zip(zip(found.start.tolist(), found.end.tolist(), found.targets.lines()), found.values.tolist())
    )


def test_worked_example():
    swapped, straight = "0-1 1-0", "0-0 1-1"
    training = trained_on(
        *[("a0 n0", "n0 a0", swapped)] * 3,
        ("a0 n0", "a0 n0", straight),
        *[("a1", "a1", "0-0")] * 4,
        ("a1", "a2", "0-0"),
        ("n1", "n1", "0-0"),
        ("n1", "n2", "0-0"),
    )
    template, slots, _, proposed = proposals(training, "a1 n1")[0, 2, "n1 a1"]
    assert (math.exp(template), math.exp(template + slots), proposed) == pytest.approx((0.75, 0.3, 1))


def test_a_slot_takes_its_three_best_words():
    training = trained_on(*[("a", f"x{n}", "0-0") for n in range(6) for _ in range([2, 6, 1, 5, 3, 4][n])])
    assert {target for *_, target in proposals(training, "a", limit=9)} == {"x1", "x3", "x5"}


def test_a_slot_with_two_links_takes_the_best_means():
    lone = [(f, f"x{f}{n}", "0-0") for f in "ab" for n in range(3) for _ in range(3)]
    training = trained_on(*lone, *[("a b", "x", "0-0 1-0")] * 2)
    best = proposals(training, "a b")[0, 2, "x"]
    assert math.exp(best[1]) == pytest.approx(2 / 11)


@st.composite
def pairs(draw):
    """No class has more than three words, so every one that can fill a slot does."""
    source = draw(st.lists(st.sampled_from(["a0", "a1", "b0"]), min_size=1, max_size=3))
    target = draw(st.lists(st.sampled_from(["x0", "x1", "x2", "y0"]), min_size=1, max_size=3))
    cells = [f"{i}-{j}" for i, j in product(range(len(source)), range(len(target)))]
    return (
        " ".join(source),
        " ".join(target),
        " ".join(draw(st.lists(st.sampled_from(cells), min_size=1, max_size=3))),
    )


def brute_force(training, words):
    """The best total of each translation of a span."""
    corpus, counts, templates, best = training.corpus, Counter(), Counter(), defaultdict(float)
    for row, (source, target) in enumerate(zip(corpus.source, corpus.target)):
        links = training.links[row]
        counts.update((source[i], target[j]) for i, j in links)
        counts.update((f, None) for i, f in enumerate(source) if all(i != link[0] for link in links))
        counts.update((None, e) for j, e in enumerate(target) if all(j != link[1] for link in links))
        for s, t, a, b in consistent_boxes(corpus, training.links, row, 3):
            if [f[0] for f in source[s:t]] == [f[0] for f in words]:
                templates[
                    tuple(e[0] for e in target[a:b]), tuple((i - s, j - a) for i, j in links if s <= i < t)
                ] += 1

    def given_(side, pair):
        return counts[pair] and counts[pair] / sum(
            counts[other] for other in counts if other[side] == pair[side]
        )

    for (slots, links), count in templates.items():
        for target in product(
            *([e for e in corpus.target.vocabulary.words if e[0] == slot] for slot in slots)
        ):
            total = count / templates.total()
            for at, e in enumerate(target):
                total *= mean(given_(0, (f, e)) for f in [words[i] for i, j in links if j == at] or [None])
            for at, f in enumerate(words):
                total *= max(
                    mean(given_(1, (f, e)) for e in [target[j] for i, j in links if i == at] or [None]), 1e-7
                )
            best[" ".join(target)] = max(best[" ".join(target)], total)
    return {target: math.log(total) for target, total in best.items() if total}


@given(st.lists(pairs(), min_size=1, max_size=4), st.data(), st.sampled_from([1, 3, 100]))
def test_equals_brute_force(triples, data, limit):
    training = trained_on(*triples, max_length=3)
    words = data.draw(
        st.lists(st.sampled_from(training.corpus.source.vocabulary.words), min_size=1, max_size=3)
    )
    found, expected = proposals(training, " ".join(words), limit=limit), brute_force(training, words)
    totals = {target: sum(values[:3]) for (s, t, target), values in found.items() if t - s == len(words)}
    assert totals == pytest.approx({target: expected[target] for target in totals}, abs=1e-4)
    assert sorted(totals.values()) == pytest.approx(sorted(expected.values())[-limit:], abs=1e-4)


def test_no_template_takes_an_unknown_word():
    assert [*proposals(trained_on(("a0 a0", "x x", "0-0 1-1")), "a0 a9")] == [(0, 1, "x")]


def test_a_saved_model_reorders_a_span_that_it_never_saw(tmp_path):
    nouns, adjectives = ["cat", "dog", "cow", "hen"], ["red", "big", "old", "shy"]
    seen = [
        (f"{noun.upper()} {adjective.upper()}", f"{adjective} {noun}")
        for noun, adjective in product(nouns, adjectives)
    ][1:]
    (tmp_path / "links").write_text("0-1 1-0\n" * len(seen))
    pipeline = Pipeline(
        ["given-links", "alignment-templates", "ngram-lm", "distortion", "cube"],
        {
            "given-links": {"path": tmp_path / "links"},
            "alignment-templates": {"classes": 2},
            "distortion": {"limit": 0},
        },
    )
    model = pipeline.train(Corpus.from_pairs(seen))
    model.save(tmp_path / "model")
    (tmp_path / "model/weights.toml").write_text(
        (tmp_path / "model/weights.toml").read_text().replace("-2.0", "0.0")
    )
    model = Model.load(tmp_path / "model")
    assert model.translate("CAT RED") == "red cat"
    assert [phrase.origin for phrase in model.explain("DOG BIG").phrases] == ["table"]


def test_the_table_can_be_kept_to_single_source_words():
    pipeline = (
        Pipeline.preset().remove("consistent-phrases", "mira").add("alignment-templates", literal_length=1)
    )
    table = pipeline.train(Corpus.from_pairs(phrasebook("train")), cache=False).table
    assert (table.sources.lengths.max(), table.targets.lengths.max()) == (1, 3)
