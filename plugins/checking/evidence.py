"""How much likelier it is that two lines translate each other than that they merely lie near each other."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import regex
from scipy import sparse

from phraseloom import WordAligner
from phraseloom.api import Array, Corpus, Links, Ragged, Text, log
from phraseloom.plugins.segmenters.scripts import EXTENDER, LETTER

NO_LINE = -1e6
"""The score of an offset that leads outside the target."""

_TERM = regex.compile(rf"{LETTER}(?:{LETTER}|{EXTENDER})*|\S", regex.V1)
_STEM = 5
_NEIGHBOURS = 50
"""On each side. Some corpora are sorted by length, which says nothing of any one line."""
_FOLDS = 8
"""Lines mustn't vouch for themselves, so each is judged by what the lines of the other folds show."""
_ALIGNED_WORDS, _LONGEST_ALIGNED = 300_000, 100
"""The sample that the aligner learns from, and the most terms in its lines."""
_LEAST_LINKED = 0.1
"""The share of a term's occurrences that must be linked to another, for that to count as a translation."""
_TRUST = 0.5
"""Words are not independent witnesses, so their evidence is discounted."""
_FREE, _SUREST = 0.05, 5.0
"""The share of translations that look like none, and the most that one line can count."""


class Side(NamedTuple):
    terms: Text  # stems in lower case, punctuation, and single characters of scripts without spaces
    sizes: Array  # standard scores of the logarithms of the lines' lengths, among their neighbours'

    @classmethod
    def of(cls, text: Text) -> Side:
        terms = text.map_words(
            lambda word: [term if term.isdigit() else term[:_STEM] for term in _TERM.findall(word.casefold())]
        )
        sizes, is_filled = np.log1p(characters(text)), text.lengths > 0
        around = np.ones(2 * _NEIGHBOURS + 1)
        total, count = (np.convolve(x, around)[_NEIGHBOURS:-_NEIGHBOURS] for x in (sizes, is_filled))
        sizes -= total / np.maximum(count, 1)
        spread = np.sqrt(np.sum(sizes[is_filled] ** 2) / max(is_filled.sum(), 1))
        return cls(terms, sizes / max(spread, 0.1))

    def presence(self) -> sparse.csr_array:
        """1 where a line has a term."""
        ids, shape = self.terms.ids, (len(self.terms), len(self.terms.vocabulary))
        ones = np.ones(len(ids.values), np.float32)
        return sparse.csr_array((ones, (ids.owners, ids.values)), shape).sign()


def characters(text: Text) -> Array:
    """The length of each line, without its whitespace."""
    widths = np.fromiter(map(len, text.vocabulary.words), np.int32)
    return Ragged(widths[text.ids.values], text.ids.offsets).sums()


class Words(NamedTuple):
    """Pairs of terms that translate each other. Two lines score the product of their rows, plus their own."""

    source: sparse.csr_array  # [lines, pairs of terms]
    target: sparse.csr_array
    source_alone: Array  # [lines]: its score if the other line had none of the translations
    target_alone: Array  # [lines, folds of the source]

    @classmethod
    def learn(cls, source: Side, target: Side, rows: Array, partners: Array, jobs: int | None) -> Words:
        left, right, is_same, is_known = _translations(source.terms, target.terms, rows, partners, jobs)
        sources, targets = source.presence()[:, left], target.presence()[:, right]
        others = (rows % _FOLDS != np.arange(_FOLDS)[:, None]).astype(np.float64)  # [folds, rows]
        both = others @ sources[rows].multiply(targets[partners]) + is_same
        ours, theirs = (np.maximum(others @ seen, both) + 0.5 for seen in (sources[rows], targets[partners]))
        size = others.sum(axis=1, keepdims=True) + 3
        # Weights for the four cells of a contingency table. All are 0 for terms that meet only by chance.
        chance = ours * theirs / size
        both = np.where(is_known, np.maximum(both, chance), chance)
        neither = np.log((size - ours - theirs + both) * size / ((size - ours) * (size - theirs)))
        only_ours = np.log((1 - both / ours) / (1 - theirs / size)) - neither
        only_theirs = np.log((1 - both / theirs) / (1 - ours / size)) - neither
        together = np.log(both / chance) - only_ours - only_theirs - neither
        lines = np.arange(len(source.terms))
        alone = (sources @ only_ours.T + neither.sum(axis=1))[lines, lines % _FOLDS]
        sources.data = together[np.repeat(lines % _FOLDS, np.diff(sources.indptr)), sources.indices]
        return cls(sources, targets, alone, targets @ only_theirs.T)

    def scores(self, rows: Array, lines: Array) -> Array:
        """For some lines of the source, and for each of them some lines of the target."""
        distinct, columns = np.unique(lines, return_inverse=True)
        shared = (self.source[rows] @ self.target[distinct].T).toarray()
        scores: Array = np.take_along_axis(shared, columns.reshape(lines.shape), axis=1)
        scores += self.source_alone[rows, None] + self.target_alone[lines, rows[:, None] % _FOLDS]
        return scores


