"""The phrases that are frequent enough for their concepts to be counted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Text, number_keys

NONE = -1


class Candidates(NamedTuple):
    """All of one side's words, numbered as in its vocabulary, and then its frequent phrases."""

    numbers: Array  # int32[tokens, length - 1]: the phrase that starts at each token, or `NONE`
    offsets: Array  # the first token of each sentence
    surprisals: Array  # [phrases]: minus the log probability of drawing its words one by one

    @classmethod
    def of(cls, text: Text, max_length: int, min_count: int) -> Candidates:
        words, offsets = text.ids
        numbers = np.full((len(words), max_length), NONE, np.int32)
        numbers[:, 0] = words
        surprisals = singly = np.log(len(words) / text.frequencies().clip(1))
        starts, ends = np.arange(len(words)), np.repeat(offsets[1:], text.lengths)
        for last in range(1, max_length):  # Only a frequent phrase can begin a longer one.
            starts = starts[starts + last < ends[starts]]
            prefixes, finals = numbers[starts, last - 1], words[starts + last]
            found, firsts = number_keys(prefixes.astype(np.int64) << 32 | finals)
            is_frequent = np.bincount(found) >= min_count
            starts, found, firsts = starts[is_frequent[found]], found[is_frequent[found]], firsts[is_frequent]
            numbers[starts, last] = len(surprisals) + np.cumsum(is_frequent)[found] - 1
            surprisals = np.append(surprisals, surprisals[prefixes[firsts]] + singly[finals[firsts]])
        return cls(numbers, offsets, surprisals)

    @property
    def max_length(self) -> int:
        return int(self.numbers.shape[1])

    def of_sentences(self, shard: range) -> Array:
        """The rows of `numbers` for a run of sentences."""
        return self.numbers[self.offsets[shard.start] : self.offsets[shard.stop]]

    def find(self, sentences: Array, starts: Array, ends: Array) -> Array:
        """The phrase of each span, or `NONE`."""
        lasts, longest = ends - starts - 1, self.max_length
        found = self.numbers[self.offsets[sentences] + starts, np.minimum(lasts, longest - 1)]
        return np.where(lasts < longest, found, np.int32(NONE))
