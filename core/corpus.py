"""Parallel text."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

import attrs
import numpy as np

from phraseloom.arrays import Array
from phraseloom.console import counted, notice
from phraseloom.errors import InputError
from phraseloom.files import FilePath, name_of, read_blocks, read_lines
from phraseloom.text import Text

_SEPARATOR = "|||"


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
    def read(
        cls,
        source: FilePath,
        target: FilePath | None = None,
        *,
        encoding: str = "utf-8",
        blank: Collection[str] = (),
    ) -> Corpus:
        """Read two files of one sentence a line, or one file of `source ||| target` lines.

        A sentence that is just one of the `blank` words, such as `<range>`, counts as empty.
        """
        if target is None:
            return cls._from_joined(read_lines(source, encoding), name_of(source), 1)._without(blank)
        first, second = (Text.from_lines(read_lines(path, encoding)) for path in (source, target))
        check_parallel(name_of(source), len(first), name_of(target), len(second))
        return cls(first, second)._without(blank)

    @classmethod
    def stream(
        cls,
        source: FilePath,
        target: FilePath | None = None,
        *,
        encoding: str = "utf-8",
        blank: Collection[str] = (),
    ) -> Iterator[Corpus]:
        """`read`, a block of lines at a time."""
        done, targets = 0, read_lines(target, encoding) if target else iter(())
        blocks = read_blocks(source, encoding)
        for lines in blocks:
            if target is None:
                yield cls._from_joined(lines, name_of(source), done + 1)._without(blank)
            elif len(others := list(islice(targets, len(lines)))) == len(lines):
                yield cls(Text.from_lines(lines), Text.from_lines(others))._without(blank)
            else:
                total = done + len(lines) + sum(map(len, blocks))
                check_parallel(name_of(source), total, name_of(target), done + len(others))
            done += len(lines)
        if target:
            check_parallel(name_of(source), done, name_of(target), done + sum(1 for _ in targets))

    @classmethod
    def _from_joined(cls, lines: Iterable[str], name: str, first_line: int) -> Corpus:
        text = Text.from_lines(lines)
        words, offsets = text.ids
        places = np.flatnonzero(words == text.vocabulary.index.get(_SEPARATOR, -1))
        counts = np.diff(np.searchsorted(places, offsets))
        for line in np.flatnonzero((counts != 1) & (text.lengths > 0))[:1]:
            raise InputError(
                f"{name}, line {line + first_line}: expected `source {_SEPARATOR} target`, with one {_SEPARATOR} "
                f"between spaces, but found {counts[line]}. For one language a file, give two files."
            )
        before = np.zeros(len(text), np.int64)
        before[counts == 1] = places - offsets[:-1][counts == 1]
        source = text.ids.slices(offsets[:-1], before)
        target = text.ids.slices(offsets[:-1] + before + counts, text.lengths - before - counts)
        return cls(Text(source, text.vocabulary), Text(target, text.vocabulary)).compact()

    def _without(self, blank: Collection[str]) -> Corpus:
        def clear(text: Text) -> Text:
            is_blank = (text.count(blank.__contains__) == 1) & (text.lengths == 1)
            return Text(text.ids.keep(~is_blank[text.ids.owners]), text.vocabulary)

        return Corpus(clear(self.source), clear(self.target)) if blank else self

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
