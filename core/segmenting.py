"""One side's chain of trained segmenters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from phraseloom.arrays import Array
from phraseloom.hooks import Learned, Segmenter
from phraseloom.text import Text


@attrs.frozen(eq=False)
class Chain:
    links: Sequence[tuple[Segmenter, Learned]]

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
        for plugin, learned in self.links:
            text = plugin.split(learned, text)
        return text

    def join(self, text: Text) -> Text:
        for plugin, learned in reversed(self.links):
            text = plugin.join(learned, text)
        return text

    def sentence_ends(self, units: Text) -> Array:
        """For each unit, whether the segmenter that made it says that it ends a sentence."""
        ends = [plugin.sentence_ends(learned, units) for plugin, learned in self.links[-1:]]
        return ends[0] if ends and ends[0] is not None else np.zeros(len(units.ids.values), np.bool_)
