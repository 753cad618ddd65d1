"""Characters as the units of translation."""

from __future__ import annotations

import functools

import attrs
import numpy as np
import regex

from phraseloom.api import Learned, Segmenter, Text
from phraseloom.plugins.segmenters.marks import SPACE, escape, unescape

_CLUSTER = regex.compile(r"\X")


@attrs.frozen(kw_only=True)
class Characters(Segmenter):
    """Translate character by character, for transliteration and spelling normalisation.

    A unit is a grapheme cluster: a letter with its accents, or a whole emoji. A space is the unit ▁.
    """

    def split(self, learned: Learned, text: Text) -> Text:
        units = text.compact().map_words(lambda word: [SPACE, *map(escape, _CLUSTER.findall(word))])
        wanted = np.ones(len(units.ids.values), np.bool_)
        wanted[units.ids.offsets[:-1][units.lengths > 0]] = False
        return Text(units.ids.keep(wanted), units.vocabulary).compact()

    def join(self, learned: Learned, text: Text) -> Text:
        spell = functools.cache(unescape)
        return Text.from_lines("".join(map(spell, units)) for units in text)
