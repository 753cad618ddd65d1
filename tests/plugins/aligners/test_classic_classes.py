import math
from collections import Counter
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phraseloom.api import Text
from phraseloom.plugins.classes import induce_classes


def likelihood(text, classes):
    """Of the bigram model over classes, leaving out what they can't change."""
    rows = ([-1, *classes[row].tolist(), -1] for row in text.ids.rows())
    bigrams = Counter(bigram for row in rows for bigram in pairwise(row))
    sizes = Counter(classes[text.ids.values].tolist())
    return sum(n * math.log(n) for n in bigrams.values()) - 2 * sum(n * math.log(n) for n in sizes.values())


def test_keeps_parts_of_speech_apart():
    random = np.random.default_rng(0)
    parts = [["the", "a"], ["big", "red", "old"], ["dog", "cat", "cow", "hen"], ["runs", "eats", "sits"]]
    text = Text.from_sentences([[str(random.choice(part)) for part in parts] for _ in range(200)])
    classes = induce_classes(text, 8)
    found = [set(classes[text.vocabulary.find(part)].tolist()) for part in parts]
    assert sum(map(len, found)) == len(set().union(*found))


@given(st.lists(st.lists(st.sampled_from("abcdefg"), max_size=12), max_size=8), st.integers(1, 4))
def test_no_single_move_raises_the_likelihood(sentences, count):
    text = Text.from_sentences(sentences)
    classes = induce_classes(text, count)
    assert len(classes) == len(text.vocabulary)
    assert set(classes.tolist()) <= set(range(count))
    for word, other in np.ndindex(len(classes), count):
        moved = classes.copy()
        moved[word] = other
        assert likelihood(text, moved) <= likelihood(text, classes) + 1e-5
