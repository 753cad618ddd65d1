"""Competitive linking (Melamed 2000)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import POSITION, Array, Corpus, Links, Ragged, Training, kernel, shards
from phraseloom.plugins.aligners.classic.table import Table
from phraseloom.plugins.aligners.lexicon import Counts, add_counts, count_links
from phraseloom.plugins.aligners.matching.matcher import Matcher
from phraseloom.plugins.aligners.matching.odds import TENSION
from phraseloom.plugins.association import log_likelihood_ratio

_SHARD_CELLS, _SHARD_ENTRIES = 1e6, 200_000
_LEAST_RATIO = 1.0


@attrs.frozen(kw_only=True)
class CompetitiveLinking(Matcher):
    """Links the best two free words of a pair, again and again (Melamed 2000).

    Words are first ranked by the log-likelihood ratio of their meeting. The later ranking is phraseloom's
    own: by how often they were linked, their stems and spelling, and the links around them. A word gets at
    most one link. A pair's score is the log odds of its links, per word.
    """

    def match(self, corpus: Corpus, gains: Links) -> Array:
        return link_greedily(corpus, gains)

    def first_counts(self, training: Training) -> Counts:
        corpus, workers = training.corpus, training.workers
        table, cells = Table.of(corpus, workers)
        ratios = _ratios(table, cells, training)

        def link(rows: range) -> Counts:
            shard = corpus.take(rows)
            gains = _near_diagonal(shard, Ragged(ratios[cells.take(rows).values], cells.take(rows).offsets))
            links = gains.keep(link_greedily(shard, gains))
            return count_links(shard, attrs.evolve(links, scores=np.ones_like(links.scores)))

        parts = workers.map(link, shards(cells.lengths, _SHARD_CELLS), "Linking associated words")
        return add_counts(parts)


def link_greedily(corpus: Corpus, gains: Links) -> Array:
    """Whether each link is made, when the highest go first and use up their words."""
    chosen = np.zeros(len(gains.scores), np.bool_)
    # Positive floats sort as their bits do. The index makes ties fall to the earlier link.
    keys = np.sort(-gains.scores.view(np.int32).astype(np.int64) << 32 | np.arange(len(chosen)))
    taken = [np.zeros(len(text.ids.values), np.bool_) for text in (corpus.source, corpus.target)]
    _link(keys & 0xFFFFFFFF, *gains.tokens(corpus), taken[0], taken[1], chosen)
    return chosen


@kernel
def _link(order: Array, source: Array, target: Array, sources: Array, targets: Array, chosen: Array) -> None:
    for link in order:
        if not (sources[source[link]] or targets[target[link]]):
            chosen[link] = sources[source[link]] = targets[target[link]] = True


def _ratios(table: Table, cells: Ragged, training: Training) -> Array:
    """The ratio of each entry, where the events are a cell's having its source word and its target word."""
    corpus, ratios = training.corpus, np.zeros(table.size, np.float32)
    meetings = np.zeros(table.size, np.int64)
    np.add.at(meetings, cells.values, 1)
    source, target = (
        np.bincount(text.ids.values, np.repeat(other.lengths, text.lengths))
        for text, other in ((corpus.source, corpus.target), (corpus.target, corpus.source))
    )
    owners = table.targets.owners

    def compute(entries: range) -> None:
        part = slice(entries.start, entries.stop)
        first, second = source[owners[part]], target[table.targets.values[part]]
        ratios[part] = log_likelihood_ratio(meetings[part], first, second, len(cells.values))

    training.workers.run(compute, shards(table.size, _SHARD_ENTRIES))
    return ratios


def _near_diagonal(corpus: Corpus, ratios: Ragged) -> Links:
    """The cells whose words attract, scored lower the farther they are from the diagonal."""
    cells = np.flatnonzero(ratios.values > _LEAST_RATIO)
    offsets = cells.searchsorted(ratios.offsets)
    pairs = Ragged(cells, offsets).owners
    sources, targets = corpus.source.lengths[pairs], corpus.target.lengths[pairs]
    source, target = np.divmod(cells - ratios.offsets[pairs], targets)
    distances = np.abs((source + 0.5) / sources - (target + 0.5) / targets).astype(np.float32)
    scores = ratios.values[cells] * np.exp(-TENSION * distances)
    return Links(source.astype(POSITION), target.astype(POSITION), scores, offsets)
