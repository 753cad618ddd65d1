"""Back-off models as ARPA files.

A word of the text that is spelt like a marker, such as `<s>`, is written with a backslash in front. So is one
that is a marker with backslashes in front already. Reading takes one off again.
"""

from __future__ import annotations

import gzip
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from phraseloom.api import Array, InputError, Vocabulary, counted, notice, read_blocks, shards
from phraseloom.plugins.features.ngrams.arpa_lines import LN_10, Lexicon, LineError, parse_lines
from phraseloom.plugins.features.ngrams.automaton import Model, listings
from phraseloom.plugins.features.ngrams.levels import END, MARKERS, START, UNKNOWN, Listing, Ngrams
from phraseloom.plugins.features.ngrams.linking import RepeatError, link

_MARKERS = {"<unk>": UNKNOWN, "<s>": START, "</s>": END}
_LIKE_MARKER = re.compile(r"\\*(<unk>|<UNK>|<s>|</s>)")
_SECOND_FIELD = re.compile(r"^[ \t\r]*[^ \t\r\n]+[ \t\r]+([^ \t\r\n]+)", re.MULTILINE)
_HEADING = re.compile(r"\n[ \t]*\\")
_COUNT = re.compile(r"ngram\s+([0-9]{1,18})\s*=\s*([0-9]{1,18})")
_MISSING_UNKNOWN = -100  # log10, as in KenLM
_UNREACHABLE = -1


def write(model: Model, path: Path) -> None:
    """Write a model in UTF-8, gzipped if the name ends in `.gz`."""
    escaped = ["\\" + word if _LIKE_MARKER.fullmatch(word) else word for word in model.vocabulary.words]
    spellings = np.array([*_MARKERS, *escaped], object)
    orders = list(listings(model))
    if len(orders) == 1:  # KenLM refuses a file without a section of bigrams.
        orders.append(Listing(np.empty((0, 2), np.int32), np.empty(0), np.empty(0)))
    with (
        gzip.GzipFile(path, "wb", compresslevel=1, mtime=0)
        if path.suffix == ".gz"
        else path.open("wb") as file
    ):
        counts = "".join(f"ngram {order}={len(listing.words)}\n" for order, listing in enumerate(orders, 1))
        file.write(f"\\data\\\n{counts}".encode())
        for order, listing in enumerate(orders, 1):
            file.write(f"\n\\{order}-grams:\n".encode())
            columns = [listing.score, listing.backoff] if order < len(orders) else [listing.score]
            line = "%.8g\t" + " ".join(["%s"] * order) + "\t%.8g" * (len(columns) - 1) + "\n"
            for shard in shards(len(listing.words), 1 << 16):
                rows = slice(shard.start, shard.stop)
                score, *backoff = (column[rows].astype(np.float64) / LN_10 for column in columns)
                fields = np.column_stack([score, spellings[listing.words[rows]], *backoff])
                file.write((line * len(shard) % tuple(fields.ravel().tolist())).encode())
        file.write(b"\n\\end\\\n")


def read(path: Path, encoding: str = "utf-8") -> Ngrams:
    """Read a model, which may be gzipped, pruned, or without `<unk>`."""
    file = _File(path, encoding)
    counts = file.counts()
    unigrams = list(file.section(1))
    spellings = [spelling for block in unigrams for spelling in _SECOND_FIELD.findall(block.text)]
    vocabulary, numbers = _number_words(spellings)
    lexicon = Lexicon.of(numbers)
    sections = [file.entries(unigrams, 1, counts[0], lexicon)]
    for marker in ("<s>", "</s>"):
        if marker not in numbers:
            raise InputError(f"{path}: the 1-grams lack {marker}, which a language model needs.")
    for order, count in enumerate(counts[1:], 2):
        sections.append(file.entries(file.section(order), order, count, lexicon))
    file.expect("\\end\\")
    listed = [section.listing for section in sections]
    if UNKNOWN not in numbers.values():
        notice(f"{path} has no <unk>, so unknown words get a log10 probability of {_MISSING_UNKNOWN}.")
        score = np.array([_MISSING_UNKNOWN * LN_10], np.float32)
        unknown = Listing(np.array([[UNKNOWN]], np.int32), score, np.zeros_like(score))
        listed[0] = Listing(*map(np.concatenate, zip(listed[0], unknown)))
    try:
        return Ngrams(vocabulary, link(listed))
    except RepeatError as error:
        file.fail(sections[error.order - 1].lines[error.row], f"this {error.order}-gram is listed twice.")


