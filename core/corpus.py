"""Parallel text."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from itertools import islice
from typing import Any

import attrs
import numpy as np

from phraseloom.arrays import Array
from phraseloom.console import counted, notice
from phraseloom.errors import InputError
from phraseloom.files import FilePath, name_of, read_blocks, read_lines
from phraseloom.text import Text
from phraseloom.treefiles import read_trees
from phraseloom.trees import SOURCE_TREES, TARGET_TREES, Trees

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
    """Sentences and their translations. A side that has trees has their words."""

    source: Text
    target: Text
    source_trees: Trees | None = None
    target_trees: Trees | None = None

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
                f"{name}, line {line + first_line}: expected `source {_SEPARATOR} target`, "
                f"with one {_SEPARATOR} between spaces, but found {counts[line]}. Or give two files."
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

    def with_trees(
        self,
        source: FilePath | Trees | None = None,
        target: FilePath | Trees | None = None,
        *,
        encoding: str = "utf-8",
    ) -> Corpus:
        """This corpus with trees for either side, which may be in CoNLL-U or Penn files."""
        changes: dict[str, Any] = {}
        for side, text, given in ("source", self.source, source), ("target", self.target, target):
            if given is not None:
                trees = given if isinstance(given, Trees) else read_trees(given, text.lines(), encoding)
                changes |= {side: trees.words, f"{side}_trees": trees}
        return attrs.evolve(self, **changes)

    @property
    def provides(self) -> list[str]:
        """The needs of plugins that it meets."""
        sides = (SOURCE_TREES, self.source_trees), (TARGET_TREES, self.target_trees)
        return [need for need, trees in sides if trees is not None]

    def take(self, rows: Array | range) -> Corpus:
        """Some of the pairs, with the same vocabularies."""
        source, target = (None if t is None else t.take(rows) for t in (self.source_trees, self.target_trees))
        return Corpus(self.source.take(rows), self.target.take(rows), source, target)

    def compact(self) -> Corpus:
        """The same pairs, numbered as if they had been read by themselves."""
        return attrs.evolve(self, source=self.source.compact(), target=self.target.compact())

    def swapped(self) -> Corpus:
        """The corpus for the other direction."""
        return Corpus(self.target, self.source, self.target_trees, self.source_trees)

    def usable(self, max_length: int, left_out: LeftOut | None = None) -> Array:
        """The rows of the pairs with 1 to `max_length` words a side. The others get a notice."""
        empty = np.minimum(self.source.lengths, self.target.lengths) == 0
        long = ~empty & (np.maximum(self.source.lengths, self.target.lengths) > max_length)
        with nullcontext(left_out) if left_out else LeftOut() as tally:
            tally.add({"an empty side": empty, f"more than {max_length} words (--max-length)": long})
        return np.flatnonzero(~(empty | long))


@attrs.define
class LeftOut:
    """Counts the pairs that are left out of a corpus's blocks, and gives a notice for each cause on exit."""

    noun: str = "pair"
    _done: int = 0
    _causes: dict[str, tuple[int, list[int]]] = attrs.Factory(dict)

    def add(self, faults: dict[str, Array]) -> None:
        for cause, fault in faults.items():
            count, first = self._causes.get(cause, (0, []))
            lines = np.flatnonzero(fault) + self._done + 1
            self._causes[cause] = count + len(lines), [*first, *lines[:5].tolist()][:5]
        self._done += len(fault)

    def __enter__(self) -> LeftOut:
        return self

    def __exit__(self, *_: object) -> None:
        for cause, (count, first) in self._causes.items():
            if count:
                lines = (
                    f"line{'s' * (count > 1)} {', '.join(map(str, first))}{', ...' * (count > len(first))}"
                )
                notice(f"Left out {counted(count, self.noun)} with {cause}: {lines}")
