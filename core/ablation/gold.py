"""A study of aligners: the text that they align, and the gold links that judge some of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

import attrs
import numpy as np

from phraseloom.arrays import Array
from phraseloom.corpus import Corpus, check_parallel
from phraseloom.errors import InputError
from phraseloom.hooks import Metric
from phraseloom.significance import check_size
from phraseloom.text import Text


@attrs.frozen(eq=False)
class GoldData:
    """What `Data` is to a study of translators. Aligners are judged on pairs that they have trained on."""

    judges_links: ClassVar[bool] = True
    steps: ClassVar[tuple[str, ...]] = ("train",)
    dev: ClassVar[Corpus] = Corpus.from_pairs([])

    train: Corpus
    annotated: Corpus  # the pairs that `gold` has lines for: `train` itself, or more to put before it
    gold: Text
    lines: Array  # those that have links, and so are judged
    test: Corpus  # their pairs
    references: Sequence[Text]  # their gold links, source and target

    @classmethod
    def of(cls, train: Corpus, gold: Iterable[str], test: Corpus | None) -> GoldData:
        annotated, links = train if test is None else test, Text.from_lines(gold)
        check_parallel(
            "The gold file", len(links), "the corpus" if test is None else "the test set", len(annotated)
        )
        if test is not None and (train.provides or test.provides):
            raise InputError(
                "With trees, put the gold pairs in the corpus and give no test set. "
                "An empty line of the gold file marks a pair that isn't judged."
            )
        lines = np.flatnonzero(links.lengths)
        check_size(len(lines))
        judged = annotated.take(lines)
        return cls(train, annotated, links, lines, judged, [links.take(lines), judged.source, judged.target])

    def prefix(self, size: int) -> Corpus:
        """The annotated pairs, and then the first of the others."""
        if self.annotated is self.train:
            if size < len(self.train):
                raise InputError("Corpus sizes need the gold pairs apart from the corpus, as the test set.")
            return self.train
        first, rest = self.annotated, self.train.take(range(size))
        source, target = map(Text.concatenate, ([first.source, rest.source], [first.target, rest.target]))
        return Corpus(source, target).compact()

    def check(self, metric: Metric) -> None:
        """Let a metric refuse the gold links before any work, and by their own line numbers."""
        nothing, sides = Text.from_lines([""]), [self.annotated.source, self.annotated.target]
        metric.statistics(nothing, np.zeros(1, np.int32), [self.gold, *sides])

    def overlaps(self) -> Iterator[str]:
        return iter(())

    def shown(self, row: int) -> tuple[int, list[tuple[str, str]]]:
        """A judged pair's line, and its labelled texts."""
        gold, source, target = (" ".join(text[row]) for text in self.references)
        return int(self.lines[row]) + 1, [("source", source), ("target", target), ("gold", gold)]
