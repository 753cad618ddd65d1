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
from attrs.validators import ge, gt, le, optional

from phraseloom.api import (
    SOURCE_TREES,
    TARGET_TREES,
    Aligner,
    Alignment,
    Array,
    Corpus,
    InputError,
    Learned,
    Links,
    Outline,
    Plugin,
    Ragged,
    Records,
    Symmetriser,
    Training,
    Trees,
    check_array,
    gather,
    notice,
    shards,
)
from phraseloom.plugins.aligners.lexicon import Lexicon, count_links
from phraseloom.plugins.aligners.structural import consistency
from phraseloom.plugins.aligners.structural.evidence import Evidence, checked
from phraseloom.plugins.aligners.structural.forest import (
    FARTHEST,
    Forest,
    check_distances,
    table_for,
    untyped,
)
from phraseloom.plugins.aligners.structural.hooks import CANDIDATES, CandidateFinder, trees_of
from phraseloom.plugins.aligners.structural.linking import link_words
from phraseloom.plugins.aligners.structural.posterior import PosteriorMatch
from phraseloom.plugins.aligners.structural.selection import ACCEPTED, Judge, select
from phraseloom.plugins.aligners.symmetrisers import Posterior

_SHARD_CELLS = 200_000
_SAMPLED_SHARDS = 16
"""At most this many, spread over the corpus, teach the consistency function."""


class _Survey(NamedTuple):
    """What is known of some pairs before anything is chosen."""

    source: Forest
    target: Forest
    evidence: Evidence


