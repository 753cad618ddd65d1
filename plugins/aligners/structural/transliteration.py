"""Candidates from Japanese words that sound like words in Latin letters."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import jaconv
import numpy as np

from phraseloom.api import Array, Corpus, Learned, Records
from phraseloom.plugins.aligners.structural.hooks import MATCH, CandidateFinder
from phraseloom.plugins.aligners.structural.runs import lengthened, matching, spelled, swapped
from phraseloom.plugins.mecab import open_tagger

_KANJI = re.compile("[々\u3400-\u9fff]")
_KANA = re.compile("[ぁ-ゖァ-ヺ][ぁ-ゖァ-ヺー]*")
_KATAKANA = re.compile("[ァ-ヺ][ァ-ヺー]+")
_NOT_LATIN = re.compile("[^a-z]+")
_LONGEST = 3
_MORA = re.compile(".[ァィゥェォャュョぁぃぅぇぉゃゅょ]?")


def _rules(table: dict[str, str]) -> list[tuple[re.Pattern[str], str]]:
    """Replacements to make in order, after which a run of one letter counts once."""
    return [(re.compile(old), new) for old, new in (*table.items(), (r"(.)(?=\1)", ""))]


_SKELETON = _rules(
    {"ph": "f", "th": "s", "ch": "C", "sh": "S", "c(?=[eiy])": "s", "x": "ks", "[cq]": "k"}
    | {"l": "r", "v": "b", "z": "s", "m": "n", "[aeiouy]": ""}
)
_NAME = _rules(
    {"[sjz]y|sh|j|z": "s", "t?ch|t[sy]|d": "t", "g": "k", "m(?=[bpm])": "n", "[bpf]": "h"}
    | {"ou|oh(?![aeiouy])": "o"}
)
"""What varies between romanisations of one name: the system, voicing in compounds, and length."""


@attrs.frozen(kw_only=True)
class Transliteration(CandidateFinder):
    """Finds loanwords in katakana, and Japanese names in Latin letters.

    A loanword need only be similar, in its letters and in its consonants: ローズワイン finds rose wine.
    A name must match one of its readings, apart from voicing and the length of sounds: 新宿 finds Shinjuku.
    Either side may be the Japanese one.

    threshold: The least similarity of a loanword.
    readings: How many analyses of a word in kanji are tried. They need the extra `japanese`; 0 skips kanji.
    """

    threshold: float = attrs.field(default=0.55, validator=[attrs.validators.ge(0), attrs.validators.le(1)])
    readings: int = attrs.field(default=8, validator=[attrs.validators.ge(0), attrs.validators.le(16)])

    def find(self, learned: Learned, corpus: Corpus) -> Records:
        return np.concatenate([self._one_way(corpus), swapped(self._one_way(corpus.swapped()))])

    def _one_way(self, corpus: Corpus) -> Records:
        return np.concatenate([self._names(corpus), np.fromiter(self._loanwords(corpus), MATCH)])

    def _names(self, corpus: Corpus) -> Records:
        target = spelled(corpus.target, lambda word: map(_name, [word, *word.split("-")]))
        if not len(target):
            return np.empty(0, MATCH)
        source = spelled(corpus.source, lambda word: _readings(word, self.readings))
        source = lengthened(source, corpus.source, _LONGEST)
        source["confidence"] = np.minimum((source["letters"] - 1) / 4, 1)  # Short ones match by chance.
        return matching(corpus, source, lengthened(target, corpus.target, 2))

    def _loanwords(self, corpus: Corpus) -> Iterator[tuple[float, ...]]:
        source = corpus.source.compact()
        for pair in np.flatnonzero(source.count(_KATAKANA.fullmatch)).tolist():
            ours = _runs([_romanised(word) if _KATAKANA.fullmatch(word) else "" for word in source[pair]])
            theirs = _runs(list(map(_latin, corpus.target[pair])))
            scores = similarities(list(ours.values()), list(theirs.values()))
            spans, others = list(ours), list(theirs)
            is_taken = np.zeros((len(source[pair]), len(corpus.target[pair])), np.bool_)
            rows, columns = np.nonzero(scores >= self.threshold)
            for best in np.argsort(-scores[rows, columns], kind="stable"):
                span, other = spans[rows[best]], others[columns[best]]
                if not (cells := is_taken[slice(*span), slice(*other)]).any():  # Or a closer match has them.
                    cells[:] = True
                    yield pair, *span, *other, scores[rows[best], columns[best]]


def similarities(first: Sequence[str], second: Sequence[str]) -> Array:
    """For each two strings, the mean of how alike they are and how alike their consonants are."""
    from rapidfuzz.distance.Levenshtein import normalized_similarity
    from rapidfuzz.process import cdist

    letters = cdist(first, second, scorer=normalized_similarity)
    sounds = cdist(list(map(_skeleton, first)), list(map(_skeleton, second)), scorer=normalized_similarity)
    return np.asarray((letters + sounds) / 2)


def _runs(words: Sequence[str]) -> dict[tuple[int, int], str]:
    """The letters of each short span that has no empty word."""
    return {
        (start, end): "".join(words[start:end])
        for start in range(len(words))
        for end in range(start + 1, min(start + _LONGEST, len(words)) + 1)
        if all(words[start:end])
    }


def _rewritten(text: str, rules: Sequence[tuple[re.Pattern[str], str]]) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return text


@functools.lru_cache(1 << 16)
def _skeleton(letters: str) -> str:
    return _rewritten(letters, _SKELETON)


def _latin(word: str) -> str:
    """A word's Latin letters, without accents."""
    return _NOT_LATIN.sub("", unicodedata.normalize("NFKD", word).casefold())


@functools.lru_cache(1 << 16)
def _name(word: str) -> str:
    letters = _latin(word)
    return letters and _rewritten(letters, _NAME)


def _romanised(kana: str) -> str:
    """Hepburn, without the marks for long sounds."""
    return "".join(map(_syllable, _MORA.findall(kana)))


@functools.cache
def _syllable(mora: str) -> str:
    letters = _latin(jaconv.kata2alphabet(jaconv.hira2kata(mora))).replace("xtsu", "")
    return re.sub("(?<=[^aeiou])[aeiou]x?(?=[aeiou]$)", "", letters)  # ティ is ti, and not tei.


@functools.lru_cache(1 << 16)
def _readings(word: str, most: int) -> list[str]:
    ways = _tagger().nbest(word, most).split() if most and _KANJI.search(word) else [word]
    return [_name(_romanised(way)) for way in dict.fromkeys(ways) if _KANA.fullmatch(way)]


@functools.cache
def _tagger() -> Any:
    """MeCab, set to write each analysis of a word as a line of katakana."""
    formats = "-O", "", "-F", "%f[17]", "-U", "%m", "-E", r"\n"
    return open_tagger("transliteration", *formats, otherwise=", or use --set transliteration.readings=0")
