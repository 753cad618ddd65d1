"""Parallel text."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import nullcontext
from itertools import chain, count
from typing import Any

import attrs
import numpy as np

from phraseloom.arguments import ArgumentError, check_line, items_of
from phraseloom.arrays import Array
from phraseloom.console import counted, notice
from phraseloom.errors import InputError
from phraseloom.files import PAIR_SUFFIXES, FilePath, name_of, read_blocks, read_lines, suffix_of
from phraseloom.limits import LONGEST_PAIR
from phraseloom.pairfiles import Pair, Sides, read_pair_blocks
from phraseloom.text import Text
from phraseloom.treefiles import read_trees
from phraseloom.trees import SOURCE_TREES, TARGET_TREES, Trees


def check_parallel(first: str, first_lines: int, second: str, second_lines: int) -> None:
    """Refuse two texts, given by name and number of lines, that can't be in step."""
    if first_lines != second_lines:
        raise InputError(
            f"{first} has {counted(first_lines, 'line')} but {second} has {second_lines:,}. "
            "Line N of one must go with line N of the other."
        )


def read_sides(
    source: FilePath, target: FilePath | None, encoding: str, blank: Collection[str], sides: Sides
) -> tuple[Text, Text]:
    """The source and the target as `Corpus.read` reads them, even if their numbers of lines differ."""
    if target is None:
        pairs = chain.from_iterable(read_pair_blocks(source, encoding, sides))
        return _without(blank, *_unzipped(pairs, name_of(source)))
    _check_two_files(source, target)
    texts = (Text.from_lines(read_lines(path, encoding), name_of(path)) for path in (source, target))
    return _without(blank, *texts)


def _unzipped(pairs: Iterable[Sequence[str]], name: str) -> tuple[Text, Text]:
    both = Text.from_lines(chain.from_iterable(pairs), name)
    source, target = (both.take(np.arange(side, len(both), 2)).compact() for side in (0, 1))
    return source, target


def _without(blank: Collection[str], source: Text, target: Text) -> tuple[Text, Text]:
    words = Text.from_lines([blank] if isinstance(blank, str) else blank).vocabulary.index

    def clear(text: Text) -> Text:
        is_blank = (text.count(words.__contains__) == 1) & (text.lengths == 1)
        return Text(text.ids.keep(~is_blank[text.ids.owners]), text.vocabulary)

    return (clear(source), clear(target)) if words else (source, target)


def _check_two_files(source: FilePath, target: FilePath) -> None:
    """Refuse files that can't be the two sides of a corpus."""
    for path in source, target:
        if suffix_of(path) == ".tmx":
            raise InputError(f"{path} holds both languages, so give it alone.")
        if suffix_of(path) in PAIR_SUFFIXES:
            notice(f"Each whole line of {path} is taken for one side. If it holds both, give it alone.")
    if str(source) == str(target) == "-":
        raise InputError("Standard input can't be both files. Give one `-`, with `source ||| target` lines.")


def _zipped(source: FilePath, target: FilePath, encoding: str) -> Iterator[list[Pair]]:
    _check_two_files(source, target)
    done, blocks, targets = 0, read_blocks(source, encoding), read_lines(target, encoding)
    for lines in blocks:
        if len(pairs := list(zip(lines, targets))) < len(lines):
            total = done + len(lines) + sum(map(len, blocks))
            check_parallel(name_of(source), total, name_of(target), done + len(pairs))
        done += len(pairs)
        yield pairs
    check_parallel(name_of(source), done, name_of(target), done + sum(1 for _ in targets))


def _checked(pair: object, number: int) -> Sequence[str]:
    wanted = f"a sentence and its translation as pair {number}"
    if isinstance(pair, Mapping | Set) or len(lines := tuple(items_of(pair, wanted))) != 2:
        raise ArgumentError(wanted, pair)
    for line in lines:
        check_line(line, number)
    return lines


