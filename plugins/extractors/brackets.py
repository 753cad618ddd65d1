"""Phrase pairs that are the nodes of one tree over both sentences (Wu 1997).

Links fix such a tree but for its ties: a run of children that are all straight, or all inverted, can be
bracketed in any way for the same score. Its possible nodes are the tight consistent boxes, and any that don't
cross belong to some tree. So the tree is read off the links, without the cost of parsing again.
"""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import (
    Array,
    Corpus,
    Extractor,
    Links,
    Occurrences,
    Training,
    gather,
    kernel,
    number_keys,
    shards,
)
from phraseloom.plugins.extractors.blocks import Linked, find_boxes, length_option


@attrs.frozen(kw_only=True)
class BracketPhrases(Extractor):
    """The leaves and nodes of a bilingual bracketing of each pair, so that no two of its phrases cross.

    With `bilingual-bracketing`, that is a binary tree of straight and inverted nodes. Of the trees that the
    parser scores the same, it takes the one whose nodes recur most in the corpus, greedily. Any other
    aligner will do, but then a leaf may have several words, and a node more than two children.

    Each node also makes a pair together with the unlinked words before it.

    max_length: The most words on either side of a pair.
    """

    needs = ("word links",)

    max_length: int = length_option(7)

    def extract(self, training: Training) -> Occurrences:
        corpus, links, workers = training.corpus, training.links, training.workers
        boxes = find_boxes(
            lambda *shard: Linked.of(*shard).tight_boxes(self.max_length), corpus, links, workers
        )
        hashes = workers.map(
            lambda rows: _hashes(corpus, boxes[rows.start : rows.stop]), shards(len(boxes), 1 << 16)
        )
        pairs = number_keys(np.concatenate(list(hashes)))[0]
        counts = np.bincount(pairs)[pairs]
        firsts = boxes["sentence"].searchsorted(np.arange(len(corpus) + 1))

        def read(shard: range) -> Array:
            places = slice(firsts[shard.start], firsts[shard.stop])
            own = boxes[places].copy()
            own["sentence"] -= shard.start
            found = self._read(corpus.take(shard), links.take(shard), own, counts[places])
            found["sentence"] += shard.start
            return found

        parts = workers.map(read, shards(corpus.source.lengths, 1 << 16), "Bracketing")
        return Occurrences(corpus, links, gather(parts))

    def _read(self, corpus: Corpus, links: Links, boxes: Array, counts: Array) -> Array:
        """The pairs of the trees, given the tight boxes and how often the corpus has the pair of each."""
        offsets = corpus.source.ids.offsets
        starts, ends = (offsets[boxes["sentence"]] + boxes[edge] for edge in ("source_start", "source_end"))
        order, is_node = np.argsort(-counts, kind="stable"), np.zeros(len(boxes), np.bool_)
        _choose(starts, ends, order, np.arange(offsets[-1] + 1), np.arange(offsets[-1] + 1), is_node)
        nodes, linked = boxes[is_node], Linked.of(corpus, links)
        wider, fits = nodes.copy(), np.ones(len(nodes), np.bool_)
        for side, words in ("source", linked.source), ("target", linked.target):
            first = words.offsets[nodes["sentence"]] + nodes[f"{side}_start"]
            wider[f"{side}_start"] = words.values["before"][first] + 1
            fits &= wider[f"{side}_end"] - wider[f"{side}_start"] <= self.max_length
        wanted = np.column_stack([np.ones_like(fits), fits & (wider != nodes)])
        found: Array = np.column_stack([nodes, wider])[wanted]
        return found


def _hashes(corpus: Corpus, boxes: Array) -> Array:
    """A uint64 for the two phrases of each box."""
    hashes = np.zeros(len(boxes), np.uint64)
    for side, words in ("source", corpus.source.ids), ("target", corpus.target.ids):
        start, end = boxes[f"{side}_start"], boxes[f"{side}_end"]
        hashes = 3 * hashes + words.slices(words.offsets[boxes["sentence"]] + start, end - start).hashes()
    return hashes


@kernel
def _choose(
    starts: Array, ends: Array, order: Array, rightmost: Array, leftmost: Array, chosen: Array
) -> None:
    """Take, in order, each span that crosses none taken before.

    For each gap between words, `rightmost` is the furthest end of those that start there, and `leftmost` the
    furthest start of those that end there.
    """
    for span in order:
        start, end, is_free = starts[span], ends[span], True
        for gap in range(start + 1, end):
            is_free &= rightmost[gap] <= end and leftmost[gap] >= start
        if is_free:
            rightmost[start], leftmost[end] = max(rightmost[start], end), min(leftmost[end], start)
            chosen[span] = True
