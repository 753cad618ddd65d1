"""Cues, the expressions that make a sentence a negation or a question, and finding them in text.

A cue matches a run of whole words, whatever the spaces between them, the case and the segmenters' marks. So
`'t` is found in `don't`, `don 't` and `do n’t`, and ません in `ま せ ん`.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from phraseloom.api import Array, Text
from phraseloom.plugins.segmenters.marks import unescape
from phraseloom.plugins.segmenters.scripts import UNSPACED, pattern

NEUTRAL, NEGATION, QUESTION = 0, 1, 2
"""Flags, which add up. A neutral cue only hides the cues that it overlaps."""

MODALITIES = {"negation": NEGATION, "question": QUESTION}
_FLAGS = np.array([*MODALITIES.values()], np.uint8)


class Cue(NamedTuple):
    text: str  # with a capital, it counts only as the first word of a sentence
    flag: int
    share: float = 1.0  # of the sentences with this cue, those that have the flag. Over half sets it.


Cues: TypeAlias = tuple[Cue, ...]

_WORD = pattern(r"[\p{L}\p{M}\p{N}]+ | \S")
_WORD_OR_LETTER = pattern(rf"{UNSPACED} | (?: (?!{UNSPACED}) [\p{{L}}\p{{M}}\p{{N}}] )+ | \S")
_VARIANTS = str.maketrans("’ʼ؟", "''?")
_STOPS = frozenset(".?!。")


@lru_cache(maxsize=1 << 16)
def words_of(unit: str, letters: bool = False) -> tuple[str, ...]:
    """A unit's words and signs, in lower case. With `letters`, each letter of an unspaced script is one."""
    plain = unicodedata.normalize("NFKC", unescape(unit)).translate(_VARIANTS).lower()
    return tuple((_WORD_OR_LETTER if letters else _WORD).findall(plain))


class Reading(NamedTuple):
    """A text as cues see it."""

    words: Text
    unit: Array  # for each word, the position in its line of the unit that holds it

    @classmethod
    def of(cls, text: Text, letters: bool = False) -> Reading:
        text = text.compact()
        entries = Text.from_sentences(words_of(unit, letters) for unit in text.vocabulary.words)
        positions = np.arange(len(text.ids.values)) - text.ids.offsets[text.ids.owners]
        return cls(text.expand(entries), np.repeat(positions, entries.lengths[text.ids.values]))

    def openings(self) -> tuple[Array, Array]:
        """For each word, whether it is the first of its line, and whether it is the first after a stop."""
        ids, vocabulary = self.words.ids, self.words.vocabulary
        is_stop = vocabulary.where(_STOPS.__contains__)[ids.values]
        places = np.flatnonzero(is_stop | vocabulary.where(lambda word: word[0].isalnum())[ids.values])
        first, resumes = np.zeros((2, len(ids.values)), np.bool_)
        first[places] = np.diff(ids.owners[places], prepend=-1) > 0
        resumes[places[1:]] = is_stop[places[:-1]]
        return first, resumes & ~first


class Found(NamedTuple):
    """The cues in a text, in order. Spans are half-open and count the units of a line."""

    line: Array
    start: Array
    end: Array
    spelling: Array  # equal for cues that are spelt alike
    shares: Array  # float32[cues, modalities]
    anywhere: Array  # the same, supposing that the line doesn't start a sentence

    def by_line(self, shares: Array, lines: int) -> Array:
        """For each line and modality, the highest of its cues' `shares`."""
        highest = np.zeros((lines, len(MODALITIES)), np.float32)
        np.maximum.at(highest, self.line, shares)
        return highest


