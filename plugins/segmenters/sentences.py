"""Where sentences end and start. The stops of abbreviations and numbers are not units of their own."""

from __future__ import annotations

import numpy as np

from phraseloom.api import Array, Text
from phraseloom.plugins.segmenters.edits import line_starts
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
    """Whether each unit is the last of its sentence."""
    return _last_units(traits(text), line_starts(text.ids))


def first_words(text: Text) -> Array:
    """The place of each sentence's first word, which may come after quotes, brackets and tags."""
    flags = traits(text)
    ends = np.flatnonzero(_last_units(flags, line_starts(text.ids)))
    words = np.flatnonzero(~has(flags, SIGN))
    bounds = np.searchsorted(words, np.append(0, ends + 1))
    return words[bounds[:-1][bounds[:-1] < bounds[1:]]]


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
