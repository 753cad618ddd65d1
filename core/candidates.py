"""The translations of the dev set that a tuner picks among, and what it aims at."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import ArrayLike

from phraseloom.arrays import Array, Ragged, number_keys, offsets_of
from phraseloom.derivations import Derivations
from phraseloom.hooks import Metric
from phraseloom.kernel import kernel
from phraseloom.text import Text, Vocabulary

_SAMPLE = 20_000
"""How many candidates are enough to measure how their values vary."""


@attrs.frozen(eq=False)
class Candidates:
    """The merged n-best lists of the dev set. Sentence `i` has rows `offsets[i]` to `offsets[i + 1]`.

    Every sentence has at least one candidate, and no two with the same words and values.
    """

    values: Array  # float32[candidates, weights]: the features, unweighted
    statistics: Array  # float32[candidates, columns]: those of each metric, side by side
    offsets: Array  # int64[sentences + 1]
    metrics: tuple[Metric, ...]
    _columns: Array  # int64[metrics + 1]: where each metric's statistics start
    _references: Sequence[Text]
    _keys: Array  # uint64[candidates]: a hash of the sentence, words and values
    _vocabulary: Vocabulary  # the word numbers in those hashes

    @classmethod
    def of(
        cls, derivations: Derivations, references: Sequence[Text], metrics: Sequence[Metric]
    ) -> Candidates:
        """The candidates in a first translation of the dev set, judged by the metrics that have weight."""
        aims = tuple(metric for metric in metrics if metric.weight)
        one, sentence = derivations.text.take(range(1)), derivations.sentence[:1]
        columns = offsets_of(np.array([aim.statistics(one, sentence, references).shape[1] for aim in aims]))
        return cls(
            np.empty((0, derivations.values.shape[1]), np.float32),
            np.empty((0, columns[-1]), np.float32),
            np.zeros(len(references[0]) + 1, np.int64),
            aims,
            columns,
            references,
            np.empty(0, np.uint64),
            derivations.text.vocabulary,
        ).merged(derivations)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def sentences(self) -> Array:
        """The sentence of each candidate."""
        return Ragged(self.values, self.offsets).owners

    def merged(self, derivations: Derivations) -> Candidates:
        """These candidates, and those of the derivations that are new."""
        text = derivations.text.within(self._vocabulary)
        values = derivations.values.astype(np.float32)
        keys = np.concatenate([self._keys, _keys(derivations.sentence, text, values)])
        firsts = number_keys(keys)[1]
        new = firsts[len(self) :] - len(self)
        outputs, sentences = text.take(new), derivations.sentence[new]
        statistics = [metric.statistics(outputs, sentences, self._references) for metric in self.metrics]
        order = np.argsort(np.concatenate([self.sentences, sentences]), kind="stable")
        return attrs.evolve(
            self,
            values=np.vstack([self.values, values[new]]).take(order, axis=0),
            statistics=np.vstack([self.statistics, np.hstack(statistics)], dtype=np.float32).take(order, 0),
            offsets=self.offsets + np.searchsorted(sentences, np.arange(len(self.offsets))),
            keys=keys[firsts[order]],
            vocabulary=text.vocabulary,
        )

    def objective(self, totals: Array) -> Array:
        """What tuning raises, for summed statistics along the last axis: the metrics' weighted mean."""
        parts = np.split(totals, self._columns[1:-1], axis=-1)
        return mix(self.metrics, [metric.score(part) for metric, part in zip(self.metrics, parts)])

    def model_scores(self, weights: Array) -> Array:
        """The weighted sum of each candidate's values."""
        return weighted_sums(self.values, weights)

    def picks(self, weights: Array) -> Array:
        """The candidate that scores highest for each sentence. Of equals, it is the first."""
        picks = np.empty(len(self.offsets) - 1, np.int64)
        _first_highest(self.model_scores(weights), self.offsets, picks)
        return picks

    def totals(self, picks: Array) -> Array:
        """The summed statistics of some candidates."""
        totals: Array = self.statistics[picks].sum(axis=0, dtype=np.float64)
        return totals

    def judge(self, weights: Array) -> float:
        """The objective for the candidates that these weights pick."""
        return float(self.objective(self.totals(self.picks(weights))))

    def gains(self, totals: Array) -> Array:
        """What each candidate adds to the objective, to first order, in a dev set with these totals.

        Only differences between a sentence's candidates have a meaning. Slopes are taken over 1% each way,
        which rounds off corners such as a brevity penalty's by about as much as test sets differ.
        """
        down = 0.01 * np.abs(totals)
        up = np.maximum(down, 1)
        rise = self.objective(totals + np.diag(up)) - self.objective(totals - np.diag(down))
        return weighted_sums(self.statistics, rise / (up + down))

    def contrasts(self, rows: Array) -> Array:
        """For an array with a row for each candidate, differences between candidates of one sentence.

        The pairs are a fixed sample, in which every sentence has the same share.
        """
        counts = np.diff(self.offsets)
        sentences = np.arange(max(_SAMPLE, len(counts))) % len(counts)
        pairs = self.offsets[sentences] + np.random.default_rng(0).integers(
            counts[sentences], size=(2, len(sentences))
        )
        differences: Array = np.subtract(rows[pairs[0]], rows[pairs[1]], dtype=np.float64)
        return differences

    @cached_property
    def spread(self) -> Array:
        """The mean outer product of `contrasts(values)`: how the features vary within a sentence."""
        contrasts = self.contrasts(self.values)
        spread: Array = np.einsum("ni,nj->ij", contrasts, contrasts) / len(contrasts)
        return spread

    def length(self, weights: Array) -> float:
        """How far these weights typically set two candidates apart: a norm free of the features' units."""
        return float(np.sqrt(max(weights @ self.spread @ weights, 0)))


def mix(metrics: Sequence[Metric], scores: ArrayLike) -> Array:
    """The weighted mean of some metrics' scores, each signed so that higher is better."""
    shares = [-metric.weight if metric.lower_is_better else metric.weight for metric in metrics]
    return np.asarray(np.einsum("m,m...->...", shares, np.asarray(scores)) / np.abs(shares).sum())


def weighted_sums(rows: Array, weights: Array) -> Array:
    """`rows @ weights` in float32. Unlike BLAS, it gives equal rows equal sums, and starts no threads."""
    sums: Array = np.einsum("ni,i->n", rows, weights.astype(np.float32))
    return sums


def _keys(sentences: Array, text: Text, values: Array) -> Array:
    words = text.ids.hashes().view(np.int32).reshape(-1, 2)
    fields = np.column_stack([sentences.astype(np.int32), words, values.view(np.int32)])
    return Ragged(fields.ravel(), np.arange(len(fields) + 1) * fields.shape[1]).hashes()


@kernel
def _first_highest(scores: Array, offsets: Array, picks: Array) -> None:
    for sentence in range(len(picks)):
        own = scores[offsets[sentence] : offsets[sentence + 1]]
        best, highest = 0, own[0]
        for candidate, score in enumerate(own):
            if score > highest:
                best, highest = candidate, score
        picks[sentence] = offsets[sentence] + best
