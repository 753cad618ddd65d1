"""Marks on stretches of an input line: translations that the user imposes, walls and zones."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.segmenting import Chain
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
    letters = np.cumsum([0, *(not character.isspace() for character in text)]).tolist()
    kept: list[Mark] = []
    for mark in line.marks:
        fits = letters[mark.start] in bounds and letters[mark.end] in bounds
        rivals = (other for other in kept if other.translations and mark.translations)
        if (fits or not mark.optional) and not any(o.start < mark.end and mark.start < o.end for o in rivals):
            kept.append(mark)
    cuts = {edge for mark in kept for edge in mark[:2] if letters[edge] not in bounds}
    for cut in sorted(cuts, reverse=True):
        text = f"{text[:cut]} {text[cut:]}"
    bounds = _bounds(text, source)[1] if cuts else bounds
    placed = []
    for mark in kept:
        start, end = bisect_right(bounds, letters[mark.start]) - 1, bisect_left(bounds, letters[mark.end])
        translations = tuple((_inner_units(words, target), math.log(p)) for words, p in mark.translations)
        if start < end or not translations:
            placed.append(Placed(number, start, max(start, end), translations, mark.exclusive))
    return text, placed


def _bounds(line: str, chain: Chain) -> tuple[list[str], list[int]]:
    """A line's units and, for each place between them, how many characters other than spaces come before."""
    (units,) = chain.split(Text.from_lines([line]))
    prefixes = chain.join(Text.from_sentences(units[:end] for end in range(len(units) + 1)))
    return units, [sum(map(len, words)) for words in prefixes]


def _inner_units(phrase: str, chain: Chain) -> list[str]:
    """The units of a phrase in the middle of a sentence, where its case is its own."""
    units, bounds = _bounds(f"x {phrase}", chain)
    return units[bisect_right(bounds, 1) - 1 :]


def into_pieces(marks: Sequence[Placed], lines: Text, pieces: Text) -> list[Placed]:
    """Renumber marks by the pieces into which their lines were cut. A zone over several becomes one in each."""
    offsets, moved = pieces.ids.offsets, []
    for mark in marks:
        start, end = (int(lines.ids.offsets[mark.sentence]) + edge for edge in (mark.start, mark.end))
        for piece in range(bisect_right(offsets, start) - 1, bisect_left(offsets, end)):
            first, last = int(offsets[piece]), int(offsets[piece + 1])
            moved.append(
                mark._replace(sentence=piece, start=max(start, first) - first, end=min(end, last) - first)
            )
    return moved
