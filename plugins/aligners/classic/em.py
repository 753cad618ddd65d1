"""Expectation-maximisation for all the classic models, in both directions at once.

Workers turn shards into posteriors, and one thread adds those up in order. So there is one array of counts,
and the same bytes come out, for any number of workers.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import attrs
import numpy as np

from phraseloom.api import (
    Aligner,
    Alignment,
    Array,
    Corpus,
    Learned,
    Outline,
    Ragged,
    Symmetriser,
    Training,
    gather,
    shards,
)
from phraseloom.plugins.aligners.classic.grids import Grids, add_posteriors, alignment_of, look_up, pick_links
from phraseloom.plugins.aligners.classic.table import FLOOR, FORWARD, REVERSE, Smoothing, Table
from phraseloom.plugins.aligners.lexicon import Lexicon
from phraseloom.plugins.aligners.symmetrisers import Posterior

Tallies: TypeAlias = Sequence[Array]
"""The expected counts of a model's own parameters."""

_SHARD_CELLS = 5e5
_LEAST_SAVED = 0.01
"""The expected links, in either direction, that keep a pair of words in the trained table."""


@attrs.frozen(eq=False)
class Model(ABC):
    """One direction's parameters other than the translation table. Its fields are saved, so are arrays."""

    title: ClassVar[str]
    smoothing: ClassVar[Smoothing] = Smoothing()

    @abstractmethod
    def infer(self, grids: Grids) -> Any:
        """Turn probabilities into posteriors and score the pairs. Return whatever else `count` needs."""

    def check(self) -> None:
        """Check a saved model."""

    def decode(self, grids: Grids) -> None:
        """Infer, and choose the links."""
        self.infer(grids)
        pick_links(grids)

    def count(self, grids: Grids, inferred: Any) -> Tallies:
        """The counts of a shard, after `infer`."""
        return ()

    def maximise(self, tallies: Tallies) -> Self:
        """The model that the counts of the whole corpus give."""
        return self


M = TypeVar("M", bound=Model)


class Em:
    """The translation table of a corpus, which one model after another improves."""

    def __init__(self, training: Training) -> None:
        self.corpus, self.workers = training.corpus, training.workers
        self.table, self.cells = Table.of(self.corpus, self.workers, training.priors)
        self.counts = np.zeros(self.table.probabilities.shape)
        self._priors = training.priors
        self._shards = shards(self.cells.lengths, _SHARD_CELLS)

    def train(self, models: Sequence[M], rounds: int, teachers: Sequence[Model] = ()) -> Sequence[M]:
        """Improve a model for each direction. In the first round, any `teachers` infer in their place."""
        for number in range(1, rounds + 1):
            tallies = self._round(
                teachers or models, models, f"{models[0].title}, round {number} of {rounds}"
            )
            models, teachers = [model.maximise(found) for model, found in zip(models, tallies)], ()
        return models

    def _round(self, teachers: Sequence[Model], models: Sequence[Model], label: str) -> list[Tallies]:
        """Re-estimate the table, and return each model's own counts."""

        table, corpus, cells = self.table, self.corpus, self.cells

        def expect(rows: range) -> tuple[tuple[Grids, Grids], list[Tallies]]:
            both = look_up(table, corpus.take(rows), cells.take(rows))
            found = [model.count(grids, by.infer(grids)) for model, by, grids in zip(models, teachers, both)]
            return both, found

        self.counts.fill(0)
        null_counts = [np.zeros(len(nulls)) for nulls in self.table.nulls]
        totals: list[Tallies] = []
        for (both, found), rows in zip(self.workers.spread(expect, self._shards, label), self._shards):
            add_posteriors(self.counts, cells.take(rows).values, *both)
            totals = totals or [[np.zeros(tally.shape) for tally in tallies] for tallies in found]
            for direction, grids in enumerate(both):
                np.add.at(null_counts[direction], grids.generated.values, grids.nulls.astype(np.float64))
                for total, tally in zip(totals[direction], found[direction]):
                    total += tally
        known = self.table.find(self._priors.source, self._priors.target)
        np.add.at(self.counts, known, self._priors.counts[:, None])
        self.table.estimate(self.counts, null_counts, models[0].smoothing, self.workers)
        return totals

    def finish(self, models: Sequence[Model]) -> tuple[Learned, Alignment]:
        """Drop the pairs of words that were hardly ever linked, and align the corpus without them."""
        forward, reverse = self.counts[:-1].T
        wanted = (forward >= _LEAST_SAVED) | (reverse >= _LEAST_SAVED)
        table = self.table.keep(wanted)
        links = ((forward[wanted] + reverse[wanted]) / 2).astype(np.float32)
        learned = {
            "lexicon": Lexicon.from_counts(table.matrix(links))._asdict(),
            "table": table._asdict(),
            "forward": attrs.asdict(models[FORWARD], recurse=False),
            "reverse": attrs.asdict(models[REVERSE], recurse=False),
        }
        self.table.probabilities.fill(FLOOR)
        self.table.probabilities[np.flatnonzero(wanted)] = table.probabilities[:-1]
        align = partial(_align_rows, self.table, models, self.corpus, self.cells)
        return learned, gather(self.workers.spread(align, self._shards, "Linking words"))


def _align_rows(
    table: Table, models: Sequence[Model], corpus: Corpus, cells: Ragged, rows: range
) -> Alignment:
    return _align(table, models, corpus.take(rows), cells.take(rows))


def _align(table: Table, models: Sequence[Model], corpus: Corpus, entries: Ragged) -> Alignment:
    both = look_up(table, corpus, entries)
    for model, grids in zip(models, both):
        model.decode(grids)
    return alignment_of(*both)


def rounds_option(default: int) -> int:
    """The field for the rounds of a stage."""
    return attrs.field(default=default, validator=attrs.validators.ge(1))


class ClassicAligner(Aligner):
    """An aligner that trains each direction by itself. A pair's score is its log likelihood per word."""

    model: ClassVar[type[Model]]

    @abstractmethod
    def fit(self, em: Em) -> Sequence[Model]:
        """Run the stages of training, and return the last one's model for each direction."""

    def train(self, training: Training) -> tuple[Learned, Alignment]:
        em = Em(training)
        return em.finish(self.fit(em))

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        Table(**learned["table"]).check()
        for model in self._models(learned):
            model.check()

    def align(self, learned: Learned, corpus: Corpus) -> Alignment:
        table = Table(**learned["table"])
        return _align(table, self._models(learned), corpus, table.cells(corpus))

    def symmetriser(self) -> Symmetriser:
        return Posterior()

    def _models(self, learned: Learned) -> list[Model]:
        return [self.model(**learned[direction]) for direction in ("forward", "reverse")]
