"""Cutting lines into the pieces that are searched, and putting their translations back together."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import regex

from phraseloom.arrays import Array, Ragged
from phraseloom.marks import Placed
from phraseloom.text import Text

LONGEST_PIECE = 250
"""A sentence of more units is cut at full stops or, failing that, at other punctuation or anywhere."""

_CUTS = (
    regex.compile(r"\P{L}*\p{Sentence_Terminal}\P{L}*"),
    regex.compile(r"\P{L}*\p{Terminal_Punctuation}\P{L}*"),
)


def cut(lines: Text, sentence_ends: Array, marks: Sequence[Placed] = ()) -> tuple[Text, Array]:
    """The pieces, and where each line's start. An empty line is one piece. No imposed phrase is cut."""
    values, offsets = lines.ids
    inner = np.setdiff1d(np.flatnonzero(sentence_ends) + 1, offsets)
    bounds = np.sort(np.concatenate([offsets, inner]))
    for piece in np.flatnonzero(np.diff(bounds) > LONGEST_PIECE):
        words = [lines.vocabulary.words[word] for word in values[bounds[piece] : bounds[piece + 1]]]
        inner = np.concatenate([inner, bounds[piece] + np.array(_cuts(words), np.int64)])
    whole = np.zeros(len(values) + 1, np.bool_)
    for mark in marks:
        whole[offsets[mark.sentence] :][mark.start + 1 : mark.end] |= bool(mark.translations)
    inner = np.sort(inner[~whole[inner]])
    pieces = Ragged(values, np.sort(np.concatenate([offsets, inner])))
    return Text(pieces, lines.vocabulary), np.arange(len(offsets)) + np.searchsorted(inner, offsets)


def _cuts(words: list[str]) -> list[int]:
    stops, pauses = (
        [
            place
            for place, word in enumerate(words[:-1], 1)
            if not word[-1].isalnum() and pattern.fullmatch(word)
        ]
        for pattern in _CUTS
    )
    cuts = []
    for start, end in pairwise([0, *stops, len(words)]):
        while end - start > LONGEST_PIECE:
            pause = np.searchsorted(pauses, start + LONGEST_PIECE, "right") - 1
            start = pauses[pause] if pause >= 0 and pauses[pause] > start else start + LONGEST_PIECE
            cuts.append(start)
        cuts.append(end)
    return cuts[:-1]


def combine(pieces: Array, scores: Array, starts: Array, nbest: int) -> tuple[Array, Ragged]:
    """The `nbest` best ways to take one derivation for each piece of a line.

    `pieces` and `scores` are those of the derivations. Returns the line of each way, and its derivations.
    """
    firsts = np.searchsorted(pieces, np.arange(starts[-1] + 1))
    if nbest == 1:
        return np.arange(len(starts) - 1), Ragged(firsts[:-1], starts)
    is_cut, line_of = np.diff(starts) > 1, np.searchsorted(starts, pieces, "right") - 1
    whole = np.flatnonzero(~is_cut[line_of] & (np.arange(len(pieces)) < firsts[pieces] + nbest))
    lines, ways = [line_of[whole]], [Ragged(whole, np.arange(len(whole) + 1))]
    for line in np.flatnonzero(is_cut):
        best = _best_ways(scores, firsts[starts[line] : starts[line + 1] + 1].tolist(), nbest)
        lines.append(np.full(len(best), line))
        ways.append(Ragged.from_rows(best, np.int64))
    owners = np.concatenate(lines)
    order = np.argsort(owners, kind="stable")
    return owners[order], Ragged.concatenate(ways).take(order)


def _best_ways(scores: Array, firsts: list[int], nbest: int) -> list[tuple[int, ...]]:
    best: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    for first, last in pairwise(firsts):
        # The i-th best so far and the j-th best here make at best the (i * j)-th best.
        longer = (
            (cost - score, (*way, choice))
            for rank, (cost, way) in enumerate(best, 1)
            for choice, score in enumerate(scores[first:last][: nbest // rank].tolist(), first)
        )
        best = heapq.nsmallest(nbest, longer)
    return [way for _, way in best]
