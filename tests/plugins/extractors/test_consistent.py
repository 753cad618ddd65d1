import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrase_support import consistent_boxes, linked_pairs, pairs_of, trained_on
from phraseloom.plugins.extractors.consistent import ConsistentPhrases

EXAMPLE = ("a b c", "w x y z", "0-0 1-3 2-2")


def test_worked_example():
    pairs = sorted(map("/".join, pairs_of(trained_on(EXAMPLE).phrases.table)))
    assert pairs == ["a b c/w x y z", "a/w", "a/w x", "b c/x y z", "b c/y z", "b/z", "c/x y", "c/y"]


@pytest.mark.parametrize(("max_length", "pairs"), [(3, 7), (2, 6), (1, 3)])
def test_longer_pairs_are_left_out(max_length, pairs):
    assert len(trained_on(EXAMPLE, max_length=max_length).phrases.table) == pairs


@given(st.lists(linked_pairs(9), max_size=8), st.integers(1, 10))
def test_equals_brute_force(triples, max_length):
    training = trained_on(*triples, max_length=max_length)
    expected = [
        (sentence, *box)
        for sentence in range(len(triples))
        for box in consistent_boxes(training.corpus, training.links, sentence, max_length)
    ]
    assert sorted(training.phrases.occurrences[0].boxes.tolist()) == expected


def test_a_long_corpus_is_cut_into_shards_without_loss():
    table = trained_on(*[EXAMPLE] * 40_000).phrases.table
    assert table.counts.tolist() == [40_000] * 8


def test_max_length_must_be_positive():
    with pytest.raises(ValueError, match="max_length"):
        ConsistentPhrases(max_length=0)
