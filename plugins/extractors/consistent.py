"""Phrase pairs read off word links (Och, Tillmann and Ney 1999; Koehn, Och and Marcu 2003)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import BOX, Array, Corpus, Extractor, Links, Occurrences, Training, gather, kernel, shards
from phraseloom.plugins.extractors.blocks import UNLINKED, Linked, set_spans


@attrs.frozen(kw_only=True)
class ConsistentPhrases(Extractor):
    """Every pair of spans that holds a link, and that no link leaves.

    max_length: The most words on either side of a pair.
    """

    needs = ("word links",)

    max_length: int = attrs.field(
        default=7, validator=[attrs.validators.ge(1), attrs.validators.le(UNLINKED)]
    )

    def extract(self, training: Training) -> Occurrences:
        corpus, links, workers = training.corpus, training.links, training.workers
        parts = shards(corpus.source.lengths * np.minimum(corpus.source.lengths, self.max_length), 1 << 18)

        def find(shard: range) -> Array:
            boxes = consistent_boxes(corpus.take(shard), links.take(shard), self.max_length)
            boxes["sentence"] += shard.start
            return boxes

        return Occurrences(corpus, links, gather(workers.map(find, parts, "Extracting phrases")))


def consistent_boxes(corpus: Corpus, links: Links, max_length: int) -> Array:
    """Every consistent box of a shard."""
    linked = Linked.of(corpus, links)
    tight = linked.tight_boxes(max_length)
    boxes = np.empty(_widen(linked, tight, max_length, np.empty(0, BOX)), BOX)
    _widen(linked, tight, max_length, boxes)
    return boxes


@kernel
def _widen(linked: Linked, tight: Array, max_length: int, boxes: Array) -> int:
    """Count the ways to widen the tight boxes over unlinked words, and write those that `boxes` can hold."""
    count = 0
    for box in tight:
        source = linked.source.values[linked.source.offsets[box.sentence] :]
        target = linked.target.values[linked.target.offsets[box.sentence] :]
        leftmost = max(source[box.source_start].before + 1, box.source_end - max_length)
        topmost = max(target[box.target_start].before + 1, box.target_end - max_length)
        rightmost, bottommost = source[box.source_end - 1].after, target[box.target_end - 1].after
        for left in range(leftmost, box.source_start + 1):
            for right in range(box.source_end, min(rightmost, left + max_length) + 1):
                for top in range(topmost, box.target_start + 1):
                    for bottom in range(box.target_end, min(bottommost, top + max_length) + 1):
                        if count < len(boxes):
                            boxes[count].sentence = box.sentence
                            set_spans(boxes[count], left, right, top, bottom)
                        count += 1
    return count
