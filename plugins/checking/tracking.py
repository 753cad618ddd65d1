"""Following two files line by line, to see how far the target is ahead of the source.

The offset is the hidden state of a Markov chain that seldom changes. Lengths alone give a first path, an
aligner learns from the lines that it matches, and their words give a better one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Records, Text, kernel, shards
from phraseloom.plugins.checking.evidence import Evidence, Side

_WINDOW, _NEAR, _FAR = 128, 24, 5000
"""Lines are scored a window at a time, at offsets near one that is looked for far and wide if it is lost."""
_CHANGE = 14.0
"""What a change of offset costs, in log odds."""
_LOSS = 7.0
"""What it costs to stop matching lines."""
_UNMATCHED = -0.05
"""The score of a line that is matched with none."""
_ROUNDS = 3
_PATH = np.dtype([("score", np.float64), ("start", np.int64), ("state", np.int64)])
"""The best way to match the lines so far, with the state of its last stretch and where that starts."""


class Stretch(NamedTuple):
    """Source lines, from 0 and half-open, whose translations are `offset` lines further on."""

    start: int
    end: int
    offset: int


def follow(source: Text, target: Text, jobs: int | None = None) -> list[Stretch]:
    """The stretches of the source that are in step with some of the target, in order."""
    if not len(source) or not len(target):
        return []
    evidence = Evidence(Side.of(source), Side.of(target))
    stretches = _track(evidence)
    for _ in range(_ROUNDS):
        rows, partners = matched(stretches or [Stretch(0, min(len(source), len(target)), 0)])
        evidence = evidence.learn(rows, partners, jobs)
        stretches = _track(evidence)
        known = np.full(len(source), -1)
        known[rows] = partners
        rows, partners = matched(stretches)
        if np.sum(known[rows] != partners) <= 0.05 * len(rows):
            break
    return stretches


def matched(stretches: list[Stretch]) -> tuple[Array, Array]:
    """The source lines of some stretches, and their target lines."""
    rows = [np.arange(start, end) for start, end, _ in stretches]
    partners = [lines + stretch.offset for lines, stretch in zip(rows, stretches)]
    return np.concatenate([np.arange(0), *rows]), np.concatenate([np.arange(0), *partners])


def _track(evidence: Evidence) -> list[Stretch]:
    """The Viterbi path. State 0 is that of unmatched lines, and the others are the offsets in order."""
    size, last = len(evidence.source.sizes), len(evidence.target.sizes) - len(evidence.source.sizes)
    windows = [np.arange(rows.start, rows.stop) for rows in shards(size, _WINDOW)]
    paths, best = np.zeros(2 * size + last + 1, _PATH), np.zeros(size + 1, _PATH)
    paths["score"], states = -np.inf, np.array([size])
    paths["score"][size], best["state"][0] = 0, size
    for rows, centres in zip(windows, _centres(evidence, windows, last)):
        offsets = np.unique(
            np.add.outer(centres, np.arange(-_NEAR, _NEAR + 1)).clip(1 - size, size + last - 1)
        )
        scores = np.column_stack([np.full(len(rows), _UNMATCHED), evidence.scores(rows, offsets)])
        before, states = states, np.append(0, offsets + size)
        paths["score"][np.setdiff1d(before, states)] = -np.inf
        _extend(scores, states, rows[0], paths, best)
    # Files that end together are as likely as files that start together.
    if paths["score"][size + last] + _CHANGE >= best["score"][size]:
        best[size] = paths["score"][size + last], paths["start"][size + last], size + last
    stretches, end = [], size
    while end:
        _, start, state = best[end].item()
        stretches += [Stretch(start, end, state - size)] * (state > 0)
        end = start
    return _parted(evidence, stretches[::-1])


@kernel
def _extend(scores: Array, states: Array, first: int, paths: Records, best: Records) -> None:
    """Extend the path that ends in each state by some lines. `best[n]` is the best path over `n` lines."""
    for row in range(len(scores)):
        before, after = best[first + row], best[first + row + 1]
        after.score = -np.inf
        for column, state in enumerate(states):
            path = paths[state]
            changed = before.score - (_CHANGE if state else _LOSS)
            if changed > path.score:
                path.score, path.start = changed, first + row
            path.score += scores[row, column]
            if path.score > after.score:
                after.score, after.start, after.state = path.score, path.start, state


def _centres(evidence: Evidence, windows: list[Array], last: int) -> list[list[int]]:
    """For each window, the offsets that hold before it, in it and after it."""
    found: dict[int, int] = {-1: 0}
    offset = lost = 0
    for number, rows in enumerate(windows):
        lost += 1
        searches = [np.array([offset]), offset + np.arange(-_NEAR, _NEAR + 1)]
        if lost.bit_count() == 1:  # Ever less often, in text that matches nothing.
            searches.append(np.unique(np.add.outer([offset, last], np.arange(-_FAR, _FAR + 1))))
        for offsets in searches:
            totals = evidence.scores(rows, offsets).clip(min=-3)[len(rows) // 4 :].sum(axis=0)
            if totals.max() > np.log(len(offsets)) + 4:
                found[number] = offset = int(offsets[totals.argmax()])
                lost = 0
                break
    numbers, offsets = np.array([*found, len(windows)]), np.array([*found.values(), last])
    return [
        offsets[np.searchsorted(numbers, number) - 1 : np.searchsorted(numbers, number, "right") + 1].tolist()
        for number in range(len(windows))
    ]


def _parted(evidence: Evidence, stretches: list[Stretch]) -> list[Stretch]:
    """Where the offset falls, some source lines have no translation. Find the best place for them."""
    for number in range(1, len(stretches)):
        first, second = stretches[number - 1 : number + 1]
        gap = first.offset - second.offset
        if gap <= 0 or gap > second.end - first.start or second.start - first.end > gap + _NEAR:
            continue
        low = max(first.start, min(first.end, second.start - gap) - _NEAR)
        high = min(second.end, max(first.end + gap, second.start) + _NEAR)
        scores = evidence.scores(np.arange(low, high), np.array([first.offset, second.offset]))
        totals = np.vstack([[0, 0], scores.cumsum(axis=0)])
        place = low + int(np.argmax(totals[:-gap, 0] - totals[gap:, 1]))
        dropped = scores[place - low : first.end - low, 0], scores[second.start - low : place + gap - low, 1]
        if sum(part.sum() for part in dropped) < _CHANGE:  # Or else lines were moved, not lost.
            stretches[number - 1 : number + 1] = first._replace(end=place), second._replace(start=place + gap)
    return [stretch for stretch in stretches if stretch.start < stretch.end]
