"""One side's chain of trained segmenters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged, offsets_of
from phraseloom.hooks import Learned, Segmenter
from phraseloom.text import Text


def width(text: str) -> int:
    """The length of a text without its spaces, in a form that no change of case alters."""
    return len("".join(text.split()).casefold())


@attrs.frozen(eq=False)
class Chain:
    segmenters: Sequence[tuple[Segmenter, Learned]]

    @classmethod
    def of(cls, segmenters: Mapping[str, Segmenter], learned: Mapping[str, Learned], side: str) -> Chain:
        """The chain for the "source" or the "target". It is empty for a side that had trees."""
        return cls(
            [
                (plugin, learned[name][side])
                for name, plugin in segmenters.items()
                if learned[name][side] is not None
            ]
        )

    def split(self, text: Text) -> Text:
        for plugin, learned in self.segmenters:
            text = plugin.split(learned, text)
        return text

    def join(self, text: Text) -> Text:
        for plugin, learned in reversed(self.segmenters):
            text = plugin.join(learned, text)
        return text

    def reaches(self, units: Text) -> Array:
        """For each unit, the `width` of its line's text up to and including it. Marks alone have none."""
        alone = self.join(
            Text(
                Ragged(
                    np.arange(len(units.vocabulary), dtype=np.int32), np.arange(len(units.vocabulary) + 1)
                ),
                units.vocabulary,
            )
        )
        widths = np.array([width("".join(words)) for words in alone], np.int64)
        totals = offsets_of(widths[units.ids.values])
        reaches: Array = totals[1:] - np.repeat(totals[units.ids.offsets[:-1]], units.lengths)
        return reaches

    def words_of(self, units: Text, words: Text) -> Array:
        """For each unit, the position of the word in which it ends, or -1 if it is only a mark."""
        reaches, lines = self.reaches(units), units.ids.owners.astype(np.int64)
        ends = words.ids.owners.astype(np.int64) << 32 | Chain(()).reaches(words)
        found = np.searchsorted(ends, lines << 32 | reaches) - words.ids.offsets[lines]
        is_mark = (reaches == 0) | (np.diff(lines << 32 | reaches, prepend=-1) == 0)
        return np.where(is_mark, -1, np.minimum(found, words.lengths[lines] - 1))

    def ask(self, hook: Literal["sentence_ends", "fixed_units"], units: Text) -> Array:
        """What the last segmenter, which made the units, says of each."""
        answers = [getattr(plugin, hook)(learned, units) for plugin, learned in self.segmenters[-1:]]
        return answers[0] if answers and answers[0] is not None else np.zeros(len(units.ids.values), np.bool_)
