"""Training the joint model by expectation-maximisation."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import BOX, Array, Corpus, Links, Ragged, Workers
from phraseloom.plugins.aligners.lexicon import Counts, CountSum, add_counts, count_links
from phraseloom.plugins.association import log_likelihood_ratio
from phraseloom.plugins.extractors.joint.candidates import NONE, Candidates
from phraseloom.plugins.extractors.joint.climbing import Expected, expect
from phraseloom.plugins.extractors.joint.odds import REACH, Model
from phraseloom.plugins.extractors.joint.stirling import expected_shapes
from phraseloom.plugins.extractors.meetings import Grids, PairValues, grid_shards
from phraseloom.plugins.extractors.rectangles import cut
from phraseloom.plugins.extractors.tiles import block_links, sides, strongest

_TENSION = 1.5
"""By how much the log of a seed's value falls from the diagonal to the far corners."""
_LEAST_SEED = 2.0
"""Words that have no higher value start as leftovers."""
_DISCOUNT, _WORD_DISCOUNT = 1.0, 0.9
"""Taken from each count, so that a pair of phrases or of words gets little support from its own sentence."""


class Aligned(NamedTuple):
    """The E step's view of a shard."""

    expected: Expected
    links: Links  # between the words of each concept, scored by what they count for


class _Counts(NamedTuple):
    words: Counts
    concepts: Counts
    shapes: Array
    jumps: Array


@attrs.frozen(eq=False)
class Em:
    """The steps of training on one corpus. Shards are summed in order, whatever the number of workers."""

    corpus: Corpus
    source: Candidates
    target: Candidates
    workers: Workers

    def start(self) -> Model:
        """Words start from greedy links by association, and shapes from all alignments alike."""
        corpus = self.corpus
        association = PairValues.measured(corpus, log_likelihood_ratio, self.workers)

        def link(shard: range) -> Counts:
            some = corpus.take(shard)
            return count_links(some, block_links(_seeds(association.grids(some)), len(some)))

        words = add_counts(self.workers.spread(link, grid_shards(corpus), "Linking words"))
        shapes = 1 + expected_shapes(corpus.source.lengths, corpus.target.lengths, self.source.max_length)
        jumps = 1 / (1 + np.abs(np.arange(-REACH, REACH + 1))) ** 2
        none = PairValues(Ragged.from_rows([]), np.empty(0, np.float32))
        return Model(*self._words(words), none, np.log(shapes / shapes.sum()), np.log(jumps / jumps.sum()))

    def align(self, model: Model, shard: range) -> Aligned:
        """The E step."""
        some = self.corpus.take(shard)
        grids = model.words.grids(some)
        phrases = self.source.of_sentences(shard), self.target.of_sentences(shard)
        expected = expect(model, grids, *phrases, cover(_seeds(grids), some))
        return Aligned(expected, self._link(expected.best, grids, some))

    def improve(self, model: Model, label: str) -> Model:
        """One round: the E step on every shard, and the M step."""
        words, concepts, shapes, jumps = CountSum(), CountSum(), [], []
        for part in self.workers.spread(partial(self._count, model), grid_shards(self.corpus), label):
            words.add(part.words)
            concepts.add(part.concepts)
            shapes.append(part.shapes)
            jumps.append(part.jumps)
        total, seen = np.sum(shapes), PairValues.of(concepts.result())
        kept = (seen.values.astype(np.float64) - _DISCOUNT).clip(0)
        odds = np.log(kept.clip(1e-300) / total)
        odds += self.source.surprisals[seen.targets.owners] + self.target.surprisals[seen.targets.values]
        novel = np.sum(shapes, axis=0) + np.exp(model.shapes)  # so that none is 0
        return Model(
            *self._words(words.result()),
            concepts=PairValues(seen.targets, odds.astype(np.float32)).keep(odds > 0),
            shapes=np.log(novel / novel.sum() * (1 - kept.sum() / total)),
            jumps=jump_distribution(np.sum(jumps, axis=0)),
        )

    def _words(self, links: Counts) -> tuple[PairValues, Array, Array]:
        """`Model.words`, and what is loose on each side."""
        counts = PairValues.of(links)
        counts = counts.keep(counts.values > _WORD_DISCOUNT)
        (source, target), kept = counts.pairs, counts.values.astype(np.float64) - _WORD_DISCOUNT
        source_counts, target_counts = self.corpus.source.frequencies(), self.corpus.target.frequencies()
        tokens = np.sqrt(float(source_counts.sum()) * target_counts.sum())
        odds = kept * tokens / source_counts[source] / target_counts[target]
        source_loose, target_loose = (
            ((frequencies - np.bincount(words, kept, len(frequencies))).clip(0) + 1) / (frequencies + 1)
            for words, frequencies in ((source, source_counts), (target, target_counts))
        )
        return PairValues(counts.targets, odds.astype(np.float32)), source_loose, target_loose

    def _link(self, concepts: Array, grids: Grids, corpus: Corpus) -> Links:
        """Within a concept, each word's best link counts a half, if it has odds or is the best for both."""
        links = block_links(concepts, len(corpus))
        odds, (source, target) = grids.at(links), links.tokens(corpus)
        rarity = self.source.surprisals[corpus.source.ids.values[source]]
        rarity += self.target.surprisals[corpus.target.ids.values[target]]
        values = (odds + rarity / 100).astype(np.float32)  # Of words without odds, the rarest are linked.
        own = np.arange(len(values))
        halves = np.add(strongest(source, values) == own, strongest(target, values) == own, dtype=np.float32)
        return attrs.evolve(links, scores=halves / 2).keep(halves + (odds > 1) >= 2)

    def _count(self, model: Model, shard: range) -> _Counts:
        from scipy.sparse import coo_array

        (best, boxes, counts), links = self.align(model, shard)
        sentences, some = boxes["sentence"] + shard.start, self.corpus.take(shard)
        source = self.source.find(sentences, boxes["source_start"], boxes["source_end"])
        target = self.target.find(sentences, boxes["target_start"], boxes["target_end"])
        known, size = (source != NONE) & (target != NONE), self.source.max_length
        concepts = coo_array(
            (counts[known].astype(np.float32), (source[known], target[known])),
            shape=(len(self.source.surprisals), len(self.target.surprisals)),
        )
        shapes = np.zeros((size, size))
        heights, widths = sides(boxes)
        np.add.at(shapes, (heights.clip(max=size) - 1, widths.clip(max=size) - 1), counts)
        return _Counts(count_links(some, links), concepts.tocsr(), shapes, count_jumps(best, some))


