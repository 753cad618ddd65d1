"""From lines of text to translations."""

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
from phraseloom.translation import Searched, Translation
from phraseloom.trees import Trees
from phraseloom.weighted import TrainedFeature, Weights
from phraseloom.workers import Workers, shards

_FEWEST_WORDS = 100
"""Setting up a batch costs as much as searching this many words."""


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
        named = {f.name: dict(zip(f.plugin.weights(), vector[f.columns].tolist())) for f in self.features}
        return {name: weights for name, weights in named.items() if weights}

    def search(self, source: Source, weights: Array, nbest: int) -> tuple[Batch, Derivations]:
        """Search one batch of sentences."""
        batch = Lookup(self.table, self.index, self.features, weights, self.decoder).batch(source)
        return batch, self.decoder.search(batch, Scoring(batch, self.features, weights), nbest)

    def candidates(
        self, pieces: Source, starts: Array, weights: Array, nbest: int, workers: Workers
    ) -> Derivations:
        """For tuning: the best translations of whole lines, from the pieces that `Reader.read` gave."""

        def search(rows: range) -> Derivations:
            lines = self._search_lines(pieces, starts, rows, weights, nbest, None).lines
            return attrs.evolve(lines, sentence=lines.sentence + rows.start)

        batches = _batches(pieces, starts, workers.width, self.decoder.batch_words)
        return Derivations.concatenate(list(workers.spread(search, batches)))

    def translate(
        self, lines: Sequence[str] | Trees, first_line: int, weights: Weights, nbest: int, workers: Workers
    ) -> Iterator[list[Translation]]:
        """The `nbest` best translations of each line."""
        pieces, starts = self.reader.read(lines, first_line)
        vector = self.vector(weights)

        def translate(rows: range) -> list[list[Translation]]:
            searched = self._search_lines(pieces, starts, rows, vector, nbest, self.reranker)
            found, texts = searched.lines, self.reader.target.join(searched.lines.text).lines()
            # Different units may join into the same text.
            distinct: list[dict[str, Translation]] = [{} for _ in rows]
            for index, (row, text, score) in enumerate(
                zip(found.sentence.tolist(), texts, found.scores.tolist())
            ):
                distinct[row].setdefault(text, Translation(text, score, searched, index))
            return [list(translations.values()) for translations in distinct]

        for done in workers.spread(
            translate, _batches(pieces, starts, workers.width, self.decoder.batch_words)
        ):
            yield from done

    def _search_lines(
        self,
        pieces: Source,
        starts: Array,
        rows: range,
        weights: Array,
        nbest: int,
        reranker: Reranker | None,
    ) -> Searched:
        starts = starts[rows.start : rows.stop + 1]
        wanted = max(nbest, reranker.nbest if reranker else 1)
        batch, found = self.search(pieces.take(range(starts[0], starts[-1])), weights, wanted)
        merits = reranker.merits(batch, found) if reranker else found.scores
        order = np.lexsort((-merits, found.sentence)) if reranker else np.arange(len(merits))
        owners, parts = combine(found.sentence, merits[order], starts - starts[0], nbest)
        parts = Ragged(order[parts.values], parts.offsets)
        return Searched(batch, found, parts, found.joined(owners, parts), self.features, weights)


def _batches(pieces: Source, starts: Array, jobs: int, most: int) -> list[range]:
    """Equal batches, the same number for each worker. No translation depends on what it is batched with."""
    lengths = np.diff(pieces.units.ids.offsets[starts])
    total = lengths.sum() + len(lengths)
    count = min(jobs * (total // (jobs * most) + 1), total // _FEWEST_WORDS + 1)
    return shards(lengths + 1, total / count + 1)
