"""Reading an unknown word as one or more known ones, each of which may have another ending."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Vocabulary

MOST_PARTS = 3

_SHORTEST_WORD, _SHORTEST_STEM, _LONGEST_ENDING = 3, 4, 3
_PART_COST = 3
"""As much as changing this many letters."""
_LETTERS_PER_CHANGE = 2
"""A part needs this many letters of stem for each letter that it drops or adds."""


class Stems(NamedTuple):
    """The known words in lower case, whole and without their last few letters."""

    spellings: Vocabulary
    words: Array  # int32: for each spelling, the shortest word that starts with it, and then the commonest
    endings: Array  # int32: how many more letters that word has

    @classmethod
    def of(cls, vocabulary: Vocabulary, words: Sequence[int]) -> Stems:
        """`words` are some of the vocabulary, from the commonest down."""
        found: dict[str, tuple[int, int]] = {}
        spellings = [vocabulary[word].lower() for word in words]
        for ending in range(_LONGEST_ENDING + 1):
            for word, spelling in zip(words, spellings):
                if len(spelling) - ending >= (_SHORTEST_STEM if ending else 1):
                    found.setdefault(spelling[: len(spelling) - ending], (word, ending))
        return cls(Vocabulary(found), *np.array(list(found.values()), np.int32).reshape(-1, 2).T.copy())

    def split(self, word: str) -> list[int]:
        """The known words that spell this one with the fewest parts and changes, or none."""
        spellings = re.split("[-\N{HYPHEN}]", word.lower())
        if len(spellings) > 1 and max(map(len, spellings)) < _SHORTEST_WORD:
            return []  # A code, such as en-us or a-z.
        pieces = [self._split(piece) for piece in spellings]
        parts = [part for piece in pieces for part in piece]
        return parts if all(pieces) and len(parts) <= MOST_PARTS else []

    def _split(self, word: str) -> list[int]:
        if (whole := self.spellings.index.get(word)) is not None and not self.endings[whole]:
            return [int(self.words[whole])]
        best: dict[int, tuple[int, list[int]]] = {0: (0, [])}  # the cost and parts of each start of the word
        for end in range(_SHORTEST_WORD, len(word) + 1):
            readings = [
                (cost + _PART_COST + changes, [*parts, part])
                for start, (cost, parts) in best.items()
                for changes, part in self._matches(word[start:end])
            ]
            if readings:
                best[end] = min(readings)
        return best.get(len(word), (0, []))[1]

    def _matches(self, piece: str) -> list[tuple[int, int]]:
        """The letters changed and the known word, for each stem of a piece."""
        matches = []
        for length in range(max(len(piece) - _LONGEST_ENDING, _SHORTEST_WORD), len(piece) + 1):
            if (stem := self.spellings.index.get(piece[:length])) is not None:
                changes = len(piece) - length + int(self.endings[stem])
                if not changes or length >= max(_SHORTEST_STEM, _LETTERS_PER_CHANGE * changes):
                    matches.append((changes, int(self.words[stem])))
        return matches
