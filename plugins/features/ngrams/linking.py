"""Linking listed n-grams to their contexts and suffixes, and restoring those that pruning took out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from phraseloom.api import Array, Ragged, number_keys
from phraseloom.plugins.features.ngrams.levels import Level, Listing


class RepeatError(Exception):
    """A row of a listing repeats an earlier one."""

    def __init__(self, order: int, row: int) -> None:
        self.order, self.row = order, row


def link(listings: Sequence[Listing]) -> list[Level]:
    """The levels of a model whose unigrams list every word.

    A context or suffix that is missing gets the score that backing off gives it, so no score changes.
    """
    links = _links(listings)
    words, scores, backoffs = listings[0]
    by_word, root = np.argsort(words[:, 0]), np.zeros(len(words), np.int32)
    levels = [Level(words[by_word, 0], root, root, scores[by_word], backoffs[by_word])]
    for listing, (word, context, suffix) in zip(listings[1:], links):
        restored = slice(len(listing.words), None)
        scores = levels[-1].backoff[context[restored]] + levels[-1].score[suffix[restored]]
        score = np.concatenate([listing.score, scores])
        backoff = np.concatenate([listing.backoff, np.zeros_like(scores)])
        levels.append(Level(word, context, suffix, score, backoff))
    levels[-1].backoff[:] = 0  # The longest n-grams are never a context, whatever a file says.
    return levels


def _links(listings: Sequence[Listing]) -> list[tuple[Array, Array, Array]]:
    """The last word, context and suffix of each n-gram from bigrams up. Missing n-grams follow the listed."""
    links: list[tuple[Array, Array, Array]] = []
    longer = np.empty((0, len(listings) + 1), np.int32)
    for listed, _, _ in reversed(listings):
        hashes = np.concatenate([_hashes(rows) for rows in (listed, longer[:, :-1], longer[:, 1:])])
        numbers, firsts = number_keys(hashes)
        own, context, suffix = np.split(numbers, [len(listed), len(listed) + len(longer)])
        if len(repeats := np.flatnonzero(own != np.arange(len(own)))):
            raise RepeatError(listed.shape[1], int(repeats[0]))
        if listed.shape[1] == 1:  # A unigram's row is its word.
            context, suffix = longer.T
        links.insert(0, (longer[:, -1].copy(), context.copy(), suffix.copy()))
        contexts, suffixes = _split_at(firsts[len(listed) :] - len(listed), len(longer))
        longer = np.concatenate([listed, longer[contexts, :-1], longer[suffixes, 1:]])
    return links[:-1]


def _split_at(places: Array, middle: int) -> tuple[Array, Array]:
    """Ascending places in two arrays that were joined, as places in each."""
    return places[places < middle], places[places >= middle] - middle


def _hashes(rows: Array) -> Array:
    return Ragged(rows.flatten(), np.arange(len(rows) + 1) * rows.shape[1]).hashes()
