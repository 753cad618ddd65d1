"""The alignment error rate (Och and Ney 2003)."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from phraseloom.api import POSSIBLE, Array, InputError, Links, Metric, Ragged, Text, parse_links


@attrs.frozen(kw_only=True)
class Aer(Metric):
    """The alignment error rate of word links, with their precision, recall and F.

    Both files have a line for each sentence pair. In the reference, `i-j` is a sure link, and `i?j` or `ipj`
    a possible one. Precision is against all its links, and recall against the sure ones.

    base: The index of a sentence's first word in the reference: 0 or 1. In the output it is 0.
    """

    lower_is_better = True

    base: int = attrs.field(default=0, validator=attrs.validators.in_((0, 1)))

    def statistics(self, outputs: Text, sentences: Array, references: Sequence[Text]) -> Array:
        """The output's links, those that are sure, those that are at least possible, and all sure links."""
        if len(references) != 1:
            raise InputError(f"aer takes one reference, not {len(references)}.")
        found = parse_links(outputs.lines(), "the output", option=None)
        if any("?" in word or "p" in word for word in outputs.vocabulary.words):
            raise InputError("The output has possible links, as a reference does. Give the output first.")
        gold = parse_links(references[0].lines(), "the reference", base=self.base, option="aer.base")
        gold = gold.take(sentences)
        sure = gold.keep(gold.scores > POSSIBLE)
        return np.column_stack(
            [np.diff(found.offsets), _shared(found, sure), _shared(found, gold), np.diff(sure.offsets)]
        )

    def score(self, totals: Array) -> Array:
        found, sure, possible, wanted = np.moveaxis(totals, -1, 0)
        return np.asarray(100 * (found + wanted - sure - possible) / np.maximum(found + wanted, 1))

    def details(self, totals: Array) -> dict[str, float]:
        found, sure, possible, wanted = totals.tolist()
        precision, recall = 100 * possible / max(found, 1), 100 * sure / max(wanted, 1)
        f = 2 * precision * recall / (precision + recall) if sure else 0.0
        return {"precision": precision, "recall": recall, "f": f}


def _shared(first: Links, second: Links) -> Array:
    """How many links each pair has in both."""
    return Ragged(np.isin(first.keys(), second.keys(), assume_unique=True), first.offsets).sums()