def _number_words(spellings: list[str]) -> tuple[Vocabulary, dict[str, int]]:
    """The words of a file as text has them, and the number for each spelling.

    Text has no word with whitespace in it, and composes its accents. So a spelling with a no-break space is
    `_UNREACHABLE`, and so is a decomposed one if the file has the composed one too.
    """
    present = set(spellings)
    markers = _MARKERS if "<unk>" in present else {**_MARKERS, "<UNK>": UNKNOWN}
    numbers: dict[str, int] = {}
    words: dict[str, int] = {}
    for spelling in dict.fromkeys(spellings):
        composed = unicodedata.normalize("NFC", spelling)
        word = composed.removeprefix("\\") if _LIKE_MARKER.fullmatch(composed) else composed
        if spelling in markers:
            numbers[spelling] = markers[spelling]
        elif word.split() != [word] or word in words or (composed != spelling and composed in present):
            numbers[spelling] = _UNREACHABLE
        else:
            numbers[spelling] = words[word] = MARKERS + len(words)
    return Vocabulary(words), numbers


class _Block(NamedTuple):
    first: int  # the number of its first line
    text: str


class _Section(NamedTuple):
    listing: Listing
    lines: Array  # the number of each n-gram's line


class _File:
    """An ARPA file, read from front to back."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._path = path
        self._blocks = read_blocks(path, encoding)
        self._lines: list[str] = []
        self._next = 0  # in `_lines`
        self._before = 0  # how many lines came before those

    def fail(self, line: int, cause: str) -> NoReturn:
        raise InputError(f"{self._path}, line {line}: {cause}") from None

    def counts(self) -> list[int]:
        """How many n-grams of each order the header promises. Anything before it is a comment."""
        while (line := self._peek()) != "\\data\\":
            if line is None:
                raise InputError(f"{self._path} is not an ARPA file: it has no line \\data\\.")
            self._next += 1
        self._next += 1
        counts: list[int] = []
        while (match := _COUNT.fullmatch(self._peek() or "")) and int(match[1]) == len(counts) + 1:
            counts.append(int(match[2]))
            self._next += 1
        if match or not counts:
            self._unexpected(f"ngram {len(counts) + 1}=COUNT")
        return counts

    def expect(self, heading: str) -> None:
        if self._peek() != heading:
            self._unexpected(heading)
        self._next += 1

    def section(self, order: int) -> Iterator[_Block]:
        """The lines under a heading, up to the next one."""
        self.expect(f"\\{order}-grams:")
        while (line := self._peek()) is not None and not line.startswith("\\"):
            text = "\n".join(self._lines[self._next :])
            if heading := _HEADING.search(text):
                text = text[: heading.start()]
            yield _Block(self._line, text)
            self._next += text.count("\n") + 1

    def entries(self, blocks: Iterable[_Block], order: int, promised: int, lexicon: Lexicon) -> _Section:
        """The n-grams of a section, without those that no text can reach."""
        parts = [self._parse(block, order, lexicon) for block in chain([_Block(0, "")], blocks)]
        words, score, backoff, lines = map(np.concatenate, zip(*parts))
        if len(lines) != promised:
            found = counted(len(lines), f"{order}-gram")
            self.fail(self._line, f"the section ends after {found}, but the header promises {promised:,}.")
        if words.min(initial=0) == _UNREACHABLE:
            wanted = (words != _UNREACHABLE).all(axis=1)
            words, score, backoff, lines = words[wanted], score[wanted], backoff[wanted], lines[wanted]
        return _Section(Listing(words, score, backoff), lines)

    def _parse(self, block: _Block, order: int, lexicon: Lexicon) -> tuple[Array, ...]:
        try:
            listing, lines = parse_lines(block.text, order, lexicon)
        except LineError as error:
            self.fail(block.first + error.line, error.cause)
        return *listing, block.first + lines

    @property
    def _line(self) -> int:
        return self._before + self._next + 1

    def _peek(self) -> str | None:
        """Move to the next line that isn't blank, and give it stripped."""
        while True:
            if self._next == len(self._lines):
                self._before += len(self._lines)
                self._lines, self._next = next(self._blocks, []), 0
                if not self._lines:
                    return None
            if line := self._lines[self._next].strip():
                return line
            self._next += 1

    def _unexpected(self, wanted: str) -> NoReturn:
        line = self._peek()
        found = "the file ends" if line is None else f"found '{line[:60]}'"
        self.fail(self._line, f"expected '{wanted}', but {found}.")
