"""Pairs in one file: `source ||| target` lines, tables with tabs or commas, and translation memories.

Each line, row or unit gives a pair, so numbers never shift. A blank line or a header gives an empty one.
"""

from __future__ import annotations

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NoReturn, TypeAlias

from phraseloom.console import notice
from phraseloom.errors import InputError, suggest
from phraseloom.files import PAIR_SUFFIXES, FilePath, name_of, read_blocks, read_lines, suffix_of

Pair: TypeAlias = tuple[str, str]
Sides: TypeAlias = str | Sequence[str | int] | None
"""Where the source and the target are: two languages of a TMX file, or two columns by number or heading.
They may be one string with a comma, such as "en,fr"."""
_Row: TypeAlias = tuple[int, list[str]]
"""The number of a line, and its cells."""

_EMPTY = "", ""
_BARS = re.compile(r"\|\|\|(?<!\S\|\|\|)(?!\S)")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_HEADERS = ["source", "target"], ["src", "tgt"], ["term", "translation"]
"""Headings that need no option."""
_OPENING_ROWS, _ROWS_PER_BLOCK = 100, 10_000


class _Borrowed(tuple[str, ...]):
    """Sides that were chosen for another file."""


def borrowed(sides: Sides) -> Sides:
    """A corpus's sides for its dev or test set, which may be a table of just a source and a target."""
    return sides and _Borrowed(_two(sides))


def read_pair_blocks(path: FilePath, encoding: str = "utf-8", sides: Sides = None) -> Iterator[list[Pair]]:
    """The pairs of a corpus in one file, as many at a time as are ready.

    A name that ends in `.tmx`, `.csv` or `.tsv` tells the format. Any other file has `|||` lines, unless its
    first line of text has a tab and no `|||`.
    """
    if suffix_of(path) in PAIR_SUFFIXES:
        yield from read_table(path, encoding, sides, is_prose=True)
        return
    name, blocks, done = name_of(path), read_blocks(path, encoding), 0
    for lines in blocks:
        if first := next(filter(str.strip, lines), None):
            rest = chain([lines], blocks)
            if "\t" in first and "|||" not in first:
                yield from _Table(name, sides, is_prose=True).pairs(
                    _tabbed(rest, name, is_prose=True, done=done)
                )
            else:
                yield from _joined(rest, name, done)
            return
        done += len(lines)
        yield [_EMPTY] * len(lines)


def read_table(path: FilePath, encoding: str, sides: Sides = None, *, is_prose: bool) -> Iterator[list[Pair]]:
    """The pairs of a TMX, CSV or tab-separated file, of sentences or else of terms."""
    name, suffix = name_of(path), suffix_of(path)
    if suffix == ".tmx":
        from phraseloom.tmx import read_tmx

        return read_tmx(path, _two(sides))
    if suffix == ".csv":
        rows = _comma_separated(read_lines(path, encoding), name)
    else:
        rows = _tabbed(read_blocks(path, encoding), name, is_prose)
    return _Table(name, sides, is_prose=is_prose).pairs(rows)


def _two(sides: Sides) -> list[str]:
    if sides is None:
        return []
    names = [str(side).strip() for side in (sides.split(",") if isinstance(sides, str) else sides)]
    if len(names) != 2 or not all(names) or _folded(names[0]) == _folded(names[1]):
        raise InputError(f"Expected two languages or columns, such as en,fr or 2,3, but found {sides!r}.")
    return names


def _folded(heading: str) -> str:
    return unicodedata.normalize("NFC", " ".join(heading.split())).casefold()


def _joined(blocks: Iterable[list[str]], name: str, done: int) -> Iterator[list[Pair]]:
    for lines in blocks:
        pairs = []
        for number, cells in enumerate(map(_BARS.split, lines), done + 1):
            if len(cells) != 2 and (len(cells) > 2 or cells[0].strip()):
                raise InputError(
                    f"{name}, line {number}: expected `source ||| target`, with one ||| between spaces, but "
                    f"found {len(cells) - 1}. Or give two files, or one named .tsv, .csv or .tmx."
                )
            pairs.append((cells[0], cells[-1]))
        done += len(lines)
        yield pairs


