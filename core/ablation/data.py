"""The text that a study trains, tunes and tests on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar

import attrs
import numpy as np

from phraseloom.arrays import Array
from phraseloom.console import counted
from phraseloom.corpus import Corpus, check_parallel
from phraseloom.significance import check_size
from phraseloom.text import Text


@attrs.frozen(eq=False)
class Data:
    judges_links: ClassVar[bool] = False
    steps: ClassVar[tuple[str, ...]] = ("train", "tune", "translate")  # that are timed

    train: Corpus
    dev: Corpus
    test: Corpus
    references: Sequence[Text]  # of the test set, its own target side first

    def __attrs_post_init__(self) -> None:
        check_size(len(self.test))
        for reference in self.references:
            check_parallel("The test set", len(self.test), "a reference", len(reference))

    def prefix(self, size: int) -> Corpus:
        """The first pairs of the training corpus."""
        return self.train if size == len(self.train) else self.train.take(range(size)).compact()

    def shown(self, row: int) -> tuple[int, list[tuple[str, str]]]:
        """A test sentence's line, and its labelled texts."""
        texts = [("source", self.test.source), *(("reference", text) for text in self.references)]
        return row + 1, [(label, " ".join(text[row])) for label, text in texts]

    def overlaps(self) -> Iterator[str]:
        """A warning for each way in which the sets share sentences."""
        for name, part, other_name, other in (
            ("test", self.test, "training text", self.train),
            ("dev", self.dev, "training text", self.train),
            ("test", self.test, "dev set", self.dev),
        ):
            is_shared = _occurs(part.source, other.source) | _occurs(part.target, other.target)
            if lines := (np.flatnonzero(is_shared) + 1).tolist():
                listed = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
                yield (
                    f"The {other_name} has the source or target of {len(lines):,} of "
                    f"{counted(len(part), f'{name} sentence')}, which favours systems that memorise: "
                    f"line{'s' * (len(lines) > 1)} {listed}"
                )


def _occurs(text: Text, other: Text) -> Array:
    return np.isin(text.within(other.vocabulary).ids.hashes(), other.ids.hashes()) & (text.lengths > 0)