def _seeds(grids: Grids) -> Array:
    """One-word boxes, linked greedily, with those near the diagonal first."""
    slanted = grids.slanted(_TENSION)
    np.multiply(slanted.cells.values, slanted.cells.values >= _LEAST_SEED, out=slanted.cells.values)
    return cut(slanted, [1.0], 1).rectangles.values


def cover(seeds: Array, corpus: Corpus) -> Array:
    """A first alignment, in target order. Each leftover word joins the next seed, or else the last."""
    bare = np.flatnonzero(np.bincount(seeds["sentence"], minlength=len(corpus)) == 0)
    boxes = np.concatenate([seeds, np.zeros(len(bare), BOX)])
    boxes["sentence"][len(seeds) :] = bare
    for side, text in ("source", corpus.source), ("target", corpus.target):
        boxes = boxes[np.argsort(boxes["sentence"].astype(np.int64) << 16 | boxes[f"{side}_start"])]
        starts, ends = boxes[f"{side}_start"], boxes[f"{side}_end"]
        firsts = np.diff(boxes["sentence"], prepend=-1) > 0
        starts[:] = np.where(firsts, 0, np.roll(ends, 1))
        ends[np.roll(firsts, -1)] = text.lengths
    return boxes


def count_jumps(concepts: Array, corpus: Corpus) -> Array:
    """How often each jump occurs, with those from the start of the source and to its end."""
    firsts = np.diff(concepts["sentence"], prepend=-1) > 0
    inner = concepts["source_start"] - np.where(firsts, 0, np.roll(concepts["source_end"], 1))
    jumps = np.concatenate([inner, corpus.source.lengths - concepts["source_end"][np.roll(firsts, -1)]])
    return np.bincount(jumps.clip(-REACH, REACH) + REACH, minlength=2 * REACH + 1)


def jump_distribution(counts: Array) -> Array:
    """Log probabilities, with one added to each count. The two ends are each shared by `REACH` jumps."""
    shares = (counts + 1) / (counts + 1).sum()
    shares[[0, -1]] /= REACH
    logs: Array = np.log(shares)
    return logs
