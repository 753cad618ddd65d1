"""The aligner that chooses among candidates by the shapes of two trees."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    POSITION,
    SOURCE_TREES,
    TARGET_TREES,
    Aligner,
    Alignment,
    Array,
    Corpus,
    InputError,
    Learned,
    Links,
    Plugin,
    Ragged,
    Symmetriser,
    Training,
    lengths_of,
    offsets_of,
    shards,
)
from phraseloom.plugins.aligners.lexicon import Lexicon, count_links
from phraseloom.plugins.aligners.structural import consistency
from phraseloom.plugins.aligners.structural.evidence import Evidence, checked
from phraseloom.plugins.aligners.structural.forest import Forest, read_table
from phraseloom.plugins.aligners.structural.hooks import CANDIDATES, CandidateFinder
from phraseloom.plugins.aligners.structural.linking import Linker, Side
from phraseloom.plugins.aligners.structural.selection import ACCEPTED, Judge, select
from phraseloom.plugins.aligners.symmetrisers import Posterior

_SHARD_CELLS = 300_000
Q = dict(bar=0.5, far=7, unitfar=4, rounds=1, scale=1.0)


class _Shard(NamedTuple):
    source: Forest
    target: Forest
    evidence: Evidence


@attrs.frozen(kw_only=True)
class Structural(Aligner):
    """Keeps the candidate correspondences that are near in both dependency trees, or far in both.

    After Nakazawa, Yu and Kurohashi (2007). It needs trees for both sides and some candidate finders, and
    little parallel text. A pair's score is the mean consistency of its correspondences.

    consistency: How two correspondences score for their distances: by the paper's baseline, which only
        rewards nearness, by a fixed function that also punishes near with far, or by one learned from the corpus.
    dependency_types: Whether an edge's length depends on its relation, or is 1.
    source_distances: The table of those lengths and of function words: a built-in one, or a TOML file.
    target_distances: The same for the target.
    confidence_weight: What the finders' confidence counts for beside consistency. At 0 it only breaks ties.
    keep: The share of pairs, the best by their score, that later stages train on and that a study judges.
    """

    needs = (SOURCE_TREES, TARGET_TREES, CANDIDATES)
    uses = (CandidateFinder,)

    consistency: Literal["baseline", "fixed", "learned"] = "learned"
    dependency_types: bool = True
    source_distances: Literal["japanese", "english"] | Path = "japanese"
    target_distances: Literal["japanese", "english"] | Path = "english"
    confidence_weight: float = attrs.field(
        default=2.0, validator=[attrs.validators.ge(0), attrs.validators.le(1e6)]
    )
    keep: float = attrs.field(default=1.0, validator=[attrs.validators.gt(0), attrs.validators.le(1)])

    def train(self, training: Training) -> tuple[Learned, Alignment]:
        corpus, workers = training.corpus, training.workers
        for side, trees in ("source", corpus.source_trees), ("target", corpus.target_trees):
            if trees and len(trees.labels.ids.values) and not len(trees.heads.values):
                raise InputError(
                    f"structural needs dependencies, but the {side} trees have only constituents."
                )
        learned: Learned = {
            "source": read_table(self.source_distances),
            "target": read_table(self.target_distances),
            "consistency": consistency.closeness() if self.consistency == "baseline" else self._fixed(),
            "finders": [finder.train(training) for finder in training.plugins_of(CandidateFinder)],
        }
        cuts = shards(corpus.source.lengths * corpus.target.lengths, _SHARD_CELLS)
        survey = partial(self._survey, self.prepare(learned, training.plugins))
        parts = list(workers.map(survey, [corpus.take(rows) for rows in cuts], "Finding candidates"))
        for _ in range(Q["rounds"] * (self.consistency == "learned")):
            counts = sum(workers.map(partial(self._count, learned), parts, "Learning consistency"))
            learned["consistency"] = Q["scale"] * consistency.estimated(
                *np.asarray(counts), prior=self._fixed()
            )
        alignment = Alignment.concatenate(
            list(workers.map(partial(self._link, learned), parts, "Linking words"))
        )
        learned["lexicon"] = Lexicon.from_counts(count_links(corpus, alignment.candidates))._asdict()
        return learned, alignment

    def prepare(self, learned: Learned, plugins: Sequence[Plugin]) -> Learned:
        finders = [plugin for plugin in plugins if isinstance(plugin, CandidateFinder)]
        return learned | {"finders": list(zip(finders, learned["finders"], strict=True))}

    def align(self, learned: Learned, corpus: Corpus) -> Alignment:
        return self._link(learned, self._survey(learned, corpus))

    def symmetriser(self) -> Symmetriser:
        return Posterior(threshold=0)

    def trusted(self, scores: Array) -> Array | None:
        count = math.ceil(Fraction(str(self.keep)) * len(scores))
        return None if self.keep == 1 else np.sort(np.argsort(-scores, kind="stable")[:count])

    def _fixed(self) -> Array:
        return consistency.fixed(far=Q["far"] if self.dependency_types else Q["unitfar"])

    def _survey(self, prepared: Learned, corpus: Corpus) -> _Shard:
        assert corpus.source_trees is not None
        assert corpus.target_trees is not None
        found = [
            checked(finder.find(own, corpus), corpus, type(finder).__name__)
            for finder, own in prepared["finders"]
        ]
        return _Shard(
            Forest.of(corpus.source_trees, prepared["source"], by_type=True),
            Forest.of(corpus.target_trees, prepared["target"], by_type=True),
            Evidence.of(found, corpus),
        )

    def _choose(self, learned: Learned, shard: _Shard) -> tuple[Judge, Ragged]:
        source, target = (
            f if self.dependency_types else f._replace(weights=f.weights.clip(0, 1)) for f in shard[:2]
        )
        judge = Judge(source, target, learned["consistency"])
        found = shard.evidence.candidates(source, target)
        found.values["merit"] = self.confidence_weight * (found.values["strength"] - Q["bar"])
        select(judge, *found)
        return judge, found.keep(found.values["state"] == ACCEPTED)

    def _count(self, learned: Learned, shard: _Shard) -> Array:
        judge, chosen = self._choose(learned, shard)
        return consistency.count_distances(judge.source, judge.target, *chosen)

    def _link(self, learned: Learned, shard: _Shard) -> Alignment:
        _, chosen = self._choose(learned, shard)
        boxes = np.column_stack(
            [
                chosen.values[f"{side}{edge}"] - forest.offsets[chosen.owners]
                for side, forest in (("", shard.source), ("target_", shard.target))
                for edge in ("start", "end")
            ]
        )
        sides = (Side.each(forest, forest.weights == 1) for forest in (shard.source, shard.target))
        rows = [
            sorted(Linker(source, target, shard.evidence.cells.row(pair)).words(own).items())
            for pair, (source, target, own) in enumerate(zip(*sides, Ragged(boxes, chosen.offsets).rows()))
        ]
        source, target = np.array([link for row in rows for link, _ in row], POSITION).reshape(-1, 2).T.copy()
        scores = np.array([score for row in rows for _, score in row], np.float32)
        links = Links(source, target, scores, offsets_of(lengths_of(rows)))
        support = np.bincount(chosen.owners, chosen.values["support"], chosen.size)
        means = support / np.maximum(chosen.lengths * (chosen.lengths - 1), 1)
        return Alignment(_one_each(links, target), _one_each(links, source), links, means.astype(np.float32))


def _one_each(links: Links, positions: Array) -> Links:
    """The best link of each word of one side."""
    words = Ragged(positions, links.offsets).owners.astype(np.int64) << 16 | positions
    order = np.lexsort((-links.scores, words))
    is_best = np.zeros(len(words), np.bool_)
    is_best[order[np.diff(words[order], prepend=-1) > 0]] = True
    return links.keep(is_best)
