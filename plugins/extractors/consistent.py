"""Phrase pairs read off word links (Och, Tillmann and Ney 1999; Koehn, Och and Marcu 2003)."""

from __future__ import annotations

from functools import partial

import attrs
import numpy as np

from phraseloom.api import BOX, Array, Corpus, Extractor, Links, Occurrences, Training, kernel
from phraseloom.plugins.extractors.blocks import Linked, find_boxes, length_option, set_spans


@attrs.frozen(kw_only=True)
class ConsistentPhrases(Extractor):
    """Every pair of spans that holds a link, and that no link leaves.

    max_length: The most words on either side of a pair.
    """

    needs = ("word links",)

    max_length: int = length_option(7)

    def extract(self, training: Training) -> Occurrences:
        corpus, links, find = (
            training.corpus,
            training.links,
            partial(consistent_boxes, max_length=self.max_length),
        )
        return Occurrences(corpus, links, find_boxes(find, corpus, links, training.workers))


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
