"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), with the conventions of lmplz.

Counting neither sorts nor hashes. The places in the text are kept grouped by the n-gram that ends there, and
one pass splits each group by the next word, which gives the n-grams of the next order.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, InputError, Ragged, Text, kernel, notice, offsets_of, prefetch, spilled
from phraseloom.plugins.features.ngrams.levels import END, MARKERS, START, Level, Ngrams

FIXED_DISCOUNTS = (0.5, 1.0, 1.5)
_AHEAD = 16


class _Counted(NamedTuple):
    """The first columns of a `Level`, grouped by context, and how often each n-gram occurs."""

    word: Array
    context: Array
    suffix: Array
    times: Array  # int32


def estimate(text: Text, order: int) -> Ngrams:
    """A model of the words that occur in a text."""
    text = text.compact()
    levels, fixed = estimate_levels(text.ids, len(text.vocabulary), order)
    if fixed:
        notice(
            "The language model has too little text, or too few distinct words, to estimate Kneser-Ney "
            f"discounts for n-grams of length {', '.join(map(str, fixed))}. "
            "It uses fixed discounts for those."
        )
    return Ngrams(text.vocabulary, levels)


def estimate_levels(sentences: Ragged, symbols: int, order: int) -> tuple[list[Level], list[int]]:
    """A model of sequences of numbers below `symbols`, and the orders that had to take fixed discounts."""
    if len(sentences.values) + 2 * sentences.size >= 2**31:
        raise InputError("The text is too long for an n-gram model: the limit is 2 billion words.")
    size = MARKERS + symbols
    counted = list(map(spilled, _count(_marked(sentences), size, order)))
    counted[0].times[START] = 0
    levels: list[Level] = []
    fixed = []
    shorter = np.array([1 / (size - 1)], np.float32)  # Uniform over all but the start marker.
    backoffs = np.ones(1, np.float32)
    while counted:
        ngrams = counted.pop(0)
        if counted:
            ngrams = ngrams._replace(times=ngrams.times.copy())  # In memory, since it is changed all over.
            _adjust(ngrams.times, counted[0].suffix)
        discounts = _discounts(ngrams.times)
        if discounts is None:
            fixed.append(len(levels) + 1)
        probabilities = np.empty(len(ngrams.word), np.float32)
        _interpolate(ngrams, np.array([0, *(discounts or FIXED_DISCOUNTS)]), shorter, backoffs, probabilities)
        levels[-1:] = map(_finished, levels[-1:])
        shorter, backoffs = probabilities, np.ones_like(probabilities)
        levels.append(Level(ngrams.word, ngrams.context, ngrams.suffix, shorter, backoffs))
    levels[-1] = _finished(levels[-1])
    levels[0].score[START] = 0
    return levels, fixed


def _finished(level: Level) -> Level:
    """A level with its probabilities as logs, and on disk if it is large."""
    np.log(level.score, out=level.score)
    np.log(level.backoff, out=level.backoff)
    return spilled(level)


def _marked(sentences: Ragged) -> Array:
    """The sentences as one run of the model's words, with markers round each."""
    bounds = offsets_of(sentences.lengths + 2)
    words = np.full(bounds[-1], MARKERS, np.int32)
    words[bounds[:-1]], words[bounds[1:] - 1] = START, END
    words[words == MARKERS] = sentences.values + MARKERS
    return words


def _count(words: Array, size: int, order: int) -> Iterator[_Counted]:
    """The n-grams of each order, as far as the longest sentence allows."""
    root, counts = np.zeros(size, np.int32), np.bincount(words, minlength=size).astype(np.int32)
    ngrams = _Counted(np.arange(size, dtype=np.int32), root, root, counts)
    yield ngrams
    places, spare = np.arange(len(words), dtype=np.int32), np.empty_like(words)
    rows, row_at = words.copy(), words.copy()
    for _ in range(1, order):
        occurrences = _group(ngrams, places, rows, np.empty_like(ngrams.times), spare)
        if occurrences == 0:
            return
        places, spare = spare[:occurrences], places
        ngrams = _Counted(*(np.empty(occurrences, np.int32) for _ in _Counted._fields))
        found = _extend(words, row_at, places, np.full(size, -1, np.int32), ngrams, rows)
        for column in ngrams:
            column.resize(found, refcheck=False)  # Gives the rest back without a copy.
        yield ngrams


@kernel
def _group(ngrams: _Counted, places: Array, rows: Array, cursors: Array, following: Array) -> int:
    """List the place after each occurrence of an n-gram, grouped by its row. Returns how many."""
    total = 0
    for row in range(len(cursors)):
        cursors[row] = total
        total += ngrams.times[row] if ngrams.word[row] != END else 0
    for index in range(len(places)):
        row = rows[index]
        if ngrams.word[row] != END:
            following[cursors[row]] = places[index] + 1
            cursors[row] += 1
    return total


@kernel
def _extend(words: Array, row_at: Array, places: Array, latest: Array, ngrams: _Counted, rows: Array) -> int:
    """Count the n-grams that end at `places`, note the row of each, and return how many are distinct.

    `row_at` holds the shorter n-gram that ends at each place, and afterwards the new one. Since places come
    grouped by context, an n-gram that was seen before is the `latest` one that ended in its word.
    """
    found = 0
    for index in range(len(places)):
        soon = places[min(index + _AHEAD, len(places) - 1)]
        prefetch(words, soon)
        prefetch(row_at, soon)
        place = places[index]
        word, context = words[place], row_at[place - 1]
        row = latest[word]
        if row < 0 or ngrams.context[row] != context:
            row = latest[word] = found
            ngrams.word[row], ngrams.context[row], ngrams.suffix[row] = word, context, row_at[place]
            ngrams.times[row] = 0
            found += 1
        ngrams.times[row] += 1
        rows[index] = row
    for index in range(len(places)):
        row_at[places[index]] = rows[index]
    return found


@kernel
def _adjust(counts: Array, longer_suffixes: Array) -> None:
    """Count instead the distinct words before each n-gram, except for those that start a sentence."""
    for suffix in longer_suffixes:
        counts[suffix] = 0
    for suffix in longer_suffixes:
        counts[suffix] += 1


def _discounts(counts: Array) -> tuple[float, ...] | None:
    """What to take from a count of 1, of 2, and of 3 or more, if the counts can tell."""
    times = [int(np.count_nonzero(counts == count)) for count in range(5)]
    if not all(times[1:4]):
        return None
    scale = times[1] / (times[1] + 2 * times[2])
    discounts = tuple(count - (count + 1) * scale * times[count + 1] / times[count] for count in (1, 2, 3))
    return discounts if min(discounts) > 0 else None


@kernel
def _interpolate(ngrams: _Counted, discounts: Array, shorter: Array, backoffs: Array, out: Array) -> None:
    """The back-off weight of each context and the probability of each n-gram, from those one order down."""
    counts, end = ngrams.times, 0
    while end < len(counts):
        start, context, total, taken = end, ngrams.context[end], 0.0, 0.0
        while end < len(counts) and ngrams.context[end] == context:
            total += counts[end]
            taken += discounts[min(counts[end], 3)]
            end += 1
        backoffs[context] = backoff = taken / total if total else 1.0
        for row in range(start, end):
            own = (counts[row] - discounts[min(counts[row], 3)]) / max(total, 1.0)
            out[row] = own + backoff * shorter[ngrams.suffix[row]]
