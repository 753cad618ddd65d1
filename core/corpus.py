"""Parallel text."""

from __future__ import annotations

from collections.abc import Iterable

import attrs
import numpy as np

from phraseloom.arrays import Array
from phraseloom.console import counted, notice
from phraseloom.errors import InputError
from phraseloom.files import FilePath, name_of, read_lines
from phraseloom.text import Text


def check_parallel(first: str, first_lines: int, second: str, second_lines: int) -> None:
    """Refuse two texts, given by name and number of lines, that can't be in step."""
    if first_lines != second_lines:
        raise InputError(
            f"{first} has {counted(first_lines, 'line')} but {second} has {second_lines:,}. "
            "Line N of one must go with line N of the other."
        )


@attrs.frozen(eq=False)
class Corpus:
    """Sentences and their translations."""

    source: Text
    target: Text

    def __attrs_post_init__(self) -> None:
        check_parallel("The source", len(self.source), "the target", len(self.target))

    @classmethod
    def read(cls, source: FilePath, target: FilePath, *, encoding: str = "utf-8") -> Corpus:
        """Read two files of one sentence a line."""
        first, second = (Text.from_lines(read_lines(path, encoding)) for path in (source, target))
        check_parallel(name_of(source), len(first), name_of(target), len(second))
        return cls(first, second)

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> Corpus:
        """Make a corpus of (sentence, translation) strings."""
        pairs = list(pairs)
        sources, targets = [source for source, _ in pairs], [target for _, target in pairs]
        return cls(Text.from_lines(sources), Text.from_lines(targets))

    def __len__(self) -> int:
        return len(self.source)

    def take(self, rows: Array | range) -> Corpus:
        """Some of the pairs, with the same vocabularies."""
        return Corpus(self.source.take(rows), self.target.take(rows))

    def compact(self) -> Corpus:
        """The same pairs, numbered as if they had been read by themselves."""
        return Corpus(self.source.compact(), self.target.compact())

    def swapped(self) -> Corpus:
        """The corpus for the other direction."""
        return Corpus(self.target, self.source)

    def usable(self, max_length: int, *, name: str = "", first_line: int = 1) -> Array:
        """The rows of the pairs with 1 to `max_length` words a side. Notices tell of the others."""
        empty = np.minimum(self.source.lengths, self.target.lengths) == 0
        long = ~empty & (np.maximum(self.source.lengths, self.target.lengths) > max_length)
        for fault, cause in (empty, "an empty side"), (long, f"more than {max_length} words (--max-length)"):
            if lines := (np.flatnonzero(fault) + first_line).tolist():
                listed = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
                pairs = counted(len(lines), f"{name} pair".strip())
                notice(f"Left out {pairs} with {cause}: line{'s' * (len(lines) > 1)} {listed}")
        return np.flatnonzero(~(empty | long))
