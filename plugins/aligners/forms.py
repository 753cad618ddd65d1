"""Words at several levels of detail: as they are written, and as each of their stems.

What a word is at one level is a form. The forms of all levels are numbered together, and form 0 is unseen.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Ragged, Text, check_array, check_below
from phraseloom.plugins.aligners.jumps import FREQUENT, RARE, ROWS
from phraseloom.plugins.aligners.spelling import STEM_LETTERS, spell

LEVELS = 1 + len(STEM_LETTERS)

WORD = np.dtype(
    [
        ("sketch", np.uint64),  # of its spelling
        ("bits", np.int32),  # set in the sketch
        ("forms", np.uint32, LEVELS),
        ("jumps", np.uint32),  # its row of a jump table
    ],
    align=True,
)


class Language(NamedTuple):
    """The training vocabulary of one side."""

    words: Array  # WORD[words]
    frequencies: Array  # int64[words]
    stems: Array  # uint64[stems]: their hashes, ascending. Stem `i` is form `i + 1`.

    @classmethod
    def of(cls, text: Text) -> Language:
        spellings = spell(text.vocabulary.words)
        stems, numbers = np.unique(spellings["stems"], return_inverse=True)
        words = _describe(spellings, numbers + 1)
        words["forms"][:, 0] = np.arange(len(words)) + len(stems) + 1
        frequencies = text.frequencies()
        frequent = np.argsort(-frequencies, kind="stable")[:FREQUENT]
        words["jumps"][frequent] = np.arange(len(frequent)) + RARE + 1
        return cls(words, frequencies, stems)

    @property
    def size(self) -> int:
        """The number of forms."""
        return 1 + len(self.stems) + len(self.words)

    def check(self) -> None:
        """Check a saved language."""
        check_array(self.words, WORD, None)
        check_array(self.stems, np.uint64, None)
        check_below(self.words["forms"].ravel(), self.size)
        check_below(self.words["jumps"], ROWS)

    def look_up(self, text: Text) -> Ragged:
        """The `WORD` of each token of a text that is numbered within the training vocabulary."""
        ids = text.ids.values
        tokens = self.words.take(ids, mode="clip")
        if len(unseen := (ids >= len(self.words)).nonzero()[0]):
            spellings = spell([text.vocabulary[word] for word in ids[unseen].tolist()])
            places = self.stems.searchsorted(spellings["stems"])
            known = self.stems.take(places, mode="clip") == spellings["stems"]
            tokens[unseen] = _describe(spellings, (places + 1) * known)
        return Ragged(tokens, text.ids.offsets)

    def totals(self, values: Array) -> Array:
        """For each form, the sum of a value over the words that have it."""
        return np.bincount(self.words["forms"].ravel(), np.repeat(values, LEVELS), self.size)


def _describe(spellings: Array, stems: Array) -> Array:
    words = np.zeros(len(spellings), WORD)
    words["sketch"], words["bits"] = spellings["sketch"], np.bitwise_count(spellings["sketch"])
    words["forms"][:, 1:], words["jumps"] = stems, RARE
    return words
