"""The alignment error rate (Och and Ney 2003)."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from phraseloom.api import Array, Metric, Text
from phraseloom.plugins.metrics.gold import Judged, precision_recall_f


@attrs.frozen(kw_only=True)
class Aer(Metric):
    """The alignment error rate of word links, with their precision, recall and F.

    Both files have a line for each sentence pair. In the reference, `i-j` is a sure link, and `i?j` or `ipj`
    a possible one. Precision is against all its links, and recall against the sure ones. If the source and
    the target text follow the reference, every link must fit its pair.

    base: The index of a sentence's first word in the reference: 0 or 1. In the output it is 0.
    """

    lower_is_better = True
    judges_links = True

    base: int = attrs.field(default=0, validator=attrs.validators.in_((0, 1)))

    def statistics(self, outputs: Text, sentences: Array, references: Sequence[Text]) -> Array:
        judged = Judged.of("aer", outputs, sentences, references, self.base)
        return judged.counts(lambda links: np.ones(len(links.source), np.int64))

    def score(self, totals: Array) -> Array:
        found, sure, possible, wanted = np.moveaxis(totals, -1, 0)
        return np.asarray(100 * (found + wanted - sure - possible) / np.maximum(found + wanted, 1))

    def details(self, totals: Array) -> dict[str, float]:
        return dict(zip(("precision", "recall", "f"), map(float, precision_recall_f(totals))))
