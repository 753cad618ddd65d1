"""The model's parameters, and the score that they give a concept.

A concept's probability is its discounted relative frequency, plus a share of what the discounts saved. That
share depends on its shape and on how well its words translate each other. Every word is in just one concept,
so dividing by the probability of drawing the words one by one changes no choice, and leaves odds.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Float, Int, kernel
from phraseloom.plugins.extractors.joint.candidates import NONE
from phraseloom.plugins.extractors.meetings import Grid, PairValues, cell, look_up

REACH = 20
"""Jumps of this many words or more, in one direction, are all alike."""
TOO_LONG = -28.0
"""The log odds, for each word, of a concept that has too many."""


class Model(NamedTuple):
    """What EM estimates."""

    words: PairValues  # the odds of two words' being linked, against their meeting by chance
    source_loose: Array  # [words]: the share of each word's tokens that those links don't account for
    target_loose: Array
    concepts: PairValues  # between candidates: the log odds that come from their frequency, if above 0
    shapes: Array  # [source words - 1, target words - 1]: the log of the share that the discounts saved
    jumps: Array  # [`REACH` + jump]: the log probability of a jump in the source between concepts


class Spans(NamedTuple):
    """A concept: half-open spans of the source and of the target."""

    source_start: Int
    source_end: Int
    target_start: Int
    target_end: Int


class Pair(NamedTuple):
    """What the model says of one sentence pair."""

    grid: Grid  # from `Model.words`
    source: Array  # its rows of `Candidates.numbers`
    target: Array


@kernel(inline=True)
def jump_score(jumps: Array, start: Int, end: Int) -> Float:
    return jumps[np.uint64(REACH + min(max(end - start, -REACH), REACH))]


@kernel
def log_odds(model: Model, pair: Pair, spans: Spans) -> Float:
    """The words' part is the geometric mean of IBM 1's two directions."""
    top, bottom, left, right = spans
    height, width = bottom - top, right - left
    if max(height, width) > len(model.shapes):
        return TOO_LONG * (height + width)
    words = 1.0
    for i in range(top, bottom):
        total = 0.0
        for j in range(left, right):
            total += cell(pair.grid, i, j)
        words *= total / width + model.source_loose[pair.source[i, 0]]
    for j in range(left, right):
        total = 0.0
        for i in range(top, bottom):
            total += cell(pair.grid, i, j)
        words *= total / height + model.target_loose[pair.target[j, 0]]
    novel = model.shapes[height - 1, width - 1] + math.log(words) / 2
    source, target = pair.source[top, height - 1], pair.target[left, width - 1]
    seen = 0.0 if source == NONE or target == NONE else look_up(model.concepts, source, target)
    return max(seen, novel) + math.log1p(math.exp(-abs(seen - novel))) if seen else novel
