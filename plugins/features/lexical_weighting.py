"""Phrase pairs judged by how well their words translate each other (Koehn, Och and Marcu 2003)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    PAIR_SCORES,
    POSITION,
    Aligner,
    Array,
    Corpus,
    Feature,
    Float,
    Learned,
    Links,
    Occurrences,
    PhraseTable,
    Ragged,
    Training,
    gather,
    kernel,
    prefetch,
    shards,
)
from phraseloom.plugins.extractors.word_table import NULL, WordTable, look_up
from phraseloom.plugins.features.phrase_probability import DIRECTIONS, floored_log

_WORD = np.dtype([("given_null", np.float32), ("unseen", np.float32)])
_SUM = np.dtype([("total", np.float32), ("links", np.float32)])


@attrs.frozen(kw_only=True)
class LexicalWeighting(Feature):
    """The log probability of each phrase's words, given the words that they are linked to.

    Word probabilities are counted from the aligner's links or, if there is none, from the extractors'. A link
    that those lack, as in a pair from a dictionary, is taken to have been seen once.

    links: Which links count, for a pair that was seen with different ones: the commonest, as in Moses, or
        those that give the maximum, as in the paper.
    """

    links: Literal["commonest", "maximum"] = attrs.field(
        default="commonest", validator=attrs.validators.in_(("commonest", "maximum"))
    )

    def weights(self) -> dict[str, float]:
        return dict.fromkeys(DIRECTIONS, 0.2)

    def train(self, training: Training) -> Learned:
        """`lexicon` holds both lexical tables: columns of word numbers or `NULL`, and of probabilities."""
        phrases, table = training.phrases, training.phrases.table
        has_aligner = training.plugins_of(Aligner)
        lexicon, scorer = _learn([training] if has_aligner else phrases.occurrences, table)

        def score(run: range, piece: PhraseTable) -> Array:
            scores = scorer.score(piece, slice(None), piece.pattern)
            varied = range(*np.searchsorted(phrases.varied, [run.start, run.stop]))
            rows = phrases.varied[varied.start : varied.stop] - run.start
            if self.links == "commonest":
                scores[rows, 0] = scorer.score(piece, rows, phrases.commonest(varied, by_source=True))[:, 0]
            else:
                variants = phrases.variants.take(varied)
                values = scorer.score(piece, rows[variants.owners], variants.values)
                scores[rows] = np.maximum.reduceat(values, variants.offsets[:-1])
            return scores

        return {
            "lexicon": lexicon,
            PAIR_SCORES: gather(phrases.map(score, training.workers, "Weighing words")),
        }


class _Side(NamedTuple):
    phrases: Ragged
    words: Array  # _WORD[vocabulary]: each word's probability given NULL, and an unseen partner's given it
    positions: Array  # this side's end of each link in the table's patterns


class _Scorer(NamedTuple):
    source: _Side
    target: _Side
    patterns: Array  # where each pattern's links start
    entries: Array  # the linked words, for `look_up`

    def score(self, piece: PhraseTable, rows: Array | slice, pattern: Array) -> Array:
        """Both log weights of some rows of a piece of the table, with the given patterns of links."""
        scorer = self._replace(
            source=self.source._replace(phrases=piece.sources.ids),
            target=self.target._replace(phrases=piece.targets.ids),
        )
        weights, sums = np.empty((len(pattern), 2)), np.zeros((2, np.iinfo(POSITION).max), _SUM)
        _weigh(scorer, piece.source[rows], piece.target[rows], pattern, sums, weights)
        return floored_log(weights)


def _learn(linked: Sequence[Training | Occurrences], table: PhraseTable) -> tuple[Learned, _Scorer]:
    source, target, counts = _count_links(linked, table)
    # With a place for NULL at the end, where -1 finds it.
    source_totals = np.zeros(len(table.sources.vocabulary) + 1)
    target_totals = np.zeros(len(table.targets.vocabulary) + 1)
    np.add.at(source_totals, source, counts)
    np.add.at(target_totals, target, counts)
    of_source = (counts / target_totals[target]).astype(np.float32)
    of_target = (counts / source_totals[source]).astype(np.float32)

    def words(own: Array, other: Array, probabilities: Array, totals: Array, null_total: float) -> Array:
        described = np.empty(len(totals), _WORD)
        described["unseen"], described["given_null"] = 1 / (totals + 1), 1 / (null_total + 1)
        described["given_null"][own[other == NULL]] = probabilities[other == NULL]
        return described

    source_words = words(source, target, of_source, source_totals, target_totals[NULL])
    target_words = words(target, source, of_target, target_totals, source_totals[NULL])
    order = np.argsort(-counts)  # the commonest links get their first choice of slot
    entries = WordTable(source[order], target[order], of_source[order], of_target[order]).hashed()
    scorer = _Scorer(
        _Side(table.sources.ids, source_words, table.patterns.source),
        _Side(table.targets.ids, target_words, table.patterns.target),
        table.patterns.offsets,
        entries,
    )
    return {"source": source, "target": target, **dict(zip(DIRECTIONS, (of_source, of_target)))}, scorer


def _count_links(linked: Sequence[Training | Occurrences], table: PhraseTable) -> tuple[Array, Array, Array]:
    """The distinct pairs of linked words, in order, and their counts. Unlinked words pair with `NULL`."""

    def count(some: Corpus, their_links: Links) -> tuple[Array, Array]:
        source, lone_source = _linked_words(some.source.ids, their_links.source, their_links.offsets)
        target, lone_target = _linked_words(some.target.ids, their_links.target, their_links.offsets)
        keys = np.concatenate([source << 32 | target, lone_source << 32, lone_target])
        return np.unique(keys, return_counts=True)

    parts = []
    for each in linked:
        corpus = each.corpus
        if isinstance(each, Occurrences):  # It may have added words of its own.
            sources, targets = table.sources.vocabulary, table.targets.vocabulary
            corpus = Corpus(corpus.source.within(sources), corpus.target.within(targets))
        parts += [count(corpus.take(s), each.links.take(s)) for s in shards(corpus.source.lengths, 1 << 18)]
    keys, counts = map(np.concatenate, zip(*parts))
    distinct, numbers = np.unique(keys, return_inverse=True)
    source, target = (distinct >> 32).astype(np.int32) - 1, distinct.astype(np.int32) - 1
    return source, target, np.bincount(numbers, counts)


def _linked_words(text: Ragged, positions: Array, offsets: Array) -> tuple[Array, Array]:
    """The word at one end of each link, and the unlinked words, all numbered from 1."""
    words = text.values.astype(np.int64) + 1
    places = np.repeat(text.offsets[:-1], np.diff(offsets)) + positions
    return words[places], np.delete(words, places)


@kernel(inline=True)
def _product(side: _Side, words: Array, sums: Array) -> Float:
    """The product of each word's mean probability. Leaves the sums cleared."""
    product = 1.0
    for position in range(len(words)):
        summed, alone = sums[position], side.words[np.uint32(words[position])].given_null
        product *= (summed.total + alone * (summed.links == 0)) / max(summed.links, np.float32(1))
        summed.total, summed.links = 0, 0
    return product


