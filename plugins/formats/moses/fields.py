"""Files of `|||`-separated fields, read a block of lines at a time.

A column of a block is a `Text`, whether it holds words, numbers or links, so that each distinct spelling is
made into a string and understood once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import NoReturn, TypeVar

import attrs
import numpy as np

from phraseloom.api import (
    EMPTY_HASH,
    Array,
    InputError,
    Ragged,
    Text,
    Vocabulary,
    Workers,
    extend_hash,
    kernel,
    number_keys,
    read_lines,
    runs,
)

T = TypeVar("T")

_FIELDS = 5  # Any later ones are passed over.
_LINES_PER_BLOCK = 1 << 14
_TOKEN = np.dtype([("hash", np.uint64), ("start", np.int64), ("end", np.int64)])
_SPACE, _TAB, _RETURN, _NEWLINE, _BAR = b" \t\r\n|"


@attrs.frozen(eq=False)
class Lines:
    """Where some rows of a table came from."""

    path: Path
    numbers: Array  # from 1

    def fail(self, row: int, cause: str) -> NoReturn:
        raise InputError(f"{self.path}, line {self.numbers[row]}: {cause}") from None

    def refuse(self, faulty: Array, cause: Callable[[int], str]) -> None:
        """Fail at the first row that is faulty."""
        if faulty.any():
            row = int(faulty.argmax())
            self.fail(row, cause(row))

    def refuse_words(self, text: Text, faulty: Array, cause: str) -> None:
        """Fail at the first row that has a faulty word, which fills the braces of `cause`."""
        if faulty.any():
            place = faulty[text.ids.values].argmax()
            self.fail(text.ids.owners[place], cause.format(text.vocabulary.words[text.ids.values[place]]))


@attrs.frozen(eq=False)
class Block:
    """Some lines that aren't blank. A field that a line lacks is empty."""

    lines: Lines
    data: Array  # uint8
    tokens: Array  # _TOKEN
    bounds: Array  # int64[lines, _FIELDS + 1]: the first token of each field, and the end of the last

    @classmethod
    def of(cls, path: Path, first: int, lines: list[str]) -> Block:
        data = np.frombuffer("\n".join([*lines, ""]).encode(), np.uint8)
        tokens, bounds = np.empty(len(data) // 2, _TOKEN), np.empty((len(lines), _FIELDS + 1), np.int64)
        _split(data, tokens, bounds)
        filled = np.flatnonzero(bounds[:, 0] < bounds[:, -1])
        return cls(Lines(path, first + filled), data, tokens, bounds[filled])

    def column(self, field: int, skip: int = 0) -> Text:
        """A field of each line, without its first `skip` tokens."""
        ends = self.bounds[:, field + 1]
        places = runs(np.minimum(self.bounds[:, field] + skip, ends), ends)
        ids, firsts = number_keys(self.tokens["hash"][places.values])
        distinct = self.tokens[places.values[firsts]]
        letters = runs(distinct["start"], distinct["end"] + 1)
        spelt = self.data[letters.values]
        spelt[letters.offsets[1:] - 1] = _NEWLINE
        return Text(Ragged(ids, places.offsets), Vocabulary(spelt.tobytes().decode().split("\n")[:-1]))

    def numbers(self, field: int, skip: int = 0) -> Ragged:
        """A column of finite numbers that aren't negative, as float64."""
        text = self.column(field, skip)
        try:
            values = np.array(text.vocabulary.words, np.float64)
        except ValueError:
            values = np.array(list(map(_number, text.vocabulary.words)))
        faulty = ~((values >= 0) & (values <= np.finfo(np.float32).max))
        self.lines.refuse_words(text, faulty, "expected a number that isn't negative, but found '{}'.")
        return Ragged(values[text.ids.values], text.ids.offsets)


def read_fields(path: Path, encoding: str, work: Callable[[Block], T], workers: Workers) -> Iterator[T]:
    """What `work` makes of each block of a file. There is always at least one."""
    lines = read_lines(path, encoding)

    def blocks() -> Iterator[tuple[int, list[str]]]:
        for first in count(1, _LINES_PER_BLOCK):
            yield first, (block := list(islice(lines, _LINES_PER_BLOCK)))
            if len(block) < _LINES_PER_BLOCK:
                return

    return workers.map(lambda block: work(Block.of(path, *block)), blocks(), f"Reading {path.name}")


def _number(spelling: str) -> float:
    try:
        return float(spelling)
    except ValueError:
        return math.nan


@kernel
def _split(data: Array, tokens: Array, bounds: Array) -> None:
    """Find the tokens of each line. As in Moses, only spaces and tabs separate them."""
    found = line = field = start = bars = 0
    hashed = EMPTY_HASH
    for place in range(len(data)):
        letter = data[place]
        if letter > _SPACE or letter not in (_SPACE, _TAB, _RETURN, _NEWLINE):
            hashed, bars = extend_hash(hashed, letter), bars + (letter == _BAR)
            continue
        if start == 0 or data[start - 1] == _NEWLINE:
            bounds[line, 0] = found
        if field < _FIELDS and bars == place - start == 3:
            field += 1
            bounds[line, field] = found
        elif field < _FIELDS and place > start:
            token = tokens[found]
            token.hash, token.start, token.end = hashed, start, place
            found += 1
        if letter == _NEWLINE:
            for rest in range(field, _FIELDS):
                bounds[line, rest + 1] = found
            line, field = line + 1, 0
        hashed, start, bars = EMPTY_HASH, place + 1, 0
