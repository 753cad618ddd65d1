"""Phrase pairs that are subtrees of a parse (Koehn, Och and Marcu 2003)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import (
    TREES,
    Array,
    Corpus,
    Extractor,
    Links,
    Occurrences,
    Training,
    Workers,
    gather,
    kernel,
    shards,
)
from phraseloom.plugins.extractors.blocks import find_boxes, length_option
from phraseloom.plugins.extractors.consistent import consistent_boxes
from phraseloom.plugins.extractors.tiles import of_shard
from phraseloom.plugins.reordering.subtrees import NONE, Forest


@attrs.frozen(kw_only=True)
class SyntacticPhrases(Extractor):
    """The consistent pairs whose spans are subtrees, on each side that has trees.

    A single word is a subtree, and so is a constituent. In a dependency tree, it is a head with all that
    hangs from it, with or without closing punctuation. Translating needs no trees.

    max_length: The most words on either side of a pair.
    """

    needs = ("word links", TREES)

    max_length: int = length_option(7)

    def extract(self, training: Training) -> Occurrences:
        corpus, links = training.corpus, training.links
        return Occurrences(corpus, links, find_boxes(self._boxes, corpus, links, training.workers))

    def _boxes(self, corpus: Corpus, links: Links) -> Array:
        boxes = consistent_boxes(corpus, links, self.max_length)
        kept: Array = boxes[_are_subtrees(corpus, boxes)]
        return kept


def are_syntactic(found: Occurrences, workers: Workers) -> Array:
    """Whether each occurrence is a subtree on every side that has trees. In a corpus with none, it isn't."""

    def test(shard: range) -> Array:
        return _are_subtrees(found.corpus.take(shard), of_shard(found.boxes, shard))

    return gather(workers.map(test, shards(found.corpus.source.lengths, 1 << 16), "Finding subtrees"))


def _are_subtrees(corpus: Corpus, boxes: Array) -> Array:
    sides = {"source": corpus.source_trees, "target": corpus.target_trees}
    parsed = {side: trees for side, trees in sides.items() if trees is not None}
    passed = np.full(len(boxes), bool(parsed))
    for side, trees in parsed.items():
        starts, ends = boxes[f"{side}_start"].copy(), boxes[f"{side}_end"].copy()
        _test(Forest.of(trees), boxes["sentence"].copy(), starts, ends, passed)
    return passed


@kernel
def _test(forest: Forest, sentences: Array, starts: Array, ends: Array, passed: Array) -> None:
    """A subtree is the lowest node that holds both the span's first word and its last."""
    for span in range(len(passed)):
        if starts[span] == ends[span]:
            passed[span] = False
            continue
        node = forest.nodes[forest.words[sentences[span]] + starts[span]]
        while node.end < ends[span] and node.parent != NONE:
            node = forest.nodes[node.parent]
        passed[span] &= node.start == starts[span] and node.end == ends[span]
