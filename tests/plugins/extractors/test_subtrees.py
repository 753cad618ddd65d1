"""`syntactic-phrases` and `syntactic-weighting`."""

from collections import Counter

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrase_support import consistent_boxes, linked_pairs, pairs_of, parse_links, trained
from phraseloom import Pipeline
from phraseloom.api import (
    PAIR_SCORES,
    Corpus,
    InputError,
    PipelineError,
    Training,
    Tree,
    Trees,
    Workers,
    count_phrases,
)
from phraseloom.plugins.extractors.syntactic import SyntacticPhrases
from phraseloom.plugins.features.phrase_probability import PhraseProbability
from phraseloom.plugins.features.syntactic_weighting import SyntacticWeighting


def constituents(words, *spans):
    return Tree(words, ["X"] * len(words), spans=spans, labels=["XP"] * len(spans))


@st.composite
def parsed(draw, words):
    """A tree of either kind, and the spans of its subtrees."""
    heads, spans = [-1] * len(words), []

    def grow(start, end, head):
        """Cut a stretch into subtrees that hang from a word."""
        while start < end:
            stop = end if head < 0 else draw(st.integers(start + 1, end))
            own = draw(st.integers(start, stop - 1))
            heads[own] = head
            spans.append((start, stop))
            grow(start, own, own)
            grow(own + 1, stop, own)
            start = stop

    grow(0, len(words), -1)
    dependencies = Tree(words, ["X"] * len(words), heads=heads, relations=["dep"] * len(words))
    tree = draw(st.sampled_from([dependencies, constituents(words, *spans)]))
    return tree, {*spans, *((word, word + 1) for word in range(len(words)))}


@given(st.data(), st.lists(linked_pairs(), min_size=1, max_size=4), st.sampled_from([[0], [1], [0, 1]]))
def test_both_equal_brute_force(data, triples, sides):
    parses = {side: [data.draw(parsed(triple[side].split())) for triple in triples] for side in sides}
    trees = [Trees.of(tree for tree, _ in parses[side]) if side in sides else None for side in (0, 1)]
    corpus = Corpus.from_pairs(triple[:2] for triple in triples).with_trees(*trees)
    training = trained(corpus, parse_links(links for *_, links in triples), 4)
    expected, counts, totals = [], Counter(), Counter()
    for row in range(len(corpus)):
        for s, t, a, b in consistent_boxes(corpus, training.links, row, 4):
            is_syntactic = all([(s, t), (a, b)][side] in parses[side][row][1] for side in sides)
            expected += [(row, s, t, a, b)] * is_syntactic
            source, target = " ".join(corpus.source[row][s:t]), " ".join(corpus.target[row][a:b])
            counts[source, target] += 1 + is_syntactic
            totals.update(dict.fromkeys([source, target], 1 + is_syntactic))
    assert sorted(SyntacticPhrases(max_length=4).extract(training).boxes.tolist()) == expected
    if counts:
        doubled = [
            counts[f, e] / totals[given] for f, e in pairs_of(training.phrases.table) for given in (e, f)
        ]
        scores = SyntacticWeighting(literal=True).train(training)[PAIR_SCORES]
        assert np.exp(scores).ravel() == pytest.approx(doubled, rel=1e-5)


def worked_example():
    """`x` translates `a b` three times, where that is a subtree, and `c d` twice, where it isn't."""
    corpus = Corpus.from_pairs([("a b e", "x y")] * 3 + [("c d e", "x y")] * 2)
    trees = [constituents([*"abe"], (0, 2))] * 3 + [constituents([*"cde"], (1, 3))] * 2
    return trained(corpus.with_trees(Trees.of(trees)), parse_links(["0-0 1-0 2-1"] * 5))


def probability(feature, training):
    row = pairs_of(training.phrases.table).index(("a b", "x"))
    return np.exp(feature.train(training)[PAIR_SCORES][row, 0])


def test_worked_example():
    training, plain = worked_example(), PhraseProbability(smoothing="none")
    filtered = attrs.evolve(
        training, phrases=count_phrases([SyntacticPhrases().extract(training)], Workers(1))
    )
    assert probability(plain, training) == pytest.approx(0.6)
    assert probability(SyntacticWeighting(literal=True, factor=1), training) == pytest.approx(0.6)
    assert probability(SyntacticWeighting(literal=True), training) == pytest.approx(0.75)
    assert probability(plain, training) * probability(SyntacticWeighting(), training) == pytest.approx(0.75)
    assert probability(plain, filtered) == pytest.approx(1)


def test_a_clause_is_a_subtree_with_and_without_its_stop():
    words = ["dogs", "bark", "."]
    tree = Tree(words, ["NOUN", "VERB", "PUNCT"], heads=[1, -1, 1], relations=["nsubj", "root", "punct"])
    corpus = Corpus.from_pairs([("a b c", "dogs bark .")]).with_trees(target=Trees.of([tree]))
    boxes = SyntacticPhrases().extract(Training(corpus, links=parse_links(["0-0 1-1 2-2"]))).boxes
    assert [box[3:] for box in boxes.tolist()] == [(0, 1), (0, 2), (0, 3), (1, 2), (2, 3)]


def test_the_value_and_the_remarks_count_the_outputs_syntactic_phrases(tmp_path):
    (tmp_path / "links").write_text("0-0 1-0 2-1\n" * 5)
    pipeline = Pipeline(
        ["given-links", "consistent-phrases", "phrase-probability", "syntactic-weighting", "cube"],
        {"given-links": {"path": tmp_path / "links"}},
    )
    translation = pipeline.train(worked_example().corpus).explain("a b c d")
    assert translation.text == "x x"
    assert [share.value for share in translation.shares if share.name == "syntactic"] == [1]
    assert translation.remarks["syntactic-weighting"] == ["a b → x", "1 of 2 phrases are syntactic"]


def test_the_dev_set_needs_trees_only_to_be_searched_or_split_by_them():
    pipeline = Pipeline(["ibm1", "syntactic-phrases", "syntactic-weighting", "cube", "mira"])
    trees = Trees.of([constituents(["a", "b", "."], (0, 2))])
    spaced, raw = (Corpus.from_pairs([(line, "x y .")]) for line in ("a b .", "a b."))
    assert pipeline.train(spaced.with_trees(trees), spaced, jobs=1).summary.dev_scores
    with pytest.raises(InputError, match="split by its source trees, so the dev set needs them too"):
        pipeline.train(raw.with_trees(trees).take(range(1)), raw)
    with pytest.raises(InputError, match="ist-itg reads source trees as it translates"):
        pipeline.add("ist-itg").train(spaced.with_trees(trees), spaced)


@pytest.mark.parametrize("name", ["syntactic-phrases", "syntactic-weighting"])
def test_without_trees_it_says_what_to_give(name):
    with pytest.raises(PipelineError, match="--source-trees, --target-trees or both"):
        Pipeline.preset().add(name).check()
