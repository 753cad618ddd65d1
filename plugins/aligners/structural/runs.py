"""Runs of words as 64-bit keys, so that finders compare the strings of a whole shard at once.

A key stands for a run's letters without spaces, and so doesn't depend on how a text was split into words.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Corpus, Ragged, Records, Text, Trees, lengths_of, runs
from phraseloom.plugins.aligners.structural.hooks import MATCH

_BASE = np.uint64(0x9E3779B97F4A7C15)
_PER_PAIR = np.uint64(0xC2B2AE3D27D4EB4F)

RUN = np.dtype(
    [
        ("start", np.int64),  # among all the words of a text
        ("end", np.int64),
        ("key", np.uint64),
        ("letters", np.int64),
        ("confidence", np.float32),
    ],
    align=True,
)


def keys_of(strings: Sequence[str]) -> Array:
    """A polynomial hash of each string."""
    letters = np.frombuffer("".join(strings).encode("utf-32-le"), np.uint32)
    offsets = Ragged.from_lengths(letters, lengths := lengths_of(strings)).offsets
    following = np.repeat(offsets[1:], lengths) - np.arange(1, len(letters) + 1)
    sums = np.zeros(len(letters) + 1, np.uint64)
    np.cumsum(letters * _scales(following), out=sums[1:])
    return np.diff(sums[offsets])


def _scales(lengths: Array) -> Array:
    """What a key is multiplied by when so many letters are put after it."""
    powers: Array = _BASE ** np.arange(lengths.max(initial=0) + 1, dtype=np.uint64)
    return powers.take(lengths)


def spelled(text: Text, spell: Callable[[str], Iterable[str]]) -> Records:
    """A run of one word for each way to spell each word. `spell` sees each distinct word once."""
    used, numbers = np.unique(text.ids.values, return_inverse=True)
    ways = [list(dict.fromkeys(filter(None, spell(text.vocabulary[word])))) for word in used.tolist()]
    strings = [string for own in ways for string in own]
    chosen = Ragged.from_lengths(np.arange(len(strings)), lengths_of(ways)).take(numbers)
    found = np.ones(len(chosen.values), RUN)
    found["start"], found["end"] = chosen.owners, chosen.owners + 1
    found["key"], found["letters"] = keys_of(strings)[chosen.values], lengths_of(strings)[chosen.values]
    return found


def inflected(trees: Trees, spell: Callable[[str], Iterable[str]]) -> Records:
    """`spelled`, for both the words and the lemmas of some trees."""
    words = spelled(trees.words, spell)
    lemmas = spelled(trees.lemmas, spell)
    lemmas["start"] = np.flatnonzero(np.repeat(trees.lemmas.lengths, trees.words.lengths))[lemmas["start"]]
    lemmas["end"] = lemmas["start"] + 1
    both = np.concatenate([words, lemmas])
    return both[np.unique(both["key"] + both["start"].astype(np.uint64) * _PER_PAIR, return_index=True)[1]]


def lengthened(words: Records, text: Text, longest: int) -> Records:
    """Every run of up to `longest` of some one-word runs that follow each other in a sentence."""
    words = words[np.argsort(words["start"], kind="stable")]
    firsts = words["start"].searchsorted(np.arange(len(text.ids.values) + 2))
    is_open = np.ones(len(text.ids.values) + 1, np.bool_)
    is_open[text.ids.offsets] = False
    found = [words]
    for _ in range(longest - 1):
        heads = found[-1][is_open[found[-1]["end"]]]
        following = runs(firsts[heads["end"]], firsts[heads["end"] + 1])
        longer, last = heads.take(following.owners), words.take(following.values)
        longer["key"] = longer["key"] * _scales(last["letters"]) + last["key"]
        longer["end"] += 1
        longer["letters"] += last["letters"]
        longer["confidence"] *= last["confidence"]
        found.append(longer)
    return np.concatenate(found)


def equal_to(wanted: Array, ascending: Array) -> Ragged:
    """For each wanted key, its places among some sorted ones."""
    distinct, numbers = np.unique(wanted, return_inverse=True)  # In order, the searches stay in the cache.
    return runs(ascending.searchsorted(distinct)[numbers], ascending.searchsorted(distinct, "right")[numbers])


def matching(corpus: Corpus, source: Records, target: Records) -> Records:
    """A `MATCH` for each source run and target run of one pair that have the same key."""
    ours, theirs = (
        found["key"] + text.ids.owners[found["start"]].astype(np.uint64) * _PER_PAIR
        for found, text in ((source, corpus.source), (target, corpus.target))
    )
    order = np.argsort(theirs)
    found = equal_to(ours, theirs[order])
    return paired(corpus, source.take(found.owners), target.take(order[found.values]))


def paired(corpus: Corpus, source: Records, target: Records) -> Records:
    """A `MATCH` of each source run with the target run at the same place."""
    matches = np.empty(len(source), MATCH)
    matches["pair"] = pairs = corpus.source.ids.owners[source["start"]]
    for edge in "start", "end":
        matches[edge] = source[edge] - corpus.source.ids.offsets[pairs]
        matches[f"target_{edge}"] = target[edge] - corpus.target.ids.offsets[pairs]
    matches["confidence"] = source["confidence"] * target["confidence"]
    return matches


def swapped(matches: Records) -> Records:
    """Matches for the other direction."""
    return matches[["pair", "target_start", "target_end", "start", "end", "confidence"]].astype(MATCH)


class Translations(NamedTuple):
    """Pairs of keys, by source."""

    source: Array  # uint64
    target: Array  # uint64
    confidence: Array  # float32

    @classmethod
    def of(cls, source: Array, target: Array, confidence: Array | float) -> Translations:
        """From entries in any order. One that is repeated keeps its first confidence."""
        kept = np.unique(source * _PER_PAIR + target, return_index=True)[1]
        kept = kept[np.argsort(source[kept], kind="stable")]
        return cls(source[kept], target[kept], np.broadcast_to(np.float32(confidence), len(source))[kept])

    def translate(self, source: Records) -> Records:
        """Each run once for each of its translations, with that one's key."""
        entries = equal_to(source["key"], self.source)
        found = source.take(entries.owners)
        found["key"] = self.target[entries.values]
        found["confidence"] *= self.confidence[entries.values]
        return found
