import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrase_support import (
    consistent_boxes,
    golden_scores,
    golden_training,
    linked_pairs,
    pairs_of,
    trained_on,
)
from phraseloom.api import BOX, Workers
from phraseloom.counting import count_phrases
from phraseloom.plugins.reordering.orientations import LEFT, MONO, RIGHT, SWAP, orientation_scores


def probabilities(phrases, model, orientations, smoothing=0.5, moses_quirks=False):
    scores = orientation_scores(phrases, model, orientations, smoothing, moses_quirks, Workers(2))
    assert len(np.unique(scores.distributions, axis=0)) == len(scores.distributions)
    return np.exp(np.hstack([scores.distributions[scores.backward], scores.distributions[scores.forward]]))


def test_worked_example():
    phrases = trained_on(*[("a", "x", "0-0")] * 3, ("a b", "y x", "0-1 1-0")).phrases
    row = pairs_of(phrases.table).index(("a", "x"))
    assert probabilities(phrases, "word", "msd")[row, :3] == pytest.approx([0.6364, 0.2727, 0.0909], abs=1e-4)


def orientations_by_definition(box, links, lengths, neighbours):
    s, t, a, b = box
    points = {*links, (-1, -1), lengths}

    def judge(mono_point, swap_point, mono_box, swap_box, leftwards):
        if (mono_point in points and swap_point not in points) or mono_box:
            return MONO
        if (swap_point in points and mono_point not in points) or swap_box:
            return SWAP
        return LEFT if leftwards else RIGHT

    above, below = [box for box in neighbours if box[3] == a], [box for box in neighbours if box[2] == b]
    before = [i for i, j in links if j == max((j for _, j in links if j < a), default=None)]
    after = [i for i, j in links if j == min((j for _, j in links if j >= b), default=None)]
    touching = any(box[1] == s for box in above), any(box[0] == t for box in above)
    yield judge((s - 1, a - 1), (t, a - 1), *touching, before and min(before) >= t)
    touching = any(box[0] == t for box in below), any(box[1] == s for box in below)
    yield judge((t, b), (s - 1, b), *touching, after and max(after) < s)


@pytest.mark.parametrize("model", ["word", "phrase", "hierarchical"])
@given(st.lists(linked_pairs(7), max_size=5), st.integers(1, 3))
def test_equals_brute_force(model, triples, max_length):
    training = trained_on(*triples, max_length=max_length)
    corpus, links, phrases = training.corpus, training.links, training.phrases
    longest = {"word": 0, "phrase": max_length, "hierarchical": 7}[model]
    neighbours = [list(consistent_boxes(corpus, links, n, longest)) for n in range(len(corpus))]
    counts = np.zeros((len(phrases.table), 2, 4))
    for (n, *box), row in zip(phrases.occurrences[0].boxes.tolist(), phrases.rows[0]):
        lengths = len(corpus.source[n]), len(corpus.target[n])
        counts[row, [0, 1], list(orientations_by_definition(box, links[n], lengths, neighbours[n]))] += 1

    for name, seen in ("mslr", counts), ("msd", np.add.reduceat(counts, [MONO, SWAP, LEFT], axis=2)):
        expected = (seen + 0.5) / (seen + 0.5).sum(axis=2, keepdims=True)
        np.testing.assert_allclose(probabilities(phrases, model, name).ravel(), expected.ravel(), rtol=1e-5)


def test_counts_of_several_extractors_add_up():
    (first,) = trained_on(("a", "x", "0-0")).phrases.occurrences
    (second,) = trained_on(("a b", "y x", "0-1 1-0")).phrases.occurrences
    second = attrs.evolve(second, boxes=np.array([(0, 0, 1, 1, 2)], BOX), counts=np.float32([0.25]))
    found = probabilities(count_phrases([first, second], Workers(1)), "word", "msd", smoothing=0)
    np.testing.assert_allclose(found, [[0.8, 0.2, 0, 0.8, 0, 0.2]], atol=1e-6)


@pytest.mark.shared
@pytest.mark.parametrize(
    ("model", "orientations", "name"), [("word", "msd", "wbe"), ("hierarchical", "mslr", "hier")]
)
def test_equals_moses(model, orientations, name):
    phrases = golden_training().phrases
    expected = golden_scores(f"reordering-table.{name}-{orientations}-bidirectional-fe.gz", phrases.table)
    np.testing.assert_allclose(
        probabilities(phrases, model, orientations, moses_quirks=True), expected, rtol=1e-4
    )