@attrs.frozen(eq=False)
class Corpus:
    """Sentences and their translations. A side that has trees has their words."""

    source: Text
    target: Text
    source_trees: Trees | None = None
    target_trees: Trees | None = None
    is_resplit: bool = False  # whether the source's trees cut its words elsewhere than at whitespace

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
        sides: Sides = None,
    ) -> Corpus:
        """Read two files of one sentence a line, or one file: `source ||| target` lines, TSV, CSV or TMX.

        A sentence that is just one of the `blank` words, such as `<range>`, counts as empty. `sides` picks
        two languages or columns out of a file that has more.
        """
        first, second = read_sides(source, target, encoding, blank, sides)
        if target is not None:
            check_parallel(name_of(source), len(first), name_of(target), len(second))
        return cls(first, second)

    @classmethod
    def stream(
        cls,
        source: FilePath,
        target: FilePath | None = None,
        *,
        encoding: str = "utf-8",
        blank: Collection[str] = (),
        sides: Sides = None,
    ) -> Iterator[Corpus]:
        """`read`, a block of lines at a time."""
        blocks = (
            read_pair_blocks(source, encoding, sides) if target is None else _zipped(source, target, encoding)
        )
        return (cls(*_without(blank, *_unzipped(pairs, name_of(source)))) for pairs in blocks)

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> Corpus:
        """Make a corpus of (sentence, translation) strings."""
        return cls(*_unzipped(map(_checked, items_of(pairs, "pairs of strings"), count(1)), "The corpus"))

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
        is_alike = np.array_equal(self.source.lengths, changes.get("source", self.source).lengths)
        return attrs.evolve(self, **changes, is_resplit=self.is_resplit or not is_alike)

    @property
    def provides(self) -> list[str]:
        """The needs of plugins that it meets."""
        sides = (SOURCE_TREES, self.source_trees), (TARGET_TREES, self.target_trees)
        return [need for need, trees in sides if trees is not None]

    def take(self, rows: Array | range) -> Corpus:
        """Some of the pairs, with the same vocabularies."""
        source, target = (None if t is None else t.take(rows) for t in (self.source_trees, self.target_trees))
        return Corpus(self.source.take(rows), self.target.take(rows), source, target, self.is_resplit)

    def compact(self) -> Corpus:
        """The same pairs, numbered as if they had been read by themselves."""
        return attrs.evolve(self, source=self.source.compact(), target=self.target.compact())

    def swapped(self) -> Corpus:
        """The corpus for the other direction."""
        return Corpus(self.target, self.source, self.target_trees, self.source_trees)

    def usable(self, max_length: int, left_out: LeftOut | None = None) -> Array:
        """The rows of the pairs with 1 to `max_length` words a side. The others get a notice."""
        empty = np.minimum(self.source.lengths, self.target.lengths) == 0
        longer = np.maximum(self.source.lengths, self.target.lengths) * ~empty
        long = longer > max_length
        with nullcontext(left_out) if left_out else LeftOut() as tally:
            for row in np.flatnonzero(~long & (longer > LONGEST_PAIR))[:1]:
                raise InputError(
                    f"The {tally.noun} on line {tally.done + row + 1} has {longer[row]:,} units on a side, "
                    f"and the limit is {LONGEST_PAIR:,}. Leave it out with --max-length {LONGEST_PAIR}."
                )
            tally.add({"an empty side": empty, f"more than {max_length} units (--max-length)": long})
        return np.flatnonzero(~(empty | long))


@attrs.define
class LeftOut:
    """Counts the pairs that are left out of a corpus's blocks, and gives a notice for each cause on exit."""

    noun: str = "pair"
    done: int = 0
    _causes: dict[str, tuple[int, list[int]]] = attrs.Factory(dict)

    def add(self, faults: dict[str, Array]) -> None:
        for cause, fault in faults.items():
            total, first = self._causes.get(cause, (0, []))
            lines = np.flatnonzero(fault) + self.done + 1
            self._causes[cause] = total + len(lines), [*first, *lines[:5].tolist()][:5]
        self.done += len(fault)

    def __enter__(self) -> LeftOut:
        return self

    def __exit__(self, *_: object) -> None:
        for cause, (total, first) in self._causes.items():
            if total:
                lines = (
                    f"line{'s' * (total > 1)} {', '.join(map(str, first))}{', ...' * (total > len(first))}"
                )
                notice(f"Left out {counted(total, self.noun)} with {cause}: {lines}")
