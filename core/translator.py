"""From lines of text to translations, and from a dev set to weights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.batch import Batch
from phraseloom.derivations import Derivations
from phraseloom.hooks import Decoder, Reranker
from phraseloom.lookup import Index, Lookup
from phraseloom.pieces import combine
from phraseloom.scoring import Scoring
from phraseloom.source import Reader, Source
from phraseloom.table import PhraseTable
from phraseloom.text import Text
from phraseloom.translation import Searched, Translation
from phraseloom.trees import Trees
from phraseloom.weighted import TrainedFeature, Weights
from phraseloom.workers import Workers, shards

_WORDS_PER_BATCH = 100, 8000
"""Setting up costs as much as searching the first number of words. The second keeps shards short."""


@attrs.frozen(eq=False)
class Translator:
    table: PhraseTable
    index: Index
    features: Sequence[TrainedFeature]
    decoder: Decoder
    reranker: Reranker | None
    reader: Reader

    def vector(self, weights: Weights) -> Array:
        """Weights by feature and name, as a vector."""
        return np.array(
            [weights[f.name][name] for f in self.features for name in f.plugin.weights()], np.float64
        )

    def named(self, vector: Array) -> dict[str, dict[str, float]]:
        """The reverse of `vector`."""
        return {f.name: dict(zip(f.plugin.weights(), vector[f.columns].tolist())) for f in self.features}

    def search(self, source: Source, weights: Array, nbest: int) -> tuple[Batch, Derivations]:
        """Search one batch of sentences."""
        batch = Lookup(self.table, self.index, self.features, weights, self.decoder).batch(source)
        return batch, self.decoder.search(batch, Scoring(batch, self.features, weights), nbest)

    def search_all(self, source: Source, weights: Array, nbest: int, workers: Workers) -> Derivations:
        """Search any number of sentences, in batches."""

        def search(rows: range) -> Derivations:
            _, found = self.search(source.take(rows), weights, nbest)
            return attrs.evolve(found, sentence=found.sentence + rows.start, text=found.text.compact())

        return Derivations.concatenate(
            list(workers.map(search, _batches(source.units.lengths, workers.jobs)))
        )

    def translate(
        self, lines: Sequence[str] | Trees, first_line: int, weights: Weights, nbest: int, workers: Workers
    ) -> Iterator[list[Translation]]:
        """The `nbest` best translations of each line."""
        pieces, starts = self.reader.read(lines, first_line)
        vector = self.vector(weights)

        def translate(rows: range) -> list[list[Translation]]:
            first, last = int(starts[rows.start]), int(starts[rows.stop])
            wanted = max(nbest, self.reranker.nbest if self.reranker else 1)
            batch, found = self.search(pieces.take(range(first, last)), vector, wanted)
            merits = self.reranker.merits(batch, found) if self.reranker else found.scores
            order = np.lexsort((-merits, found.sentence))
            owners, parts = combine(
                found.sentence, merits[order], starts[rows.start : rows.stop + 1] - first, nbest
            )
            parts = Ragged(order[parts.values], parts.offsets)
            words = found.text.ids.take(parts.values)
            joined = Text(Ragged(words.values, words.offsets[parts.offsets]), found.text.vocabulary).compact()
            scores = np.add.reduceat(found.scores[parts.values], parts.offsets[:-1]).tolist()
            searched = Searched(batch, found, parts, self.features, weights)
            # Different units may join into the same text.
            distinct: list[dict[str, Translation]] = [{} for _ in rows]
            for index, (owner, text) in enumerate(
                zip(owners.tolist(), self.reader.target.join(joined).lines())
            ):
                distinct[owner].setdefault(text, Translation(text, scores[index], searched, index))
            return [list(translations.values()) for translations in distinct]

        lengths = np.diff(pieces.units.ids.offsets[starts])
        for done in workers.map(translate, _batches(lengths, workers.jobs)):
            yield from done


def _batches(lengths: Array, jobs: int) -> list[range]:
    """Equal batches, the same number for each worker. No translation depends on what it is batched with."""
    total, (fewest, most) = lengths.sum() + len(lengths), _WORDS_PER_BATCH
    count = min(jobs * (total // (jobs * most) + 1), total // fewest + 1)
    return shards(lengths + 1, total / count + 1)
