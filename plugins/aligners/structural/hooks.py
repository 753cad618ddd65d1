"""The kind of plugin that proposes correspondences to `structural`."""

from __future__ import annotations

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from phraseloom.api import Corpus, Learned, Plugin, Records, Training, Trees, hookspec

CANDIDATES = "a candidate finder"

MATCH = np.dtype(
    [
        ("pair", np.int32),  # a row of the corpus
        ("start", np.int32),  # of a half-open span of source words
        ("end", np.int32),
        ("target_start", np.int32),
        ("target_end", np.int32),
        ("confidence", np.float32),  # from 0 to 1
    ]
)


def trees_of(corpus: Corpus) -> tuple[Trees, Trees]:
    """The source and target trees of the pairs that a finder is shown."""
    assert corpus.source_trees is not None
    assert corpus.target_trees is not None
    return corpus.source_trees, corpus.target_trees


class CandidateFinder(Plugin):
    """Proposes runs of words that may translate each other. They may overlap: `structural` chooses."""

    kind = "candidate finder"
    provides: ClassVar[tuple[str, ...]] = (CANDIDATES,)
    draws_on: ClassVar[str | None] = None
    """Finders' confidences add up, unless they name the same source here. Then the highest counts."""

    @hookspec
    def train(self, training: Training) -> Learned:
        """Learn from the corpus, and read any files: a saved aligner has only what this returns."""
        return {}

    @hookspec
    @abstractmethod
    def find(self, learned: Learned, corpus: Corpus) -> Records:
        """An array of `MATCH`, in any order, for a shard of pairs, which may be empty."""
