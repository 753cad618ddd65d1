"""The F of word links by character (Nakazawa, Yu and Kurohashi 2007)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import attrs

from phraseloom.api import Array, InputError, Metric, Text, lengths_of
from phraseloom.plugins.metrics.gold import Judged, precision_recall_f


@attrs.frozen(kw_only=True)
class CharacterF(Metric):
    """The F, precision and recall of word links, by character on one side and by word on the other.

    It suits Japanese, since a link counts the same however its word is split. The references are the gold
    links, as for aer, and then the source and the target text.

    side: The side whose characters are counted.
    base: The index of a sentence's first word in the gold links: 0 or 1. In the output it is 0.
    """

    judges_links = True

    side: Literal["source", "target"] = "source"
    base: int = attrs.field(default=0, validator=attrs.validators.in_((0, 1)))

    def statistics(self, outputs: Text, sentences: Array, references: Sequence[Text]) -> Array:
        judged = Judged.of("character-f", outputs, sentences, references, self.base)
        if (pairs := judged.pairs) is None:
            raise InputError(
                "character-f counts characters, so give the source and target after the gold links."
            )
        text, side = (pairs.source, 0) if self.side == "source" else (pairs.target, 1)
        characters = lengths_of(text.vocabulary.words)[text.ids.values]
        return judged.counts(lambda links: characters[links.tokens(pairs)[side]])

    def score(self, totals: Array) -> Array:
        return precision_recall_f(totals)[2]

    def details(self, totals: Array) -> dict[str, float]:
        return dict(zip(("character-precision", "character-recall"), map(float, precision_recall_f(totals))))
