"""What the lexicon and the shortlist share: a model's pairs of plain words, and a file of them."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phraseloom import Model, Pipeline, WordAligner
from phraseloom.api import Array, ModelError, Segmenter, Vocabulary, write_file
from phraseloom.plugins.aligners.lexicon import Lexicon
from phraseloom.plugins.segmenters.marks import unescape

DECIMALS = 8
"""Of a probability. Moses writes 7 and most other programs 6, which tells an export from their files."""
PROBABILITY = rf"[01]\.\d{{{DECIMALS}}}"


class Entries(NamedTuple):
    """A lexicon whose words are numbered in alphabetical order."""

    lexicon: Lexicon
    source_words: Array  # of strings
    target_words: Array

    @classmethod
    def load(cls, folder: Path) -> Entries:
        """Read a saved aligner or model. Units that differ only in a segmenter's marks become one word."""
        pipeline, units, source_units, target_units = _read(folder)
        marked = bool(pipeline.of_kind(Segmenter))
        source_words, sources = _plain(source_units, marked)
        target_words, targets = _plain(target_units, marked)
        source, target = sources[units.source], targets[units.target]
        kept = (source_words != "")[source] & (target_words != "")[target] & (units.counts > 0)
        keys, entry = np.unique(source[kept] << 32 | target[kept], return_inverse=True)
        lexicon = Lexicon(keys >> 32, keys & 0xFFFFFFFF, np.bincount(entry, units.counts[kept]))
        return cls(lexicon, source_words, target_words)

    def rows(self, kept: Array, *columns: Array) -> Iterator[tuple[str, ...]]:
        """The words and the probabilities of some entries, by source word and then likeliest first."""
        source, target, counts = self.lexicon
        order = np.flatnonzero(kept)[np.lexsort((-counts[kept], source[kept]))]
        numbers = (map(f"{{:.{DECIMALS}f}}".format, column[order].tolist()) for column in columns)
        return zip(self.source_words[source[order]], self.target_words[target[order]], *numbers)


def _read(folder: Path) -> tuple[Pipeline, Lexicon, Vocabulary, Vocabulary]:
    """The aligner's lexicon or, from a model that has no aligner, the pairs of one-word phrases."""
    try:
        aligner = WordAligner.load(folder)
    except ModelError as refusal:
        try:
            model = Model.load(folder)
        except ModelError:
            raise refusal from None
        table = model.table
        if (table.counts == 1).all():
            raise ModelError(
                f"{folder} has no aligner, and no counts in its phrase table, to make a lexicon from."
            ) from None
        single = (table.sources.lengths[table.source] == 1) & (table.targets.lengths[table.target] == 1)
        source, target = (
            phrases.ids.take(rows[single]).values
            for phrases, rows in ((table.sources, table.source), (table.targets, table.target))
        )
        lexicon = Lexicon(source, target, table.counts[single])
        return model.pipeline, lexicon, table.sources.vocabulary, table.targets.vocabulary
    if "lexicon" not in aligner.learned:
        raise ModelError(f"The aligner in {folder} keeps no lexicon.")
    return aligner.pipeline, Lexicon.of(aligner.learned), aligner.source_words, aligner.target_words


def _plain(units: Vocabulary, marked: bool) -> tuple[Array, Array]:
    """The distinct words, and the number of each unit's. That of a unit of marks or spaces alone is empty."""
    words = [unescape(unit).strip() for unit in units.words] if marked else units.words
    distinct = Vocabulary(sorted(set(words)))
    return np.array(distinct.words, object), distinct.find(words).astype(np.int64)


def likeliest(words: Array, probabilities: Array, threshold: float, limit: int) -> Array:
    """Whether each entry reaches a threshold and is among the best `limit` of its word's."""
    order = np.lexsort((-probabilities, words))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - words[order].searchsorted(words[order])
    return (probabilities >= threshold) & (ranks < limit)


def write_lines(lines: Iterable[str], destination: Path, form: str) -> None:
    """Write a file whole or not at all. It may replace one whose lines match the pattern `form`."""

    def is_ours(start: str) -> bool:
        whole = start.split("\n")[:-1]
        return bool(whole) and all(re.fullmatch(form, line) for line in whole)

    text = "".join(f"{line}\n" for line in lines)
    if str(destination) == "-":
        sys.stdout.buffer.write(text.encode())
    elif destination.suffix == ".gz":
        raise ModelError(f"This export is plain text. To get {destination}, use `-o -` and pipe it to gzip.")
    else:
        try:
            write_file(destination, [text], is_ours)
        except OSError as error:
            raise ModelError(f"Can't write {destination}: {error.strerror or error}") from None
