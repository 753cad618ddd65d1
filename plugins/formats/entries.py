"""What the lexicon and the shortlist share: a model's pairs of plain words, and a file of them."""

from __future__ import annotations

import gzip
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phraseloom import Aligner
from phraseloom.api import Array, InputError, ModelError, Segmenter, Vocabulary, read_lines
from phraseloom.plugins.aligners.lexicon import Lexicon
from phraseloom.plugins.segmenters.marks import unescape

DECIMALS = 8
"""Of a probability. Moses writes 7 and most other programs 6, so this also tells an export from their files."""
PROBABILITY = rf"[01]\.\d{{{DECIMALS}}}"


class Entries(NamedTuple):
    """A lexicon whose words are numbered in alphabetical order."""

    lexicon: Lexicon
    source_words: Array  # of strings
    target_words: Array

    @classmethod
    def load(cls, folder: Path) -> Entries:
        """Read a saved aligner or model. Units that differ only in a segmenter's marks become one word."""
        aligner = Aligner.load(folder)
        if "lexicon" not in aligner.learned:
            raise ModelError(f"The aligner in {folder} keeps no lexicon.")
        units, marked = Lexicon.of(aligner.learned), bool(aligner.pipeline.of_kind(Segmenter))
        source_words, sources = _plain(aligner.source_words, marked)
        target_words, targets = _plain(aligner.target_words, marked)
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
    """Write a file whole or not at all. It may replace one whose every line matches the pattern `form`."""
    data = "".join(f"{line}\n" for line in lines).encode()
    if str(destination) == "-":
        sys.stdout.buffer.write(data)
        return
    try:
        if destination.exists() and not _has_form(destination, form):
            raise ModelError(f"{destination} exists and is not an earlier export, so it won't be replaced.")
        place = destination.resolve()
        place.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", place.parent) as folder:
            new = Path(folder, place.name)
            new.write_bytes(gzip.compress(data, 6, mtime=0) if destination.suffix == ".gz" else data)
            new.replace(place)
    except OSError as error:
        raise ModelError(f"Can't write {destination}: {error.strerror or error}") from None


def _has_form(path: Path, form: str) -> bool:
    try:
        return path.is_file() and all(map(re.compile(form).fullmatch, read_lines(path)))
    except InputError:
        return False
