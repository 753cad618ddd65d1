"""Word translation probabilities in both directions, for kernels to look up."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import (
    EMPTY_HASH,
    Array,
    Corpus,
    Int,
    Links,
    Record,
    Records,
    check_array,
    extend_hash,
    kernel,
    require,
)

NULL = -1
"""What a word is paired with, as far as it has no link."""

FLOOR = 1e-7
"""The least probability of a word, given the other side of its pair."""

_ENTRY = np.dtype([("key", np.int64), ("of_source", np.float32), ("of_target", np.float32)])


class WordTable(NamedTuple):
    """Pairs of words, of which either may be `NULL`."""

    source: Array  # int32
    target: Array  # int32
    of_source: Array  # float32: the probability of the source word, given the target word
    of_target: Array  # float32

    @classmethod
    def of(cls, corpus: Corpus, links: Links) -> WordTable:
        """Each link counts as its score, and `NULL` gets what a word's links fall short of 1."""
        source, target = (text.ids.values.astype(np.int64) + 1 for text in (corpus.source, corpus.target))
        source_places, target_places = links.tokens(corpus)
        keys = np.concatenate([source[source_places] << 32 | target[target_places], source << 32, target])
        alone = unlinked(source_places, links, len(source)), unlinked(target_places, links, len(target))
        shares = np.concatenate([links.scores, *alone])
        distinct, numbers = np.unique(keys[shares > 0], return_inverse=True)
        counts = np.bincount(numbers, shares[shares > 0])
        source, target = distinct >> 32, distinct & 0xFFFFFFFF
        of_source, of_target = (counts / np.bincount(given, counts)[given] for given in (target, source))
        words = (side.astype(np.int32) - 1 for side in (source, target))
        return cls._make([*words, of_source.astype(np.float32), of_target.astype(np.float32)])

    def hashed(self) -> Records:
        """An open hash table for `look_up`, in which an empty place has key 0."""
        entries = np.zeros(2 << len(self.source).bit_length(), _ENTRY)
        _enter(self, entries)
        return entries


def check_entries(entries: Records) -> None:
    """Check that every `look_up` in a saved hash table ends."""
    check_array(entries, _ENTRY, None)
    require(len(entries).bit_count() == 1 and not entries["key"].all(), "its table of words has no room")


def unlinked(places: Array, links: Links, words: int) -> Array:
    """For each word of one side, by how much its links' scores fall short of 1, given their ends there."""
    shortfall: Array = np.maximum(1 - np.bincount(places, links.scores, words), 0)
    return shortfall.astype(np.float32)


@kernel(inline=True)
def _key(source: Int, target: Int) -> Int:
    return (np.int64(source) + 1) << 32 | (np.int64(target) + 1)


@kernel(inline=True)
def look_up(entries: Records, source: Int, target: Int) -> Record:
    """The `of_source` and `of_target` of two words, which are 0 if they were never linked."""
    key, mask = _key(source, target), np.uint64(len(entries) - 1)
    place = extend_hash(EMPTY_HASH, key) & mask
    while entries[place].key != key and entries[place].key != 0:
        place = (place + np.uint64(1)) & mask
    return entries[place]


@kernel
def _enter(table: WordTable, entries: Records) -> None:
    for pair in range(len(table.source)):
        entry = look_up(entries, table.source[pair], table.target[pair])
        entry.key = _key(table.source[pair], table.target[pair])
        entry.of_source, entry.of_target = table.of_source[pair], table.of_target[pair]
