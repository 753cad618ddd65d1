"""Where sentences end and start. The stops of abbreviations and numbers are not units of their own."""

from __future__ import annotations

import numpy as np

from phraseloom.api import Array, Text
from phraseloom.plugins.segmenters.edits import line_starts
from phraseloom.plugins.segmenters.marks import SMALL
from phraseloom.plugins.segmenters.units import (
    CLOSER,
    GLUED_RIGHT,
    KANA,
    SEQUEL,
    SIGN,
    STOP,
    TIGHT,
    has,
    traits,
)


def last_units(text: Text) -> Array:
    """Whether each unit is the last of its sentence.

    The mark of a line that starts without a capital is set apart too, so that it can't sway the translation.
    """
    return _last_units(traits(text), line_starts(text.ids)) | small_starts(text)


def small_starts(text: Text) -> Array:
    """Whether each unit is the mark of a line that starts without a capital."""
    marks: Array = line_starts(text.ids) & (text.ids.values == text.vocabulary.index.get(SMALL, -1))
    return marks


def openings(text: Text) -> tuple[Array, Array]:
    """Where each sentence with words starts, and where its first word is, after any quotes and tags."""
    flags = traits(text)
    starts = np.append(0, np.flatnonzero(_last_units(flags, line_starts(text.ids))) + 1)
    words = np.flatnonzero(~has(flags, SIGN))
    bounds = np.searchsorted(words, starts)
    worded = np.flatnonzero(np.diff(bounds))
    return starts[worded], words[bounds[worded]]


def _last_units(flags: Array, starts: Array) -> Array:
    """A sentence ends with its line, or with a run of closers that holds a stop."""
    ends = np.roll(starts, -1)
    closer = has(flags, CLOSER)
    run_ends = np.flatnonzero(closer & (ends | ~np.roll(closer, -1)))
    places = run_ends[np.unique(np.searchsorted(run_ends, np.flatnonzero(has(flags, STOP))))]
    places = places[~ends[places]]
    last, following = flags[places], flags[places + 1]
    inside_word = has(last, GLUED_RIGHT) & ~has(last, TIGHT)
    quoted = has(following, KANA) & has(last, TIGHT) & ~has(last, STOP)
    ends[places] = ~(inside_word | quoted | has(following, SEQUEL))
    return ends
