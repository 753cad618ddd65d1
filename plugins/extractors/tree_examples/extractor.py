"""The extractor of translation examples."""

from __future__ import annotations

from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    BOX,
    SOURCE_TREES,
    Array,
    Batch,
    Corpus,
    Extractor,
    Learned,
    Links,
    Occurrences,
    Outline,
    Proposals,
    Ragged,
    Text,
    Training,
    check_array,
    check_below,
    check_between,
    gather,
    number_keys,
    require,
    shards,
)
from phraseloom.plugins.extractors.tree_examples import lemmas, order
from phraseloom.plugins.extractors.tree_examples.cutting import Correspondences
from phraseloom.plugins.extractors.tree_examples.examples import STORED_PART, Tally
from phraseloom.plugins.extractors.tree_examples.fragments import SLOTS, fragments, surroundings
from phraseloom.plugins.extractors.tree_examples.nodes import Nodes, mix

EXAMPLES = "translation examples"
"""What a decoder lists in `needs`."""


class _Harvest(NamedTuple):
    """What a shard of the corpus gives."""

    tally: Tally
    boxes: Array
    clues: Array
    is_swapped: Array


@attrs.frozen(kw_only=True)
class TreeExamples(Extractor):
    """Translation examples: fragments of the source's dependency trees, with slots, and what they link to.

    An example is a sequence of phrase pairs and up to two slots. Its pairs go into the phrase table, where
    any decoder can use them, and example-based uses the examples whole. Target trees are optional: with
    them, an example also knows whether its translation is a fragment of a tree. A word that the table lacks
    is offered the translations of its lemma.

    max_length: The most words on either side of an example, without its slots.
    limit: The most examples that are kept for one source fragment.
    """

    needs = ("word links", SOURCE_TREES)
    provides = ("phrase pairs", EXAMPLES)

    max_length: int = attrs.field(default=7, validator=[attrs.validators.ge(1), attrs.validators.le(20)])
    limit: int = attrs.field(default=20, validator=attrs.validators.ge(1))

    def extract(self, training: Training) -> Occurrences:
        corpus, links = training.corpus, training.links

        def harvest(shard: range) -> _Harvest:
            found = self._harvest(corpus.take(shard), links.take(shard))
            found.boxes["sentence"] += shard.start
            return found

        weights, squares = order.untrained()

        def learn_order(found: _Harvest) -> tuple[Tally, Array]:
            order.learn(found.clues, found.is_swapped, weights, squares)
            return found.tally, found.boxes

        parts = training.workers.spread(harvest, shards(corpus.source.lengths, 1 << 13), "Cutting trees")
        tally, boxes = gather(map(learn_order, parts))
        learned = tally.summed().stored(self.limit) | {
            "order": weights,
            "lemmas": lemmas.learn(corpus, links),
            "max_length": self.max_length,
        }
        return Occurrences(corpus, links, boxes, learned=learned)

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        parts = learned["parts"]
        check_array(parts.values, STORED_PART, None)
        check_between(parts.values["place"], 0, self.max_length + SLOTS)
        check_between(parts.values["slot"], -1, SLOTS - 1)
        check_array(learned["patterns"], np.uint64, parts.size)
        check_below(learned["lemmas"]["words"], outline.target_words)
        require(learned["max_length"] == self.max_length, "its examples have another length")

    def weights(self) -> dict[str, float]:
        return dict(lemmas.WEIGHTS)

    def propose(self, learned: Learned, batch: Batch) -> Proposals | None:
        return None if batch.trees is None else lemmas.propose(learned["lemmas"], batch, batch.trees)

    def _harvest(self, corpus: Corpus, links: Links) -> _Harvest:
        assert corpus.source_trees is not None
        nodes, words = Nodes.of(corpus.source_trees), corpus.source.ids.values
        linked = Correspondences.of(nodes, corpus, links)
        top, bottom = linked.reach
        found = fragments(nodes, words, self.max_length, linked.is_closed, linked.is_closed & (bottom > 0))
        found, parts = linked.cut(found, self.max_length)
        stored, target = _stored(parts, corpus.target)
        keys = mix(found["pattern"], target)
        sums = np.ones(len(keys)), _connected(parts, corpus)
        tally = Tally(keys, found["pattern"], target, *sums, surroundings(nodes, found), stored)

        _, left, right = nodes.joins()
        is_swapped, is_kept = bottom[right] <= top[left], bottom[left] <= top[right]
        clear = (is_swapped | is_kept) & (bottom[left] > 0) & (bottom[right] > 0)
        return _Harvest(
            tally.summed(),
            _boxes(parts.values[parts.values["slot"] < 0], corpus),
            order.clues(nodes, words, left[clear], right[clear]),
            is_swapped[clear],
        )


def _stored(parts: Ragged, target: Text) -> tuple[Ragged, Array]:
    """Examples' parts without their places in the corpus, and a hash of each example's target side."""
    found, stored = parts.values, np.empty(len(parts.values), STORED_PART)
    is_slot = found["slot"] >= 0
    lengths = np.where(is_slot, 1, found["bottom"] - found["top"])
    words = target.ids.slices(found["top"].astype(np.int64), lengths)
    words.values[words.offsets[:-1][is_slot]] = ~found["slot"][is_slot]
    stored["place"], stored["slot"] = found["place"], found["slot"]
    stored["width"] = np.where(is_slot, 0, found["end"] - found["start"])
    stored["key"] = mix(stored["width"], words.hashes())
    return Ragged(stored, parts.offsets), Ragged(words.values, words.offsets[parts.offsets]).hashes()


def _connected(parts: Ragged, corpus: Corpus) -> Array:
    """For each example, 1 if its target side and its slots are nodes of the target tree."""
    if corpus.target_trees is None:
        return np.zeros(parts.size)
    nodes, top, bottom = Nodes.of(corpus.target_trees), parts.values["top"], parts.values["bottom"]
    is_loose = (parts.values["slot"] >= 0) & (nodes.at(top, bottom) < 0)
    is_node = nodes.at(top[parts.offsets[:-1]], bottom[parts.offsets[1:] - 1]) >= 0
    connected: Array = is_node & (Ragged(is_loose, parts.offsets).sums() == 0)
    return connected.astype(np.float64)


def _boxes(pairs: Array, corpus: Corpus) -> Array:
    """Where the examples' phrase pairs occur. One that is part of several examples counts once."""
    pairs = pairs[number_keys(mix(*(pairs[edge] for edge in ("start", "end", "top", "bottom"))))[1]]
    boxes = np.empty(len(pairs), BOX)
    boxes["sentence"] = sentence = corpus.source.ids.owners[pairs["start"]]
    source, target = corpus.source.ids.offsets[sentence], corpus.target.ids.offsets[sentence]
    boxes["source_start"], boxes["source_end"] = pairs["start"] - source, pairs["end"] - source
    boxes["target_start"], boxes["target_end"] = pairs["top"] - target, pairs["bottom"] - target
    return boxes
