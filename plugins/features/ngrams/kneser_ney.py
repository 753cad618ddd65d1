"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), with the conventions of lmplz.

Counting neither sorts nor hashes. The places in the text are kept grouped by the n-gram that ends there, and
one pass splits each group by the next word, which gives the n-grams of the next order.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, InputError, Text, kernel, notice, offsets_of, prefetch
from phraseloom.plugins.features.ngrams.levels import END, MARKERS, START, Level, Ngrams

FIXED_DISCOUNTS = (0.5, 1.0, 1.5)
_AHEAD = 16


class _Counted(NamedTuple):
    """The first columns of a `Level`, and how often each n-gram occurs."""

    word: Array
    context: Array
    suffix: Array
    times: Array  # int32


def estimate(text: Text, order: int, name: str = "language model") -> Ngrams:
    """A model of the words that occur in a text. `name` is what messages call it."""
    if len(text.ids.values) + 2 * len(text) >= 2**31:
        raise InputError(f"The text of the {name} is too long: the limit is 2 billion words.")
    text = text.compact()
    size = MARKERS + len(text.vocabulary)
    counted = list(_count(_marked(text), size, order))
    levels: list[Level] = []
    fixed = []
    probabilities = np.array([1 / (size - 1)])  # Uniform over all but the start marker.
    while counted:
        ngrams = counted.pop(0)
        counts = _adjusted(ngrams, counted[0]) if counted else ngrams.times
        if not levels:
            counts[START] = 0
        discounts = _discounts(counts)
        if discounts is None:
            fixed.append(str(len(levels) + 1))
        probabilities, backoffs = _interpolate(ngrams, counts, discounts or FIXED_DISCOUNTS, probabilities)
        if levels:
            np.log(backoffs, out=levels[-1].backoff)
        scores = np.log(probabilities).astype(np.float32)
        levels.append(Level(ngrams.word, ngrams.context, ngrams.suffix, scores, np.zeros_like(scores)))
    levels[0].score[START] = 0
    if fixed:
        notice(
            f"The {name} has too little text, or too few distinct words, to estimate Kneser-Ney discounts "
            f"for n-grams of length {', '.join(fixed)}. It uses fixed discounts for those."
        )
    return Ngrams(text.vocabulary, levels)


def _marked(text: Text) -> Array:
    """The text as one run of the model's words, with markers round each sentence."""
    bounds = offsets_of(text.lengths + 2)
    words = np.full(bounds[-1], MARKERS, np.int32)
    words[bounds[:-1]], words[bounds[1:] - 1] = START, END
    words[words == MARKERS] = text.ids.values + MARKERS
    return words


def _count(words: Array, size: int, order: int) -> Iterator[_Counted]:
    """The n-grams of each order, as far as the longest sentence allows."""
    root, counts = np.zeros(size, np.int32), np.bincount(words, minlength=size).astype(np.int32)
    ngrams = _Counted(np.arange(size, dtype=np.int32), root, root, counts)
    yield ngrams
    places, rows, row_at = np.arange(len(words), dtype=np.int32), words, words
    for _ in range(1, order):
        open_ended = ngrams.word != END
        cursors = offsets_of(ngrams.times * open_ended)
        if cursors[-1] == 0:
            return
        following = np.empty(cursors[-1], np.int32)
        _group(places, rows, open_ended, cursors, following)
        places, rows = following, np.empty_like(following)
        room = _Counted(*(np.zeros_like(places) for _ in _Counted._fields))
        found = _extend(words, row_at, places, np.full(size, -1, np.int32), room, rows)
        ngrams = _Counted(*(column[:found].copy() for column in room))
        yield ngrams
        row_at = np.empty_like(words)
        row_at[places] = rows


@kernel
def _group(places: Array, rows: Array, open_ended: Array, cursors: Array, following: Array) -> None:
    """List the place after each occurrence of an n-gram, grouped by the n-gram's row."""
    for index in range(len(places)):
        row = rows[index]
        if open_ended[row]:
            following[cursors[row]] = places[index] + 1
            cursors[row] += 1


@kernel
def _extend(words: Array, row_at: Array, places: Array, latest: Array, ngrams: _Counted, rows: Array) -> int:
    """Count the n-grams that end at `places`, note the row of each, and return how many are distinct.

    `row_at` holds the shorter n-gram that ends at each place. Since places come grouped by context, an
    n-gram that was seen before is the `latest` one that ended in its word.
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
            found += 1
        ngrams.times[row] += 1
        rows[index] = row
    return found


def _adjusted(ngrams: _Counted, longer: _Counted) -> Array:
    """How many distinct words precede each n-gram. One that starts a sentence keeps its own count."""
    preceding = np.bincount(longer.suffix, minlength=len(ngrams.times))
    return np.where(preceding > 0, preceding, ngrams.times)


def _discounts(counts: Array) -> tuple[float, ...] | None:
    """What to take from a count of 1, of 2, and of 3 or more, if the counts can tell."""
    times = np.bincount(np.minimum(counts, 5), minlength=5).tolist()
    if not all(times[1:4]):
        return None
    scale = times[1] / (times[1] + 2 * times[2])
    discounts = tuple(count - (count + 1) * scale * times[count + 1] / times[count] for count in (1, 2, 3))
    return discounts if min(discounts) > 0 else None


def _interpolate(
    ngrams: _Counted, counts: Array, discounts: tuple[float, ...], shorter: Array
) -> tuple[Array, Array]:
    """The probability of each n-gram and the back-off weight of each context, from those one order down."""
    taken = np.array([0, *discounts]).take(counts, mode="clip")
    totals = np.bincount(ngrams.context, counts, len(shorter))
    backoffs = np.bincount(ngrams.context, taken, len(shorter))
    unused = totals == 0
    totals[unused] = backoffs[unused] = 1
    backoffs /= totals
    probabilities = np.subtract(counts, taken, out=taken)
    probabilities /= totals.take(ngrams.context)
    probabilities += backoffs.take(ngrams.context) * shorter.take(ngrams.suffix)
    return probabilities, backoffs
