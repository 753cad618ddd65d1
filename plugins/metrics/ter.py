"""Translation edit rate (Snover, Dorr, Schwartz, Micciulla and Makhoul 2006).

The greedy search for shifts has Tercom's limits and tie-breaks, as sacrebleu does, since they change scores.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import attrs
import numpy as np

from phraseloom.api import Array, Int, Metric, Ragged, Text, kernel
from phraseloom.plugins.metrics.matching import numbered_like

_LONGEST_SHIFT = 10
_FURTHEST_SHIFT = 50
_MOST_TRIES = 1000
_BAND = 25
"""How far from the diagonal the edit distance looks."""
_OUT_OF_BAND = 1 << 30


class _Desk(NamedTuple):
    """Room for the longest output and reference."""

    words: Array  # int32[output]: the output after the shifts so far
    shifted: Array  # int32[output]: the same with one more
    distances: Array  # int32[output + 1, reference + 1]: the edits between two prefixes
    output_errors: Array  # int32[output + 1]: how many words from here on are unmatched
    reference_errors: Array  # int32[reference + 1]
    aligned: Array  # int32[reference + 1]: the length of the output's prefix that goes with this prefix


@attrs.frozen(kw_only=True)
class Ter(Metric):
    """Edits per reference word, ignoring case. Moving a run of words is one edit. As in sacrebleu."""

    lower_is_better: ClassVar[bool] = True

    def statistics(self, outputs: Text, sentences: Array, references: Sequence[Text]) -> Array:
        """The fewest edits that give a reference, and the references' mean length."""
        outputs, *references = (
            text.map_words(lambda word: [word.lower()]) for text in (outputs, *references)
        )
        lengths = np.array([reference.lengths for reference in references])[:, sentences]
        rows, columns = outputs.lengths.max(initial=0) + 1, lengths.max(initial=0) + 1
        desk = _Desk(
            *(np.empty(shape, np.int32) for shape in (rows, rows, (rows, columns), rows, columns, columns))
        )
        edits = np.empty((len(references), len(outputs)))
        for reference, own in zip(references, edits):
            _count_edits(
                outputs.ids, sentences.astype(np.int64), numbered_like(outputs, reference), desk, own
            )
        return np.column_stack([edits.min(axis=0), lengths.mean(axis=0)])

    def score(self, totals: Array) -> Array:
        edits, length = totals[..., 0], totals[..., 1]
        return 100 * np.where(length > 0, edits / np.where(length > 0, length, 1), edits > 0)


@kernel
def _count_edits(outputs: Ragged, sentences: Array, references: Ragged, desk: _Desk, edits: Array) -> None:
    for output, sentence in enumerate(sentences):
        original = outputs.values[outputs.offsets[output] : outputs.offsets[output + 1]]
        reference = references.values[references.offsets[sentence] : references.offsets[sentence + 1]]
        words, shifted = desk.words[: len(original)], desk.shifted[: len(original)]
        _copy(original, words)
        shifts = tries = np.int64(0)
        while True:
            distance = _distance(words, reference, desk.distances)
            _align(words, reference, desk)
            lowest, length, start, target, tries = _best_shift(words, reference, desk, tries)
            if lowest >= distance or tries >= _MOST_TRIES:
                break
            _shift(words, start, length, target, shifted)
            _copy(shifted, words)
            shifts += 1
        edits[output] = shifts + distance


@kernel
def _best_shift(words: Array, reference: Array, desk: _Desk, tries: Int) -> tuple[Int, Int, Int, Int, Int]:
    """The lowest distance after one shift; that shift's length, start and target; and the tries so far.

    A run may move if it has an error and equals a run of the reference that has one. Of shifts that do
    equally well, the longest wins, and then the earliest.
    """
    best: tuple[Int, ...] = (_OUT_OF_BAND, 0, 0, 0)
    shifted = desk.shifted[: len(words)]
    for start in range(len(words)):
        for match in range(max(start - _FURTHEST_SHIFT, 0), min(start + _FURTHEST_SHIFT + 1, len(reference))):
            for length in range(1, min(_LONGEST_SHIFT, len(words) - start, len(reference) - match) + 1):
                if words[start + length - 1] != reference[match + length - 1] or tries >= _MOST_TRIES:
                    break
                if (
                    desk.output_errors[start] == desk.output_errors[start + length]
                    or desk.reference_errors[match] == desk.reference_errors[match + length]
                    or start < desk.aligned[match + 1] <= start + length
                ):
                    continue
                for prefix in range(match, match + length + 1):
                    target = np.int64(desk.aligned[prefix])
                    if prefix == match or target != desk.aligned[prefix - 1]:
                        tries += 1
                        _shift(words, start, length, target, shifted)
                        tried = (_distance(shifted, reference, desk.distances), -length, start, target)
                        if tried < best:
                            best = tried
    return best[0], -best[1], best[2], best[3], tries


@kernel
def _shift(words: Array, start: Int, length: Int, target: Int, shifted: Array) -> None:
    """Move a run of words to before word `target`. A target within the run is where the run will start."""
    arrival = target - length if target > start + length else min(target, len(words) - length)
    for place in range(len(words)):
        if arrival <= place < arrival + length:
            shifted[place] = words[start + place - arrival]
        else:
            other = place if place < arrival else place - length
            shifted[place] = words[other if other < start else other + length]


@kernel
def _distance(words: Array, reference: Array, distances: Array) -> Int:
    """The edit distance within a band round the diagonal. Only cells in and beside the band are written."""
    columns = len(reference) + 1
    slope = len(reference) / max(len(words), 1)
    band = math.ceil(slope / 2 + _BAND) if slope / 2 > _BAND else _BAND
    for j in range(columns):
        distances[0, j] = j
    written = columns
    for i in range(1, len(words) + 1):
        above, row, diagonal = distances[i - 1], distances[i], int(i * slope)
        first, end = max(diagonal - band, 0), columns if i == len(words) else min(diagonal + band, columns)
        for j in range(written, end):
            above[j] = _OUT_OF_BAND
        row[max(first - 1, 0)] = left = _OUT_OF_BAND if first else above[0] + 1
        for j in range(max(first, 1), end):
            here, before = np.uint64(j), np.uint64(j - 1)
            row[here] = left = min(
                above[before] + (words[i - 1] != reference[before]), above[here] + 1, left + 1
            )
        written = end
    return np.int64(distances[len(words), len(reference)])


@kernel
def _align(words: Array, reference: Array, desk: _Desk) -> None:
    """Trace the edits back, preferring to pair two words, then to drop one of the output's."""
    distances, i, j = desk.distances, len(words), len(reference)
    desk.output_errors[i] = desk.reference_errors[j] = desk.aligned[0] = 0
    while i > 0 or j > 0:
        differ = i == 0 or j == 0 or words[i - 1] != reference[j - 1]
        paired = i > 0 and j > 0 and distances[i, j] == distances[i - 1, j - 1] + differ
        dropped = not paired and i > 0 and distances[i, j] == distances[i - 1, j] + 1
        error = differ or not paired
        if not dropped:
            desk.aligned[j] = i
            j -= 1
            desk.reference_errors[j] = desk.reference_errors[j + 1] + error
        if paired or dropped:
            i -= 1
            desk.output_errors[i] = desk.output_errors[i + 1] + error


@kernel
def _copy(source: Array, target: Array) -> None:
    for place, word in enumerate(source):
        target[place] = word