@attrs.frozen(kw_only=True)
class Structural(Aligner):
    """Keeps the candidate correspondences that are near in both dependency trees, or far in both.

    After Nakazawa, Yu and Kurohashi (2007). It needs trees for both sides and some candidate finders, but
    little parallel text. A pair's score is the mean consistency of its correspondences, plus the mean
    confidence of its words' best links.

    consistency: What two correspondences score for their distances. The baseline only rewards nearness, the
        fixed function also punishes near with far, and the learned one is counted from the corpus.
    far: The distance at which the fixed function sees no nearness: by default 18, or 4 without types.
    dependency_types: Whether an edge's length depends on its relation, or is 1.
    source_distances: The table of those lengths and of function words: a built-in one, or a TOML file.
        `auto` is japanese if most sentences have kana, and english if not.
    target_distances: The same for the target.
    confidence_weight: What the finders' confidence counts for beside consistency. At 0 it only breaks ties.
    links: Link word to word, or every word of each correspondence's phrases to every other.
    keep: The share of pairs, the best by their score, that later stages train on and that a study judges.
    """

    needs = (SOURCE_TREES, TARGET_TREES, CANDIDATES)
    uses = (CandidateFinder,)

    consistency: Literal["baseline", "fixed", "learned"] = "learned"
    far: int | None = attrs.field(default=None, validator=optional([ge(2), le(FARTHEST)]))
    dependency_types: bool = True
    source_distances: Literal["auto", "japanese", "english"] | Path = "auto"
    target_distances: Literal["auto", "japanese", "english"] | Path = "auto"
    confidence_weight: float = attrs.field(default=3.0, validator=[ge(0), le(1e6)])
    links: Literal["words", "phrases"] = "words"
    keep: float = attrs.field(default=1.0, validator=[gt(0), le(1)])

    def train(self, training: Training) -> tuple[Learned, Alignment]:
        corpus, workers = training.corpus, training.workers
        _check_dependencies(corpus)
        if len(training.priors.counts) and not training.plugins_of(PosteriorMatch):
            notice(
                "structural ignores --dictionary and --known-links unless it has posterior-match. "
                "To look words up, use --with dictionary-match --set dictionary-match.path=FILE."
            )
        fixed = consistency.fixed(self.far or (18 if self.dependency_types else 4))
        source, target = trees_of(corpus)
        learned: Learned = {
            "source": self._table(source, self.source_distances, "source"),
            "target": self._table(target, self.target_distances, "target"),
            "consistency": consistency.closeness() if self.consistency == "baseline" else fixed,
            "finders": [finder.train(training) for finder in training.plugins_of(CandidateFinder)],
        }
        prepared = self.prepare(learned, training.plugins)
        cuts = shards(corpus.source.lengths * corpus.target.lengths, _SHARD_CELLS)

        def survey(rows: range) -> _Survey:
            return sample.get(rows) or _survey(prepared, corpus.take(rows))

        sample: dict[range, _Survey] = {}
        if self.consistency == "learned":
            sampled = cuts[:: math.ceil(len(cuts) / _SAMPLED_SHARDS)]
            sample = dict(zip(sampled, workers.map(survey, sampled, "Learning consistency"), strict=True))
            observed, expected = np.sum(list(workers.map(partial(self._count, learned), sample.values())), 0)
            learned["consistency"] = consistency.estimated(observed, expected, prior=fixed)
        alignment = gather(workers.map(lambda rows: self._link(learned, survey(rows)), cuts, "Linking words"))
        learned["lexicon"] = Lexicon.from_counts(count_links(corpus, alignment.candidates))._asdict()
        return learned, alignment

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        check_array(learned["consistency"], np.float64, *consistency.SHAPE)
        for side in "source", "target":
            check_distances(learned[side], f"its {side} table")
        for finder, own in self.prepare(learned, outline.plugins)["finders"]:
            finder.check_learned(own, outline)

    def prepare(self, learned: Learned, plugins: Sequence[Plugin]) -> Learned:
        finders = [plugin for plugin in plugins if isinstance(plugin, CandidateFinder)]
        return learned | {"finders": list(zip(finders, learned["finders"], strict=True))}

    def align(self, learned: Learned, corpus: Corpus) -> Alignment:
        _check_dependencies(corpus)
        return self._link(learned, _survey(learned, corpus))

    def symmetriser(self) -> Symmetriser:
        return Posterior(threshold=0)

    def trusted(self, scores: Array) -> Array | None:
        count = math.ceil(Fraction(str(self.keep)) * len(scores))
        return None if self.keep == 1 else np.sort(np.argsort(-scores, kind="stable")[:count])

    def _choose(self, learned: Learned, survey: _Survey) -> Ragged:
        """Each pair's correspondences, as `CANDIDATE`."""
        found = survey.evidence.candidates(survey.source, survey.target)
        found.values["merit"] = self.confidence_weight * found.values["strength"]
        select(Judge(survey.source, survey.target, learned["consistency"]), *found)
        return found.keep(found.values["state"] == ACCEPTED)

    def _count(self, learned: Learned, survey: _Survey) -> Array:
        return consistency.count_distances(survey.source, survey.target, *self._choose(learned, survey))

    def _link(self, learned: Learned, survey: _Survey) -> Alignment:
        chosen = self._choose(learned, survey)
        links = link_words(
            survey.source, survey.target, survey.evidence.cells, chosen, self.links == "phrases"
        )
        forward, reverse = _one_each(links, links.target), _one_each(links, links.source)
        support = np.bincount(chosen.owners, chosen.values["support"], chosen.size)
        best = sum(np.bincount(_pairs(one), one.scores, chosen.size) for one in (forward, reverse))
        scores = support / np.maximum(chosen.lengths * (chosen.lengths - 1), 1)
        scores += best / np.diff(survey.source.offsets + survey.target.offsets)
        return Alignment(forward, reverse, links, scores.astype(np.float32))

    def _table(self, trees: Trees, name: str | Path, side: str) -> Learned:
        table = table_for(trees, name, side)
        return table if self.dependency_types else untyped(table)


def _check_dependencies(corpus: Corpus) -> None:
    for side, trees in ("source", corpus.source_trees), ("target", corpus.target_trees):
        if trees and trees.spans.lengths[trees.heads.lengths == 0].any():
            raise InputError(f"structural needs dependencies, but the {side} trees have only constituents.")


def _survey(prepared: Learned, corpus: Corpus) -> _Survey:
    source, target = trees_of(corpus)
    found: dict[object, list[Records]] = {}
    for finder, learned in prepared["finders"]:
        matches = checked(finder.find(learned, corpus), corpus, type(finder).__name__)
        found.setdefault(finder.draws_on or type(finder), []).append(matches)
    return _Survey(
        Forest.of(source, prepared["source"]),
        Forest.of(target, prepared["target"]),
        Evidence.of(list(map(np.concatenate, found.values())), corpus),
    )


def _pairs(links: Links) -> Array:
    return Ragged(links.source, links.offsets).owners.astype(np.int64)


def _one_each(links: Links, positions: Array) -> Links:
    """The best link of each word of one side."""
    words = _pairs(links) << 16 | positions
    order = np.lexsort((-links.scores, words))
    is_best = np.zeros(len(words), np.bool_)
    is_best[order[np.diff(words[order], prepend=-1) > 0]] = True
    return links.keep(is_best)
