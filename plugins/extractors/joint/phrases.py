"""The joint model's concepts as phrase pairs."""

from __future__ import annotations

from functools import partial

import attrs
import numpy as np

from phraseloom.api import BOX, Array, Corpus, Extractor, Links, Occurrences, Ragged, Training, gather
from phraseloom.plugins.extractors.blocks import Linked, length_option
from phraseloom.plugins.extractors.joint.candidates import Candidates
from phraseloom.plugins.extractors.joint.climbing import Expected
from phraseloom.plugins.extractors.joint.em import Em, count_jumps, jump_distribution
from phraseloom.plugins.extractors.meetings import grid_shards
from phraseloom.plugins.extractors.tiles import add_up, block_links, sides

JUMPS = "jumps between concepts"
_INNER_COUNT = 0.1
"""What two words count for as a pair, when they are each other's best link inside a concept."""


@attrs.frozen(kw_only=True)
class JointPhrases(Extractor):
    """Learns a joint distribution of phrase pairs straight from sentence pairs, by EM (Marcu and Wong 2002).

    It needs no word aligner. Every word lies in one concept, which is a phrase of each language. A round
    climbs to a good alignment of each pair, and counts the concepts of that one and of its neighbours.
    Concepts that touch on both sides also make longer pairs. The start and smoothing are phraseloom's own,
    and so is the rule that two concepts over 200 apart never swap partners.

    rounds: How often the model is estimated again, before the last counts are taken.
    max_side: The most words on either side of a concept.
    min_count: How often a phrase of several words must occur for the model to remember its concepts.
    max_length: The most words on either side of a pair.
    """

    provides = ("phrase pairs", JUMPS)

    rounds: int = attrs.field(default=3, validator=attrs.validators.ge(0))
    max_side: int = attrs.field(default=6, validator=[attrs.validators.ge(1), attrs.validators.le(10)])
    min_count: int = attrs.field(default=5, validator=attrs.validators.ge(1))
    max_length: int = length_option(7)

    def extract(self, training: Training) -> Occurrences:
        """`learned["jumps"]` is the log probability of each jump between concepts, from -20 to 20."""
        corpus, workers = training.corpus, training.workers
        candidates = partial(
            Candidates.of, max_length=min(self.max_side, self.max_length), min_count=self.min_count
        )
        source, target = workers.map(candidates, [corpus.source, corpus.target])
        em = Em(corpus, source, target, workers)
        model = em.start()
        for number in range(1, self.rounds + 1):
            model = em.improve(model, f"Aligning phrases, round {number} of {self.rounds}")

        def find(shard: range) -> tuple[Array, Array, Links, Array]:
            some, (expected, links) = corpus.take(shard), em.align(model, shard)
            boxes, counts = self._pairs(some, expected, links)
            boxes["sentence"] += shard.start
            return boxes, counts, links, count_jumps(expected.best, some)[None]

        boxes, counts, links, jumps = gather(workers.spread(find, grid_shards(corpus), "Counting concepts"))
        return Occurrences(corpus, links, boxes, counts, {"jumps": jump_distribution(jumps.sum(axis=0))})

    def _pairs(self, corpus: Corpus, expected: Expected, links: Links) -> tuple[Array, Array]:
        """The boxes of a shard, and their counts."""
        unions = Linked.of(corpus, block_links(expected.best, len(corpus))).tight_boxes(self.max_length)
        parts: list[tuple[Array, Array | float]] = [
            (unions, 1.0),
            (expected.best, -1.0),  # which are among the unions, but count only for their shares
            (expected.boxes, expected.counts),
            (_cells(links.keep(links.scores == 1)), _INNER_COUNT),
        ]
        boxes = np.concatenate([part for part, _ in parts])
        counts = np.concatenate([np.broadcast_to(count, len(part)) for part, count in parts])
        kept = np.flatnonzero(np.maximum(*sides(boxes)) <= self.max_length)
        kept = kept[np.argsort(boxes["sentence"][kept], kind="stable")]
        return add_up(boxes[kept], counts[kept])


def _cells(links: Links) -> Array:
    """A box for each link."""
    boxes = np.empty(len(links.source), BOX)
    boxes["sentence"] = Ragged(links.source, links.offsets).owners
    boxes["source_start"], boxes["source_end"] = links.source, links.source + 1
    boxes["target_start"], boxes["target_end"] = links.target, links.target + 1
    return boxes
