"""One side's chain of trained segmenters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

import attrs
import numpy as np

from phraseloom.arrays import Array
from phraseloom.hooks import Learned, Segmenter
from phraseloom.text import Text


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

    def ask(self, hook: Literal["sentence_ends", "fixed_units"], units: Text) -> Array:
        """What the last segmenter, which made the units, says of each."""
        answers = [getattr(plugin, hook)(learned, units) for plugin, learned in self.segmenters[-1:]]
        return answers[0] if answers and answers[0] is not None else np.zeros(len(units.ids.values), np.bool_)