def _tabbed(blocks: Iterable[list[str]], name: str, is_prose: bool, done: int = 0) -> Iterator[list[_Row]]:
    """Spreadsheets quote some cells and other tools none, so a quote never hides a tab or a line end.

    A cell of prose may be a quotation, so it loses its quotes only if those inside it are doubled.
    """
    kept = stray = False

    def unquoted(cell: str) -> str:
        nonlocal kept, stray
        if not _QUOTED.fullmatch(cell):
            stray = stray or '"' in cell
        elif is_prose and '"' not in cell[1:-1]:
            kept = True
        else:
            return cell[1:-1].replace('""', '"')
        return cell

    for lines in blocks:
        rows = (list(map(unquoted, line.split("\t"))) if '"' in line else line.split("\t") for line in lines)
        yield list(enumerate(rows, done + 1))
        done += len(lines)
    if kept and not stray:
        notice(f"{name} has cells in quotes, which count as text. If a spreadsheet added them, save as .csv.")


def _commonest_separator(lines: list[str], name: str) -> str:
    """Many countries' spreadsheets write semicolons, so the separator is the mark that most rows have."""
    bare = _QUOTED.sub("", "\n".join(lines)).split("\n")
    counts = {mark: sum(mark in row for row in bare) for mark in "\t,;"}
    separator = max(counts, key=counts.__getitem__)
    if separator == "," and counts[";"] == counts[","]:
        raise InputError(
            f"{name}: either commas or semicolons may part its cells. Save it with tabs, as .tsv."
        )
    return separator


def _comma_separated(lines: Iterator[str], name: str) -> Iterator[list[_Row]]:
    opening = list(islice(lines, _OPENING_ROWS))
    if opening and (declared := re.fullmatch(r"sep=([\t,;|])\s*", opening[0])):  # As Excel reads it.
        separator, opening[0] = declared[1], ""
    else:
        separator = _commonest_separator(opening, name)
    ended = (line.replace("\r", " ").rstrip(" ") + "\n" for line in chain(opening, lines))
    rows = csv.reader(ended, delimiter=separator, strict=True, skipinitialspace=True)
    try:
        yield from iter(lambda: [(rows.line_num, row) for row in islice(rows, _ROWS_PER_BLOCK)], [])
    except csv.Error as error:
        raise InputError(f"{name}, line {rows.line_num}: not CSV, {error}. Is a quote left open?") from None


class _Table:
    """Picks two cells out of each row."""

    def __init__(self, name: str, sides: Sides, *, is_prose: bool) -> None:
        self._name, self._sides, self._is_prose = name, _two(sides), is_prose
        self._is_borrowed = isinstance(sides, _Borrowed)
        self._columns: list[int] = []
        self._line = 0

    def pairs(self, blocks: Iterable[list[_Row]]) -> Iterator[list[Pair]]:
        return (list(map(self._pair, rows)) for rows in blocks)

    def _pair(self, row: _Row) -> Pair:
        self._line, cells = row
        if not any(map(str.strip, cells)) or (not self._columns and self._is_header(cells)):
            return _EMPTY
        if self._sides:
            if len(cells) <= max(self._columns):
                self._fail(f"expected {max(self._columns) + 1} columns, but found {len(cells)}.")
            return cells[self._columns[0]], cells[self._columns[1]]
        if not self._is_prose:
            cells = [cell for cell in cells if cell.strip()]
            # An exported lexicon has probabilities after its words.
            if len(cells) < 2 or not all(re.fullmatch(r"\d*\.\d+", cell.strip()) for cell in cells[2:]):
                self._fail("expected a term, a tab and its translation.")
            return cells[0], cells[1]
        if len(cells) < 2 or any(map(str.strip, cells[2:])):
            advice = " Choose two with --columns, such as --columns 1,2." * (len(cells) > 2)
            self._fail(f"expected 2 columns, a source and a target, but found {len(cells)}.{advice}")
        return cells[0], cells[1]

    def _is_header(self, cells: list[str]) -> bool:
        """Find the columns, given the first row of text."""
        headings = [_folded(cell) for cell in cells]
        known = next((header for header in _HEADERS if {*header} <= {*headings}), [])
        if self._is_borrowed and len(cells) == 2 and self._has_other_columns(headings):
            self._sides = []
        self._sides = self._sides or known
        if all(re.fullmatch("[1-9][0-9]{0,8}", side) for side in self._sides):
            self._columns = [int(side) - 1 for side in self._sides] or [0, 1]
            return bool(known)
        for side in self._sides:
            if _folded(side) not in headings:
                self._fail(f"no column is headed '{side}'. {suggest(side, cells)} Or count them from 1.")
        self._columns = [headings.index(_folded(side)) for side in self._sides]
        return True

    def _has_other_columns(self, headings: list[str]) -> bool:
        """Whether the sides can't mean the columns of a table of two."""
        sides = {*map(_folded, self._sides)}
        return sides != {"1", "2"} and sides.isdisjoint(headings)

    def _fail(self, cause: str) -> NoReturn:
        raise InputError(f"{self._name}, line {self._line}: {cause}")
