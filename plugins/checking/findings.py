"""What is wrong with two texts that should be parallel."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Text, number_keys
from phraseloom.plugins.checking.evidence import characters
from phraseloom.plugins.checking.tracking import Stretch, follow, matched

ODD_RATIO = 3
"""How many times longer than usual a side must be, compared with the other."""


class Slip(NamedTuple):
    """A place where two texts fall out of step, or back in. Lines count from 1."""

    source_line: int  # the first that doesn't go on as before
    target_line: int
    source_skipped: int  # lines from there that match none
    target_skipped: int  # below 0 if the target goes back, as where lines were moved
    offset: int  # after those, source line N goes with target line N + offset


class Findings(NamedTuple):
    """Pairs are taken as the slips show them to belong, and are named by their source line, from 1."""

    source_lines: int
    target_lines: int
    slips: list[Slip]
    unrelated: list[int]  # runs of pairs that match neither each other nor anything near
    empty: list[int]
    too_long: list[int]
    odd_ratio: list[int]
    untranslated: list[int]
    duplicate: list[int]  # of an earlier pair

    @property
    def in_step(self) -> bool:
        return self.source_lines == self.target_lines and not self.slips


def check(source: Text, target: Text, *, max_length: int = 200, jobs: int | None = None) -> Findings:
    """Look over two texts, which may differ in their numbers of lines."""
    stretches, slips, unrelated = follow(source, target, jobs), [], []
    start, end = Stretch(0, 0, 0), Stretch(len(source), len(source), len(target) - len(source))
    for before, after in pairwise([start, *stretches, end]):
        line, skipped, change = before.end + 1, after.start - before.end, after.offset - before.offset
        if change:
            slips.append(Slip(line, line + before.offset, skipped, skipped + change, after.offset))
        elif skipped:
            unrelated.append(Stretch(before.end, after.start, after.offset))
    rows, partners = matched(sorted(stretches + unrelated))
    faults = _faults(source.take(rows), target.take(partners), max_length)
    lines = (matched(unrelated)[0], *(rows[fault] for fault in faults))
    return Findings(len(source), len(target), slips, *((found + 1).tolist() for found in lines))


def _faults(source: Text, target: Text, max_length: int) -> list[Array]:
    filled = np.minimum(source.lengths, target.lengths) > 0
    keys = source.ids.hashes() + np.uint64(3) * target.ids.hashes()
    numbers, firsts = number_keys(keys)
    faults = (
        np.maximum(source.lengths, target.lengths) > max_length,
        _is_lopsided(characters(source), characters(target), filled),
        _is_copied(source, target),
        firsts[numbers] < np.arange(len(keys)),
    )
    return [~filled, *(filled & fault for fault in faults)]


def _is_lopsided(source: Array, target: Array, filled: Array) -> Array:
    """Lengths count as shares of their side's median, and short lines get some slack."""
    if not filled.any():
        return filled
    first, second = (lengths / np.median(lengths[filled]) + 0.1 for lengths in (source, target))
    lopsided: Array = np.maximum(first, second) > ODD_RATIO * np.minimum(first, second)
    return lopsided


def _is_copied(source: Text, target: Text) -> Array:
    """The same apart from case. A line without letters needs no translation."""
    first, second = (text.map_words(lambda word: [word.casefold()]) for text in (source, target))
    has_letters = source.count(lambda word: any(map(str.isalpha, word))) > 0
    copied: Array = has_letters & (first.ids.hashes() == second.within(first.vocabulary).ids.hashes())
    return copied