def find(cues: Cues, reading: Reading) -> Found:
    """Mark cues from left to right, the longest first, using each word once."""
    index = _index(cues)
    start, end, prefix = (np.concatenate(column) for column in zip(*_prefixes(index, reading.words)))
    first, resumes = (
        reading.openings() if index.listed[1].any() else np.zeros((2, len(reading.unit)), np.bool_)
    )
    opens = (first | resumes)[start]
    matches = np.flatnonzero(index.listed[0, prefix] | index.listed[1, prefix] & opens)
    matches = matches[np.lexsort((-end[matches], start[matches]))]
    matches = matches[_leftmost(start[matches], end[matches])]
    start, end, prefix = start[matches], end[matches], prefix[matches]
    plain, opening = index.shares[:, prefix]
    return Found(
        np.searchsorted(reading.words.ids.offsets, start, side="right") - 1,
        reading.unit[start],
        reading.unit[end - 1] + 1,
        prefix,
        np.maximum(plain, opening * opens[matches, None]),
        np.maximum(plain, opening * resumes[start, None]),
    )


def flags_of(cues: Cues, reading: Reading) -> Array:
    """The uint8 flags of each sentence."""
    found = find(cues, reading)
    return as_flags(found.by_line(found.shares, len(reading.words)))


def as_flags(shares: Array) -> Array:
    """The uint8 flags that each row of shares sets."""
    return np.asarray((shares > 0.5) @ _FLAGS)


def columns_of(flags: Array) -> Array:
    """Flags as a float32 column of 0 or 1 for each modality."""
    return (flags[:, None] & _FLAGS > 0).astype(np.float32)


def listed(texts: Iterable[str], flag: int) -> Cues:
    return tuple(Cue(text, flag) for text in texts)


class _Index(NamedTuple):
    """Every prefix of a cue's spelling, numbered."""

    numbers: dict[str, int]
    prefixes: list[str]
    listed: Array  # bool[2, prefixes]: whether it spells a whole cue without a capital, and one with
    shares: Array  # float32[2, prefixes, modalities]


@cache
def _index(cues: Cues) -> _Index:
    spellings = ["".join(words_of(cue.text)) for cue in cues]
    prefixes = sorted({"", *(text[: end + 1] for text in spellings for end in range(len(text)))})
    numbers = {prefix: number for number, prefix in enumerate(prefixes)}
    is_listed = np.zeros((2, len(prefixes)), np.bool_)
    shares = np.zeros((*is_listed.shape, len(MODALITIES)), np.float32)
    for cue, spelling in zip(cues, spellings):
        place = int(cue.text[0].isupper()), numbers[spelling]
        is_listed[place] = True
        shares[place][cue.flag == _FLAGS] = cue.share
    return _Index(numbers, prefixes, is_listed, shares)


def _prefixes(index: _Index, text: Text) -> Iterator[tuple[Array, Array, Array]]:
    """The starts, ends and numbers of the runs of words that spell a prefix, for each length in turn."""
    ids, words, numbers = text.ids, text.vocabulary.words, index.numbers
    prefix = np.array([numbers.get(word, 0) for word in words], np.int64)[ids.values]
    start = np.flatnonzero(prefix)
    end, prefix, limit = start + 1, prefix[start], ids.offsets[1:][ids.owners[start]]
    yield start, end, prefix
    while (room := end < limit).any():
        start, end, limit = start[room], end[room], limit[room]
        steps, which = np.unique(prefix[room] * len(words) + ids.values[end], return_inverse=True)
        longer = (index.prefixes[step // len(words)] + words[step % len(words)] for step in steps.tolist())
        prefix = np.array([numbers.get(text, 0) for text in longer])[which]
        start, end, limit, prefix = (column[prefix > 0] for column in (start, end + 1, limit, prefix))
        yield start, end, prefix


def _leftmost(start: Array, end: Array) -> Array:
    """Which of some sorted spans are left when each in turn removes those that it overlaps."""
    kept = np.arange(len(start))
    while (clashes := start[kept[1:]] < np.maximum.accumulate(end[kept[:-1]])).any():
        follows_winner = np.concatenate([[True], ~clashes[:-1]])
        kept = np.delete(kept, 1 + np.flatnonzero(clashes & follows_winner))
    return kept
