"""Counting the links that an aligner shares with gold ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.api import POSSIBLE, Array, Corpus, InputError, Links, Ragged, Text, parse_links


class Judged(NamedTuple):
    """A row for each output."""

    found: Links
    gold: Links
    pairs: Corpus | None

    @classmethod
    def of(
        cls, metric: str, outputs: Text, sentences: Array, references: Sequence[Text], base: int
    ) -> Judged:
        """From the arguments of `Metric.statistics`. Where the text is known, the links must fit it."""
        if len(references) not in (1, 3):
            raise InputError(
                f"{metric} takes one reference, not {len(references)}. The source and target may follow it."
            )
        corpus = Corpus(references[1], references[2]) if references[1:] else None
        pairs = None if corpus is None else corpus.take(sentences)
        found = parse_links(outputs.lines(), "the output", option=None, corpus=pairs)
        if any("?" in word or "p" in word for word in outputs.vocabulary.words):
            raise InputError("The output has possible links, as a reference does. Give the output first.")
        gold = parse_links(
            references[0].lines(), "the reference", base=base, corpus=corpus, option=f"{metric}.base"
        )
        return cls(found, gold.take(sentences), pairs)

    def counts(self, weigh: Callable[[Links], Array]) -> Array:
        """Weigh the output's links, those that are sure, those at least possible, and all sure links."""
        found, sure = self.found, self.gold.keep(self.gold.scores > POSSIBLE)
        shared = (
            found.keep(np.isin(found.keys(), gold.keys(), assume_unique=True)) for gold in (sure, self.gold)
        )
        return np.column_stack(
            [Ragged(weigh(links), links.offsets).sums() for links in (found, *shared, sure)]
        )


def precision_recall_f(totals: Array) -> tuple[Array, Array, Array]:
    """In percent, for summed `counts` along the last axis."""
    found, sure, possible, wanted = np.moveaxis(totals, -1, 0)
    precision, recall = 100 * possible / np.maximum(found, 1), 100 * sure / np.maximum(wanted, 1)
    return precision, recall, np.asarray(2 * precision * recall / np.where(sure > 0, precision + recall, 1))
