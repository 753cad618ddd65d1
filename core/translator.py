"""From lines of text to translations, and from a dev set to weights."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.batch import Batch
from phraseloom.derivations import Derivations
from phraseloom.hooks import Decoder
from phraseloom.lookup import Index, Lookup
from phraseloom.pieces import combine, cut
from phraseloom.scoring import Scoring
from phraseloom.segmenting import Chain
from phraseloom.table import PhraseTable
from phraseloom.text import Text
from phraseloom.translation import Searched, Translation
from phraseloom.weighted import TrainedFeature
from phraseloom.workers import Workers, shards

_WORDS_PER_BATCH = 2500


@attrs.frozen(eq=False)
class Translator:
    table: PhraseTable
    index: Index
    features: Sequence[TrainedFeature]
    decoder: Decoder
    source: Chain
    target: Chain

    def vector(self, weights: Mapping[str, Mapping[str, float]]) -> Array:
        """Weights by feature and name, as a vector."""
        return np.array(
            [weights[f.name][name] for f in self.features for name in f.plugin.weights()], np.float64
        )

    def named(self, vector: Array) -> dict[str, dict[str, float]]:
        """The reverse of `vector`."""
        return {f.name: dict(zip(f.plugin.weights(), vector[f.columns].tolist())) for f in self.features}

    def search(self, units: Text, weights: Array, nbest: int) -> tuple[Batch, Derivations]:
        """Search one batch of sentences."""
        batch = Lookup(self.table, self.index, self.features, weights, self.decoder.table_limit).batch(units)
        return batch, self.decoder.search(batch, Scoring(batch, self.features, weights), nbest)

    def search_all(self, units: Text, weights: Array, nbest: int, workers: Workers) -> Derivations:
        """Search any number of sentences, in batches."""

        def search(rows: range) -> Derivations:
            _, found = self.search(units.take(rows), weights, nbest)
            return attrs.evolve(found, sentence=found.sentence + rows.start, text=found.text.compact())

        return Derivations.concatenate(list(workers.map(search, _batches(units.lengths))))

    def translate(
        self, lines: Sequence[str], weights: Mapping[str, Mapping[str, float]], nbest: int, workers: Workers
    ) -> Iterator[list[Translation]]:
        """The `nbest` best translations of each line."""
        units = self.source.split(Text.from_lines(lines))
        pieces, starts = cut(units, self.source.sentence_ends(units))
        vector = self.vector(weights)

        def translate(rows: range) -> list[list[Translation]]:
            first, last = starts[rows.start], starts[rows.stop]
            batch, found = self.search(pieces.take(range(first, last)), vector, nbest)
            owners, parts = combine(
                found.sentence, found.scores, starts[rows.start : rows.stop + 1] - first, nbest
            )
            words = found.text.ids.take(parts.values)
            joined = Text(Ragged(words.values, words.offsets[parts.offsets]), found.text.vocabulary).compact()
            scores = np.add.reduceat(found.scores[parts.values], parts.offsets[:-1]).tolist()
            searched = Searched(batch, found, parts, self.features, weights)
            # Different units may join into the same text.
            distinct: list[dict[str, Translation]] = [{} for _ in rows]
            for index, (owner, text) in enumerate(zip(owners.tolist(), self.target.join(joined).lines())):
                distinct[owner].setdefault(text, Translation(text, scores[index], searched, index))
            return [list(translations.values()) for translations in distinct]

        for done in workers.map(translate, _batches(units.lengths) if lines else []):
            yield from done


def _batches(lengths: Array) -> list[range]:
    """An even number of equal batches keeps two workers busy to the end."""
    total = lengths.sum() + len(lengths)
    count = 1 if total < _WORDS_PER_BATCH // 8 else 2 * (total // (2 * _WORDS_PER_BATCH) + 1)
    return shards(lengths + 1, total / count + 1)
