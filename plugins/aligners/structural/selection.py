"""Choosing a consistent set among candidate correspondences."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Int, Record, Records, kernel
from phraseloom.plugins.aligners.structural.forest import Forest, distance

CANDIDATE = np.dtype(
    [
        ("start", np.int64),  # among all the words of a `Forest`
        ("end", np.int64),
        ("target_start", np.int64),
        ("target_end", np.int64),
        ("strength", np.float64),  # the confidence of all finders together
        ("merit", np.float64),  # what it scores by itself
        ("support", np.float64),  # its consistency with those accepted
        ("state", np.int64),
    ]
)
OPEN, CLEAR, ACCEPTED, DISCARDED = range(4)
"""A candidate is clear if no rival is nearly as strong."""

_NEARLY = 0.6
_HOPELESS = -1.0
_ROUNDING = 1e-9


class Judge(NamedTuple):
    source: Forest
    target: Forest
    consistency: Array  # float64[source distance, target distance]


@kernel
def select(judge: Judge, candidates: Records, offsets: Array) -> None:
    """Set the state of each pair's candidates, which are sorted with the strongest first.

    The clear ones are accepted, and then in turn whichever scores highest with those before it. At the end,
    each accepted candidate's support is its consistency with all the others.
    """
    for pair in range(len(offsets) - 1):
        own = candidates[offsets[pair] : offsets[pair + 1]]
        for one in own:
            one.state = OPEN if _has_rival(one, own) else CLEAR
        for one in own:
            if one.state == CLEAR:
                _accept(judge, one, own)
        while True:
            best = _best(own)
            if best < 0:
                break
            _accept(judge, own[best], own)
        for one in own:
            if one.state == ACCEPTED and one.merit + one.support < _HOPELESS:
                one.state = DISCARDED
                _add_support(judge, one, own, -1.0)


@kernel(inline=True)
def _shared_sides(one: Record, other: Record) -> Int:
    source = one.start < other.end and other.start < one.end
    target = one.target_start < other.target_end and other.target_start < one.target_end
    return int(source) + int(target)


@kernel
def _has_rival(one: Record, candidates: Records) -> bool:
    """A candidate that overlaps it on both sides says much the same, and so is no rival."""
    for other in candidates:
        if other.strength < _NEARLY * one.strength:
            break
        if _shared_sides(one, other) == 1:
            return True
    return False


@kernel
def _best(candidates: Records) -> Int:
    """The first of the open candidates that score highest, or -1 if they all score below 0."""
    best, highest = -1, -_ROUNDING
    for place in range(len(candidates)):
        one = candidates[place]
        if one.state == OPEN and one.merit + one.support > highest:
            best, highest = place, one.merit + one.support + _ROUNDING
    return best


@kernel
def _accept(judge: Judge, one: Record, candidates: Records) -> None:
    for other in candidates:
        if _shared_sides(one, other):
            other.state = DISCARDED
    _add_support(judge, one, candidates, 1.0)
    one.state = ACCEPTED


@kernel
def _add_support(judge: Judge, one: Record, candidates: Records, sign: float) -> None:
    for other in candidates:
        if other.state != DISCARDED:
            i = distance(judge.source, one.start, one.end, other.start, other.end)
            j = distance(judge.target, one.target_start, one.target_end, other.target_start, other.target_end)
            other.support += sign * judge.consistency[i, j]
