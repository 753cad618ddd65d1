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
from phraseloom.api import Array, Corpus, Ragged, Text, log
from phraseloom.plugins.segmenters.scripts import EXTENDER, LETTER

NO_LINE = -1e6
"""The score of an offset that leads outside the target."""

_TERM = regex.compile(rf"{LETTER}(?:{LETTER}|{EXTENDER})*|\S", regex.V1)
_STEM = 5
_CORRELATION = 0.7
"""Between the logarithms of the lengths of a sentence and its translation."""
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
    sizes: Array  # standard scores of the logarithms of the lines' lengths

    @classmethod
    def of(cls, text: Text) -> Side:
        terms = text.map_words(
            lambda word: [term if term.isdigit() else term[:_STEM] for term in _TERM.findall(word.casefold())]
        )
        sizes = np.log1p(characters(text))
        filled = sizes[sizes > 0] if sizes.any() else np.zeros(1)
        return cls(terms, (sizes - filled.mean()) / max(filled.std(), 0.1))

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
    target_alone: Array

    @classmethod
    def learn(cls, source: Side, target: Side, rows: Array, partners: Array, jobs: int | None) -> Words:
        """From some lines of the source, and the lines of the target that are believed to be theirs."""
        left, right, is_same = _translations(source.terms, target.terms, rows, partners, jobs)
        sources, targets = source.presence()[:, left], target.presence()[:, right]
        both = sources[rows].multiply(targets[partners]).sum(axis=0)
        # One meeting is left out, lest two lines vouch for themselves. The same spelling is worth one.
        both = np.maximum(both - 1, 0) + is_same
        size = len(rows) + 2
        ours, theirs = (
            np.maximum(seen.sum(axis=0), both) + 0.5 for seen in (sources[rows], targets[partners])
        )
        both = np.maximum(both, ours * theirs / size)
        together = np.log(both * size / (ours * theirs))
        only_ours = np.log((1 - both / ours) / (1 - theirs / size))
        only_theirs = np.log((1 - both / theirs) / (1 - ours / size))
        neither = np.log((size - ours - theirs + both) * size / ((size - ours) * (size - theirs)))
        return cls(
            sources.multiply(together - only_ours - only_theirs + neither).tocsr(),
            targets,
            sources @ (only_ours - neither) + neither.sum(),
            targets @ (only_theirs - neither),
        )

    def scores(self, rows: Array, lines: Array) -> Array:
        """For some lines of the source, and for each of them some lines of the target."""
        distinct, columns = np.unique(lines, return_inverse=True)
        shared = (self.source[rows] @ self.target[distinct].T).toarray()
        scores: Array = np.take_along_axis(shared, columns.reshape(lines.shape), axis=1)
        scores += self.source_alone[rows, None] + self.target_alone[lines]
        return scores


def _translations(
    source: Text, target: Text, rows: Array, partners: Array, jobs: int | None
) -> tuple[Array, Array, Array]:
    """Terms that the aligner links, or that both sides spell alike; and whether they are the latter."""
    twins = target.vocabulary.find(source.vocabulary.words)
    keys = np.flatnonzero(twins >= 0) << 32 | twins[twins >= 0]
    lengths = np.stack([source.lengths[rows], target.lengths[partners]])
    usable = np.flatnonzero((lengths.min(axis=0) > 0) & (lengths.max(axis=0) <= _LONGEST_ALIGNED))
    usable = usable[:: lengths[:, usable].sum() // _ALIGNED_WORDS + 1]
    if len(usable):
        sample = Corpus(source.take(rows[usable]), target.take(partners[usable]))
        with _quietly():
            aligned = WordAligner.train(sample, jobs=jobs, cache=False).trained_on
        assert aligned is not None
        left, right = (
            text.ids.values[places].astype(np.int64)
            for text, places in zip((sample.source, sample.target), aligned.links.tokens(sample))
        )
        linked, counts = np.unique(left << 32 | right, return_counts=True)
        commoner = np.maximum(
            sample.source.frequencies()[linked >> 32], sample.target.frequencies()[linked & 0xFFFFFFFF]
        )
        keys = np.union1d(keys, linked[counts >= np.maximum(2, _LEAST_LINKED * commoner)])
    left, right = keys >> 32, keys & 0xFFFFFFFF
    return left, right, twins[left] == right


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
    words: Words | None = None

    def scores(self, rows: Array, offsets: Array) -> Array:
        """Log odds [rows, offsets] that the translation of a source line lies so many lines further on."""
        wanted = rows[:, None] + offsets
        lines = wanted.clip(0, len(self.target.sizes) - 1)
        x, y, r = self.source.sizes[rows, None], self.target.sizes[lines], _CORRELATION
        odds = (2 * r * x * y - r**2 * (x**2 + y**2)) / (2 - 2 * r**2) - np.log(1 - r**2) / 2
        if self.words:
            odds += _TRUST * self.words.scores(rows, lines)
        odds = np.log(_FREE + (1 - _FREE) * np.exp(np.minimum(odds, _SUREST)))
        return np.where(lines == wanted, odds, NO_LINE)
