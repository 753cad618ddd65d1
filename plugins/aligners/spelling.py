"""What the letters of a word say about it: its stems, and a sketch to compare with foreign words."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

import numpy as np

from phraseloom.api import EMPTY_HASH, Array, extend_hash, kernel

STEM_LETTERS = (5, 3)
"""The length of each stem. An ideograph counts as `_IDEOGRAPH` letters."""
_IDEOGRAPH = 3
_FIRST_IDEOGRAPH = 0x2E80
_SYLLABLES = ("HIRAGANA LETTER", "KATAKANA LETTER", "HANGUL SYLLABLE", "ETHIOPIC SYLLABLE")

SPELLING = np.dtype([("stems", np.uint64, len(STEM_LETTERS)), ("sketch", np.uint64)])
"""A hash of each stem, and one bit for each pair of neighbouring letters."""


class _Plain(dict[int, str]):
    """For `str.translate`: no case or accents, and syllables as Unicode names them in Latin letters."""

    def __missing__(self, code: int) -> str:
        name = unicodedata.name(chr(code), "")
        if name.startswith(_SYLLABLES):
            plain = name.split()[-1].lower()
        else:
            parts = unicodedata.normalize("NFKD", chr(code)).casefold()
            plain = "".join(part for part in parts if not (part.isspace() or "\u0300" <= part <= "\u036f"))
        self[code] = plain
        return plain


_PLAIN = _Plain({ord(" "): " "})


def spell(words: Sequence[str]) -> Array:
    """The `SPELLING` of each word."""
    text = " ".join([*words, ""]).translate(_PLAIN)
    spellings = np.zeros(len(words), SPELLING)
    # A lone accent has no letters to hash, but needs a stem of its own at each level too.
    spellings["stems"] = np.arange(len(STEM_LETTERS))
    _spell(np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32), spellings)
    return spellings


@kernel
def _spell(letters: Array, spellings: Array) -> None:
    """A space ends each word."""
    word, length, previous, prefix = 0, 0, np.uint32(32), EMPTY_HASH
    for letter in letters:
        spelling = spellings[word]
        spelling.sketch |= np.uint64(1) << (
            extend_hash(extend_hash(EMPTY_HASH, previous), letter) >> np.uint64(58)
        )
        previous = letter
        if letter == 32:
            word, length, prefix = word + 1, 0, EMPTY_HASH
            continue
        prefix = extend_hash(prefix, letter)
        for level in range(len(STEM_LETTERS)):
            if length < STEM_LETTERS[level]:
                spelling.stems[level] = extend_hash(prefix, level)
        length += _IDEOGRAPH if letter >= _FIRST_IDEOGRAPH else 1
