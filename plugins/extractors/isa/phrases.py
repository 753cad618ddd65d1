"""Rectangles of associated words as phrase pairs."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import Array, Extractor, Links, Occurrences, Training, gather
from phraseloom.plugins.extractors.blocks import length_option
from phraseloom.plugins.extractors.consistent import consistent_boxes
from phraseloom.plugins.extractors.isa.association import Associating
from phraseloom.plugins.extractors.meetings import grid_shards
from phraseloom.plugins.extractors.tiles import add_up, block_links

_LOWEST_THRESHOLD = 0.5


@attrs.frozen(kw_only=True)
class Isa(Associating, Extractor):
    """Finds phrases and their translations as rectangles of associated words (Zhang and others 2003).

    It needs no word aligner. The highest cell of a pair's association matrix is a seed, which grows into the
    largest rectangle of cells nearly as high. Its words are retired, and the next seed is taken. A pair is
    a rectangle or a union of neighbouring ones, with any leftover words beside them. The formulas are
    phraseloom's reconstruction.

    passes: How often each pair is cut, at thresholds spread evenly from 0.5 towards 1. They share one count.
    max_length: The most words on either side of a pair.
    """

    passes: int = attrs.field(default=10, validator=[attrs.validators.ge(1), attrs.validators.le(100)])
    max_length: int = length_option(7)

    def extract(self, training: Training) -> Occurrences:
        corpus, association = training.corpus, self.associate(training)
        thresholds = np.linspace(_LOWEST_THRESHOLD, 1, self.passes, endpoint=False).tolist()

        def find(shard: range) -> tuple[Array, Array, Links]:
            some = corpus.take(shard)
            grids = self.grids(association, some)
            cuts = self.cut(grids, thresholds)
            blocks = block_links(cuts.rectangles.values, len(cuts.pairs))
            boxes = consistent_boxes(some.take(cuts.pairs), blocks, self.max_length)
            passes = cuts.passes[boxes["sentence"]]
            boxes["sentence"] = cuts.pairs[boxes["sentence"]] + shard.start
            boxes, passes = add_up(boxes, passes)
            return boxes, passes / np.float32(self.passes), self.link(grids)

        boxes, counts, links = gather(training.workers.spread(find, grid_shards(corpus), "Expanding seeds"))
        return Occurrences(corpus, links, boxes, counts)
