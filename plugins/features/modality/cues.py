"""Cues, the expressions that make a sentence a negation or a question, and finding them in text.

A cue matches a run of whole words, whatever the case and the segmenters' marks. Spaces don't count beside an
apostrophe or in a script without them. So `'t` is found in `don't`, `don 't` and `do n’t`, and ません in
`ま せ ん`, but `nowhere` isn't found in `now here`.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from phraseloom.api import Array, Text, number_keys, shards
from phraseloom.plugins.segmenters.marks import unescape
from phraseloom.plugins.segmenters.scripts import UNSPACED, pattern

NEUTRAL, NEGATION, QUESTION = 0, 1, 2
"""Flags, which add up. A neutral cue only hides others."""

MODALITIES = {"negation": NEGATION, "question": QUESTION}
_FLAGS = np.array([*MODALITIES.values()], np.uint8)

PRIOR = -3.0
"""The log odds of each modality in a sentence without cues."""


class Cue(NamedTuple):
    """Without a weight, a cue settles its flag, and hides those within it. A weight adds to the log odds."""

    text: str  # with a capital, it counts only as the first word of a sentence
    flag: int
    weight: float | None = None


Cues: TypeAlias = tuple[Cue, ...]

_WORD = pattern(r"[\p{L}\p{M}\p{N}]+ | \S")
_WORD_OR_LETTER = pattern(rf"{UNSPACED} | (?: (?!{UNSPACED}) [\p{{L}}\p{{M}}\p{{N}}] )+ | \S")
_JOINS = pattern(rf"{UNSPACED} | '")
_VARIANTS = str.maketrans("’ʼ؟", "''?")
_PHRASES_PER_SHARD = 500_000
_STOPS = frozenset(".?!。")


@lru_cache(maxsize=1 << 16)
def words_of(unit: str, letters: bool = False) -> tuple[str, ...]:
    """A unit's words and signs, in lower case. With `letters`, each letter of an unspaced script is one."""
    plain = unicodedata.normalize("NFKC", unescape(unit)).translate(_VARIANTS).lower()
    return tuple((_WORD_OR_LETTER if letters else _WORD).findall(plain))


def spelling_of(words: Iterable[str]) -> str:
    """Words as one string, with only the spaces that count."""
    return reduce(_joined, words, "")


def _joined(left: str, right: str) -> str:
    return f"{left} {right}" if left and not _JOINS.search(left[-1] + right[0]) else left + right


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
    weights: Array  # [cues, modalities]: infinite for what a cue settles
    inner: Array  # the same, supposing that the line doesn't start a sentence

    def odds(self, lines: int, *, opening: bool = True) -> Array:
        """The log odds of each modality in each line."""
        odds = np.full((lines, len(MODALITIES)), PRIOR)
        np.add.at(odds, self.line, self.weights if opening else self.inner)
        return odds

    def flags(self, lines: int, *, opening: bool = True) -> Array:
        """The uint8 flags of each line."""
        return np.asarray((self.odds(lines, opening=opening) > 0) @ _FLAGS)


def find(cues: Cues, reading: Reading) -> Found:
    """Mark the cues that settle from left to right, the longest first; and each weighted one once a line."""
    index = _index(cues)
    start, end, prefix = (np.concatenate(column) for column in zip(*_prefixes(index, reading.words)))
    first, resumes = reading.openings() if index.is_cue[1].any() else np.zeros((2, len(reading.unit)), bool)
    opens, line = (first | resumes)[start], reading.words.ids.owners[start]
    matches = np.flatnonzero(index.is_cue[0, prefix] | index.is_cue[1, prefix] & opens)
    matches = matches[np.lexsort((-end[matches], start[matches]))]
    settles = index.settles[prefix[matches]]
    settling, weighted = matches[settles], matches[~settles]
    settling = settling[_leftmost(start[settling], end[settling])]
    hidden_to = np.append(0, end[settling])[start[settling].searchsorted(start[weighted], side="right")]
    weighted = weighted[end[weighted] > hidden_to]
    weighted = weighted[number_keys(prefix[weighted] << 32 | line[weighted])[1]]
    kept = np.concatenate([settling, weighted])
    kept = kept[np.argsort(start[kept], kind="stable")]
    plain, opening = index.weights[:, prefix[kept]]
    return Found(
        line[kept],
        reading.unit[start[kept]],
        reading.unit[end[kept] - 1] + 1,
        plain + np.where(opens[kept, None], opening, 0),
        plain + np.where(resumes[start[kept], None], opening, 0),
    )


def flags_of(cues: Cues, reading: Reading) -> Array:
    """The uint8 flags of each sentence."""
    return find(cues, reading).flags(len(reading.words))


def phrase_flags(cues: Cues, phrases: Text, letters: bool) -> Array:
    """uint8[phrases, 2]: the flags of each phrase inside a sentence, and at the start of one."""

    def flag(rows: range) -> Array:
        found = find(cues, Reading.of(phrases.take(rows), letters))
        return np.column_stack([found.flags(len(rows), opening=opening) for opening in (False, True)])

    return np.concatenate([flag(rows) for rows in shards(len(phrases), _PHRASES_PER_SHARD)])


def columns_of(flags: Array) -> Array:
    """Flags as a float32 column of 0 or 1 for each modality."""
    return (flags[:, None] & _FLAGS > 0).astype(np.float32)


def listed(texts: Iterable[str], flag: int) -> Cues:
    return tuple(Cue(text, flag) for text in texts)


class _Index(NamedTuple):
    """Every prefix of a cue's spelling, numbered."""

    numbers: dict[str, int]
    prefixes: list[str]
    is_cue: Array  # bool[2, prefixes]: whether it spells a whole cue without a capital, and one with
    weights: Array  # [2, prefixes, modalities]
    settles: Array  # bool[prefixes]


@lru_cache(maxsize=32)
def _index(cues: Cues) -> _Index:
    spellings = [spelling_of(words_of(cue.text)) for cue in cues]
    prefixes = sorted({"", *(text[: end + 1] for text in spellings for end in range(len(text)))})
    numbers = {prefix: number for number, prefix in enumerate(prefixes)}
    is_cue, settles = np.zeros((2, len(prefixes)), np.bool_), np.zeros(len(prefixes), np.bool_)
    weights = np.zeros((*is_cue.shape, len(MODALITIES)))
    settled = {spelling for cue, spelling in zip(cues, spellings) if cue.weight is None}
    for cue, spelling in zip(cues, spellings):
        if cue.weight is None or spelling not in settled:
            place = int(cue.text[0].isupper()), numbers[spelling]
            is_cue[place], settles[numbers[spelling]] = True, cue.weight is None
            weights[place][cue.flag == _FLAGS] = np.inf if cue.weight is None else cue.weight
    return _Index(numbers, prefixes, is_cue, weights, settles)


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
        longer = (
            _joined(index.prefixes[step // len(words)], words[step % len(words)]) for step in steps.tolist()
        )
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
