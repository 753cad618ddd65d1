"""Recording where spaces were, and putting them back.

A space is expected between any two units, except beside an unspaced script in a `tight` language. Only
what departs from that is recorded: a missing space by glue on the punctuation, an extra one by a unit.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from phraseloom.api import Array, Text
from phraseloom.plugins.segmenters.edits import insert, line_starts, remove, respell
from phraseloom.plugins.segmenters.marks import GLUE, SPACE, unescape
from phraseloom.plugins.segmenters.units import (
    CLOSER,
    GLUED_LEFT,
    GLUED_RIGHT,
    LEANING,
    SEQUEL,
    SIGN,
    TIGHT,
    has,
    traits,
)


def record_spacing(text: Text, entries: Text, tight: bool) -> Text:
    """The units of a text, given a line of pieces for each word of its vocabulary."""
    entries = _glue(entries, tight)
    units = text.expand(entries)
    if not tight:
        return units
    after_space = line_starts(entries.ids.take(text.ids.values)) & ~line_starts(units.ids)
    return insert(units, np.flatnonzero(after_space & _beside_unspaced(traits(units))), SPACE)


def restore_spacing(text: Text, tight: bool) -> Text:
    """The words that units spell."""
    if not tight:
        text = remove(text, SPACE)
    flags = traits(text)
    closed = has(flags, GLUED_LEFT) | np.roll(has(flags, GLUED_RIGHT), 1)
    if tight:
        closed |= _beside_unspaced(flags)
    bodies = list(map(unescape, text.vocabulary.words))
    spellings = [f" {body}" for body in bodies] + bodies
    parts = list(map(spellings.__getitem__, (text.ids.values + closed * len(bodies)).tolist()))
    return Text.from_lines("".join(parts[start:end]) for start, end in pairwise(text.ids.offsets.tolist()))


def _beside_unspaced(flags: Array) -> Array:
    """Whether the gap before each unit has an unspaced script on either side."""
    return has(flags | np.roll(flags, 1), TIGHT)


def _glue(entries: Text, tight: bool) -> Text:
    """Mark each gap inside a word on the less word-like of its two pieces.

    Between two signs, one that closes is marked, or else the outer one: `("so").` gives `(￭ "￭ so ￭" ￭) ￭.`.
    """
    flags = traits(entries)
    inside = ~line_starts(entries.ids)
    gaps = np.flatnonzero(inside & ~_beside_unspaced(flags) if tight else inside)
    sign = has(flags, SIGN)
    rank = 2 * sign + has(flags, LEANING)
    words_before = np.cumsum(~sign) - ~sign
    leading = words_before[gaps] == words_before[entries.ids.offsets[entries.ids.owners[gaps]]]
    opening = leading & sign[gaps - 1] & ~has(flags[gaps], CLOSER | SEQUEL)
    on_left = opening | (rank[gaps - 1] > rank[gaps])
    entries = respell(entries, gaps[on_left] - 1, lambda piece: piece + GLUE)
    return respell(entries, gaps[~on_left], lambda piece: GLUE + piece)
