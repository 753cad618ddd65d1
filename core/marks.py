"""Marks on stretches of an input line: translations that the user imposes, walls and zones."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from phraseloom.arrays import Ragged
from phraseloom.segmenting import Chain, width
from phraseloom.text import Text


class Mark(NamedTuple):
    """A stretch of characters. Without translations it only guides reordering, as its plugin sees fit."""

    start: int
    end: int
    translations: tuple[tuple[str, float], ...] = ()  # each with its probability
    exclusive: bool = True  # whether these replace the table's, or compete with them
    optional: bool = False  # whether to drop the mark, rather than split a unit that it cuts through


class Marked(NamedTuple):
    """A line as it will be translated. Where marks with translations overlap, the first wins."""

    text: str
    marks: tuple[Mark, ...] = ()


class Placed(NamedTuple):
    """A mark in units."""

    sentence: int
    start: int
    end: int
    translations: tuple[tuple[list[str], float], ...]  # each with the log of its probability
    exclusive: bool


def place(line: Marked, number: int, source: Chain, target: Chain) -> tuple[str, list[Placed]]:
    """Find the units of a line's marks. The line comes back with a space wherever a mark cut a unit."""
    text, bounds = line.text, _bounds(line.text, source)[1]
    letters = [0, *accumulate(map(width, text))]
    edges, is_taken = set(bounds), [False] * len(text)
    kept: list[Mark] = []
    for mark in line.marks:
        fits = letters[mark.start] in edges and letters[mark.end] in edges
        if (fits or not mark.optional) and not (mark.translations and any(is_taken[mark.start : mark.end])):
            kept.append(mark)
            if mark.translations:
                is_taken[mark.start : mark.end] = [True] * (mark.end - mark.start)
    cuts = {edge for mark in kept for edge in mark[:2] if letters[edge] not in edges}
    text = " ".join(text[start:end] for start, end in pairwise([0, *sorted(cuts), len(text)]))
    bounds = _bounds(text, source)[1] if cuts else bounds
    placed = []
    for mark in kept:
        start, end = bisect_right(bounds, letters[mark.start]) - 1, bisect_left(bounds, letters[mark.end])
        phrases = target.split_phrases(Text.from_lines([words for words, _ in mark.translations]))
        translations = tuple(zip(phrases, (math.log(p) for _, p in mark.translations)))
        if start < end or not translations:
            placed.append(Placed(number, start, max(start, end), translations, mark.exclusive))
    return text, placed


def _bounds(line: str, chain: Chain) -> tuple[list[str], list[int]]:
    """A line's units and, for each place between them, the `width` of the text before."""
    units = chain.split(Text.from_lines([line])).compact()
    return units[0], [0, *chain.reaches(units).tolist()]


def group(units: Text, marks: Sequence[Placed], chain: Chain) -> tuple[Text, list[Placed]]:
    """Run segmenters that make one unit of several, never across a mark's edge, and renumber the marks."""
    if not chain.segmenters:
        return units, list(marks)
    values, offsets = units.ids
    lines = np.array([mark.sentence for mark in marks], np.int64)[:, None]
    edges = offsets[lines] + np.array([mark[1:3] for mark in marks], np.int64).reshape(-1, 2)
    cuts = np.union1d(offsets, edges)
    parts = chain.split(Text(Ragged(values, cuts), units.vocabulary))
    offsets, edges = (parts.ids.offsets[cuts.searchsorted(places)] for places in (offsets, edges))
    spans = (edges - offsets[lines]).tolist()
    moved = [mark._replace(start=start, end=end) for mark, (start, end) in zip(marks, spans)]
    return Text(Ragged(parts.ids.values, offsets), parts.vocabulary), moved


def into_pieces(marks: Sequence[Placed], lines: Text, pieces: Text) -> list[Placed]:
    """Renumber marks by the pieces of their lines. A zone over several pieces becomes one in each."""
    offsets, moved = pieces.ids.offsets, []
    for mark in marks:
        start, end = (int(lines.ids.offsets[mark.sentence]) + edge for edge in (mark.start, mark.end))
        for piece in range(bisect_right(offsets, start) - 1, bisect_left(offsets, end)):
            first, last = int(offsets[piece]), int(offsets[piece + 1])
            moved.append(
                mark._replace(sentence=piece, start=max(start, first) - first, end=min(end, last) - first)
            )
    return moved
