"""Parsing the entries of an ARPA file, a block of lines at a time, without a string for each field."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import (
    EMPTY_HASH,
    Array,
    Float,
    Int,
    Ragged,
    Record,
    counted,
    extend_hash,
    kernel,
    lengths_of,
)
from phraseloom.plugins.features.ngrams.levels import Listing

LN_10 = math.log(10)

_FLOOR = -99.0  # log10. It stands in for minus infinity, so that scores can be added and weighted.
_SPACE, _TAB, _RETURN, _NEWLINE = b" \t\r\n"
_PLUS, _MINUS, _POINT, _ZERO, _E, _LOWER_CASE = b"+-.0e\x20"
_INFINITY = tuple(b"infinity")
_FINE, _FIELDS, _NUMBER, _POSITIVE, _WORD = range(5)
_ENTRY = np.dtype([("hash", np.uint64), ("number", np.int32), ("used", np.bool_)], align=True)


class LineError(Exception):
    """A line that isn't an entry. Lines count from 0."""

    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


class Lexicon(NamedTuple):
    """The number of each word, by the 64-bit hash of its bytes."""

    slots: Array  # _ENTRY

    @classmethod
    def of(cls, numbers: dict[str, int]) -> Lexicon:
        spellings = [word.encode() for word in numbers]
        letters = np.frombuffer(b"".join(spellings), np.uint8).astype(np.int32)
        hashes = Ragged.from_lengths(letters, lengths_of(spellings)).hashes()
        lexicon = cls(np.zeros(2 << len(numbers).bit_length(), _ENTRY))
        _enter(lexicon, hashes, np.fromiter(numbers.values(), np.int32))
        return lexicon


def parse_lines(text: str, order: int, lexicon: Lexicon) -> tuple[Listing, Array]:
    """The n-grams of some lines, with natural logarithms, and the line of each. Blank lines are skipped."""
    data, most = np.frombuffer(f"{text}\n".encode(), np.uint8), text.count("\n") + 1
    room = Listing(np.empty((most, order), np.int32), np.empty(most, np.float32), np.zeros(most, np.float32))
    lines = np.empty(most, np.int64)
    found, fault, start, end = _parse(data, lexicon, room, lines)
    if fault != _FINE:
        field = data[start:end].tobytes().decode()
        causes = {
            _FIELDS: f"expected a log probability, {counted(order, 'word')} and perhaps a back-off weight.",
            _NUMBER: f"expected a number, but found '{field}'.",
            _POSITIVE: f"{field} is above 0, so it isn't the logarithm of a probability.",
            _WORD: f"the word '{field}' isn't among the 1-grams.",
        }
        raise LineError(int(lines[found]), causes[fault])
    return Listing(*(column[:found] for column in room)), lines[:found]


@kernel(inline=True)
def _slot(lexicon: Lexicon, hashed: Int) -> Int:
    """Where a word is, or where it would go."""
    slots, mask = lexicon.slots, len(lexicon.slots) - 1
    slot = np.int64(hashed) & mask
    while slots[slot].used and slots[slot].hash != hashed:
        slot = (slot + 1) & mask
    return slot


@kernel
def _enter(lexicon: Lexicon, hashes: Array, numbers: Array) -> None:
    for word in range(len(hashes)):
        entry: Record = lexicon.slots[_slot(lexicon, hashes[word])]
        entry.hash, entry.number, entry.used = hashes[word], numbers[word], True


@kernel
def _parse(data: Array, lexicon: Lexicon, room: Listing, lines: Array) -> tuple[int, int, int, int]:
    """Returns the number of entries, and the first fault with the span of its field."""
    order = room.words.shape[1]
    found = line = field = end = 0
    while end < len(data):
        start, end = _next_field(data, end)
        lines[found] = line
        if start == end:
            if 0 < field <= order:
                return found, _FIELDS, start, end
            found, line, field, end = found + (field > 0), line + 1, 0, end + 1
            continue
        if 0 < field <= order:
            hashed = EMPTY_HASH
            for letter in data[start:end]:
                hashed = extend_hash(hashed, letter)
            entry: Record = lexicon.slots[_slot(lexicon, hashed)]
            if not entry.used:
                return found, _WORD, start, end
            room.words[found, field - 1] = entry.number
        elif field > order + 1:
            return found, _FIELDS, start, end
        else:
            value = _number(data[start:end])
            if not abs(value) < 1e30:
                return found, _NUMBER, start, end
            if field == 0 and value > 0:
                return found, _POSITIVE, start, end
            (room.backoff if field else room.score)[found] = value * LN_10
        field += 1
    return found, _FINE, 0, 0


@kernel(inline=True)
def _next_field(data: Array, start: Int) -> tuple[Int, Int]:
    """The span of the next field, which is empty at the end of a line. The data end with a line feed."""
    while _separates(data[np.uint64(start)]):
        start += 1
    end = start
    while not _separates(data[np.uint64(end)]) and data[np.uint64(end)] != _NEWLINE:
        end += 1
    return start, end


@kernel(inline=True)
def _separates(letter: Int) -> Int:
    return (letter == _SPACE) | (letter == _TAB) | (letter == _RETURN)


@kernel
def _number(field: Array) -> Float:
    """The value of a decimal such as `-1.5e-3`, the floor for `-inf`, and NaN for anything else."""
    if field[0] == _MINUS and len(field) in (4, 9):
        matched = 1
        while matched < len(field) and field[matched] | _LOWER_CASE == _INFINITY[matched - 1]:
            matched += 1
        if matched == len(field):
            return _FLOOR
    value, end = _decimal(field, np.int64(0))
    if end < len(field) and field[end] | _LOWER_CASE == _E:
        exponent, end = _decimal(field, end + 1)
        value *= 10.0**exponent
    return value if end == len(field) else math.nan


@kernel(inline=True)
def _decimal(field: Array, start: Int) -> tuple[Float, Int]:
    """The value of a sign, digits and a point, or NaN without a digit; and where they end."""
    negative = start < len(field) and field[start] == _MINUS
    place = start + (negative or (start < len(field) and field[start] == _PLUS))
    value, scale, has_digit, has_point = 0.0, 1.0, False, False
    while place < len(field):
        digit = np.int64(field[np.uint64(place)]) - _ZERO
        if 0 <= digit <= 9:
            value, scale, has_digit = 10 * value + digit, 10 * scale if has_point else scale, True
        elif digit == _POINT - _ZERO and not has_point:
            has_point = True
        else:
            break
        place += 1
    return (-value if negative else value) / scale if has_digit else math.nan, place
