"""Candidates from numbers that have the same value, however they are written."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal

import attrs
import numpy as np

from phraseloom.api import Corpus, Learned, Records, Text
from phraseloom.plugins.aligners.structural.hooks import CandidateFinder
from phraseloom.plugins.aligners.structural.runs import RUN, keys_of, matching

_DIGITS = str.maketrans("〇零一二三四五六七八九", "00123456789", ",")
_PIECE = re.compile(r"\d{1,30}(?:\.\d{1,30})?|[十百千万億兆]|[a-z]+")
_SMALL = {"十": 10, "百": 100, "千": 1000, "hundred": 100}
_LARGE = {"万": 4, "億": 8, "兆": 12, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
"""Powers of ten."""
_CARDINALS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"""
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth"""
_YEAR = "january february march april may june july august september october november december"
_MONTHS = {month: number for number, month in enumerate(_YEAR.split(), 1)}
_WORDS = {"zero": 0} | {
    word: value
    for words in (_CARDINALS, _ORDINALS)
    for word, value in zip(words.split(), [*range(1, 20), *range(20, 100, 10)])
}
_AFFIX = re.compile(r"^第|(?<=\d)(?:st|nd|rd|th|s)$")
_LONGEST = 12


@attrs.frozen(kw_only=True)
class NumeralMatch(CandidateFinder):
    """Finds numbers of the same value, in digits, kanji or English words: 二百十六万 and 2.16 million.

    Ordinals count as their numbers, and 9 月 finds September.
    """

    def find(self, learned: Learned, corpus: Corpus) -> Records:
        return matching(corpus, _numbers(corpus.source), _numbers(corpus.target))


def value_of(words: Sequence[str]) -> Decimal | None:
    """The number that some words spell, if they spell one."""
    parts = list(map(_pieces, words))
    if not all(parts):
        return None
    total, section, pending, last = Decimal(0), Decimal(0), None, ""
    for piece in (piece for pieces in parts for piece in pieces):
        if piece in _SMALL:
            section, pending = section + (1 if pending is None else pending) * _SMALL[piece], None
        elif piece in _LARGE:
            total += (section + (pending or 0) or Decimal(1)).scaleb(_LARGE[piece])
            section, pending = Decimal(0), None
        elif pending is None:
            pending = Decimal(_WORDS.get(piece, piece))
        elif _WORDS.get(last, 0) >= 20 and _WORDS.get(piece, 10) < 10:
            pending += _WORDS[piece]
        else:
            return None
        last = piece
    return total + section + (pending or 0)


@functools.lru_cache(1 << 16)
def _pieces(word: str) -> list[str]:
    """The digit runs, units and number words that a word is made of, or none if it has anything else."""
    word = _AFFIX.sub("", unicodedata.normalize("NFKC", word).casefold().translate(_DIGITS))
    pieces = _PIECE.findall(word)
    is_known = all(p[0].isdecimal() or p in _WORDS or p in _SMALL or p in _LARGE for p in pieces)
    return pieces if is_known and "".join(pieces) == re.sub("(?<=[a-z])-", "", word) else []


def _numbers(text: Text) -> Records:
    text = text.compact()
    is_wanted = text.vocabulary.where(lambda word: _pieces(word) or word.casefold() in _MONTHS)
    starts = np.flatnonzero(is_wanted[text.ids.values])
    ends = np.minimum(text.ids.offsets[text.ids.owners[starts] + 1], starts + _LONGEST)
    words = list(map(text.vocabulary.words.__getitem__, text.ids.values.tolist()))
    found, done = [], 0
    for start, end in zip(starts.tolist(), ends.tolist()):
        for length, value in _readings(words[start:end]) if start >= done else ():
            found.append((start, done := start + length, value))
    numbers = np.ones(len(found), RUN)
    numbers["start"], numbers["end"] = np.array([run[:2] for run in found], np.int64).reshape(-1, 2).T
    numbers["key"] = keys_of([value for *_, value in found])
    return numbers


def _readings(words: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The length and value of the longest number that some words start with, and of any month."""
    if words[0].casefold() in _MONTHS:
        yield 1, f"{_MONTHS[words[0].casefold()]}月"
        return
    length, value, parts = 0, Decimal(0), list[str]()
    for end, word in enumerate(words, 1):
        if word.casefold() == "and" and parts[-1].casefold() in (*_SMALL, *_LARGE):
            continue
        parts.append(word)
        if (longer := value_of(parts)) is None:
            break
        length, value = end, longer
    if length:
        yield length, f"{value.normalize():f}"
        if words[length : length + 1] == ["月"]:
            yield length + 1, f"{value}月"