def _translations(
    source: Text, target: Text, rows: Array, partners: Array, jobs: int | None
) -> tuple[Array, Array, Array, Array]:
    """Pairs of terms; whether they are spelled alike; and whether that or other folds' links back them."""
    twins = target.vocabulary.find(source.vocabulary.words)
    lengths = np.stack([source.lengths[rows], target.lengths[partners]])
    usable = np.flatnonzero((lengths.min(axis=0) > 0) & (lengths.max(axis=0) <= _LONGEST_ALIGNED))
    usable = np.random.default_rng(0).permutation(usable)
    usable = usable[lengths[:, usable].sum(axis=0).cumsum() <= _ALIGNED_WORDS]
    sample = Corpus(source.take(rows[usable]), target.take(partners[usable]))
    links = _align(sample, jobs)
    left, right = (
        text.ids.values[places].astype(np.int64)
        for text, places in zip((sample.source, sample.target), links.tokens(sample))
    )
    same = np.flatnonzero(twins >= 0) << 32 | twins[twins >= 0]
    keys, numbers = np.unique(np.append(left << 32 | right, same), return_inverse=True)
    counts = np.zeros((_FOLDS, len(keys)), np.int32)
    np.add.at(counts, (np.repeat(rows[usable] % _FOLDS, np.diff(links.offsets)), numbers[: len(left)]), 1)
    left, right = keys >> 32, keys & 0xFFFFFFFF
    commoner = np.maximum(sample.source.frequencies()[left], sample.target.frequencies()[right])
    is_same = twins[left] == right
    is_known = is_same | (counts.sum(axis=0) - counts >= np.maximum(2, _LEAST_LINKED * commoner))
    kept = is_known.any(axis=0)
    return left[kept], right[kept], is_same[kept], is_known[:, kept]


def _align(sample: Corpus, jobs: int | None) -> Links:
    if not len(sample):
        return Links.from_pairs([])
    with _quietly():
        aligned = WordAligner.train(sample, jobs=jobs, cache=False).trained_on
    assert aligned is not None
    return aligned.links


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep back the aligner's advice, which is about terms that the user never sees."""

    def is_wanted(record: logging.LogRecord) -> bool:
        return record.levelno != logging.WARNING

    log.addFilter(is_wanted)
    try:
        yield
    finally:
        log.removeFilter(is_wanted)


class Evidence(NamedTuple):
    """The lengths of the lines and, once some lines have been matched, their words."""

    source: Side
    target: Side
    correlation: float = 0.6  # of the sizes of a sentence and its translation
    words: Words | None = None

    def learn(self, rows: Array, partners: Array, jobs: int | None) -> Evidence:
        """From some lines of the source, and the lines of the target that are believed to be theirs."""
        x, y = self.source.sizes[rows].clip(-3, 3), self.target.sizes[partners].clip(-3, 3)
        correlation = np.clip(2 * x @ y / (x @ x + y @ y + 1), 0.3, 0.9)
        words = Words.learn(self.source, self.target, rows, partners, jobs)
        return self._replace(correlation=correlation, words=words)

    def scores(self, rows: Array, offsets: Array) -> Array:
        """Log odds [rows, offsets] that the translation of a source line lies so many lines further on."""
        wanted = rows[:, None] + offsets
        lines = wanted.clip(0, len(self.target.sizes) - 1)
        x, y, r = self.source.sizes[rows, None], self.target.sizes[lines], self.correlation
        odds = (2 * r * x * y - r**2 * (x**2 + y**2)) / (2 - 2 * r**2) - np.log(1 - r**2) / 2
        if self.words:
            odds += _TRUST * self.words.scores(rows, lines)
        odds = np.log(_FREE + (1 - _FREE) * np.exp(np.minimum(odds, _SUREST)))
        return np.where(lines == wanted, odds, NO_LINE)
