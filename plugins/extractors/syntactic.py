"""Phrase pairs that are subtrees of a parse (Koehn, Och and Marcu 2003)."""

from __future__ import annotations

from bisect import bisect_left

import attrs
import numpy as np

from phraseloom.api import TREES, Array, Extractor, Occurrences, Training, Workers, kernel, shards
from phraseloom.plugins.extractors.blocks import length_option
from phraseloom.plugins.extractors.consistent import ConsistentPhrases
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
        found = ConsistentPhrases(max_length=self.max_length).extract(training)
        return found.keep(are_syntactic(found, training.workers))


def are_syntactic(found: Occurrences, workers: Workers) -> Array:
    """Whether each occurrence is a subtree on every side that has trees. In a corpus with none, it isn't."""
    corpus = found.corpus
    sides = {"source": corpus.source_trees, "target": corpus.target_trees}
    parsed = {side: trees for side, trees in sides.items() if trees is not None}
    passed = np.full(len(found.boxes), bool(parsed))

    def test(shard: range) -> None:
        places = slice(*(bisect_left(found.boxes["sentence"], edge) for edge in (shard.start, shard.stop)))
        boxes = found.boxes[places]
        for side, trees in parsed.items():
            starts, ends = boxes[f"{side}_start"].copy(), boxes[f"{side}_end"].copy()
            _test(Forest.of(trees.take(shard)), boxes["sentence"] - shard.start, starts, ends, passed[places])

    workers.run(test, shards(corpus.source.lengths, 1 << 16), "Finding subtrees")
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
