"""The n-grams of a back-off model, as columns for each order."""

from __future__ import annotations

from typing import NamedTuple

from phraseloom.api import Array, Vocabulary

UNKNOWN, START, END = range(3)
MARKERS = 3
"""A model numbers the three markers first, so no word can be mistaken for one. Its vocabulary follows."""


class Level(NamedTuple):
    """The n-grams of one order. Unigram `i` is word `i`, and has 0 for its context and its suffix."""

    word: Array  # int32: the last word
    context: Array  # int32: the row, one level down, of the n-gram without its last word
    suffix: Array  # int32: the row, one level down, of the n-gram without its first word
    score: Array  # float32: ln p(word | context)
    backoff: Array  # float32: ln of the back-off weight of the n-gram as a context


class Ngrams(NamedTuple):
    """A back-off model in which the context and the suffix of every n-gram are listed too."""

    vocabulary: Vocabulary
    levels: list[Level]  # from unigrams up


class Listing(NamedTuple):
    """The n-grams of one order, spelt out."""

    words: Array  # int32[n-grams, order]
    score: Array  # float32, as in a `Level`
    backoff: Array