@kernel
def _weigh(
    scorer: _Scorer, source: Array, target: Array, pattern: Array, sums: Array, weights: Array
) -> None:
    sources, targets, last = scorer.source.phrases, scorer.target.phrases, len(source) - 1
    source_sums, target_sums = sums[0], sums[1]
    for row in range(len(source)):
        far, near = min(row + 16, last), min(row + 8, last)
        prefetch(scorer.patterns, pattern[far])
        prefetch(scorer.source.positions, scorer.patterns[pattern[near]])
        prefetch(scorer.target.positions, scorer.patterns[pattern[near]])

        source_words = sources.values[sources.offsets[source[row]] : sources.offsets[source[row] + 1]]
        target_words = targets.values[targets.offsets[target[row]] : targets.offsets[target[row] + 1]]
        for link in range(scorer.patterns[pattern[row]], scorer.patterns[pattern[row] + 1]):
            i, j = np.uint16(scorer.source.positions[link]), np.uint16(scorer.target.positions[link])
            f, e = source_words[i], target_words[j]
            entry = look_up(scorer.entries, f, e)
            source_sums[i].total += entry.of_source if entry.key else scorer.target.words[e].unseen
            target_sums[j].total += entry.of_target if entry.key else scorer.source.words[f].unseen
            source_sums[i].links += 1
            target_sums[j].links += 1
        weights[row, 0] = _product(scorer.source, source_words, source_sums)
        weights[row, 1] = _product(scorer.target, target_words, target_sums)
