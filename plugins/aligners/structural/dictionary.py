"""Candidates from a bilingual dictionary, looked up exactly or loosely."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import attrs
import jaconv
import numpy as np

from phraseloom.api import (
    Array,
    Corpus,
    InputError,
    Learned,
    PipelineError,
    Records,
    Text,
    Training,
    counted,
    lengths_of,
    notice,
    read_lines,
    read_pairs,
)
from phraseloom.plugins.aligners.structural.hooks import CandidateFinder, trees_of
from phraseloom.plugins.aligners.structural.runs import (
    Translations,
    inflected,
    keys_of,
    lengthened,
    matching,
    swapped,
)

_LONGEST = 4
"""The most words in a term or a gloss."""
_STEM = 5
"""How many letters of a word stand for it, in a match with part of a gloss."""
_TRIED = 1000
"""The most pairs on which a dictionary is tried both ways round."""
_LOOSE, _PARTIAL = 0.8, 0.5
_MARKS = str.maketrans("。、「」『』・“”‘’–—〜〔〕【】", '.,"""",""\'\'---[][]')

_EDICT = re.compile(r"(\S+) (?:\[(\S+)\] )?/(.*)")
_NOTE = re.compile(r"\([^()]*\)|\{[^{}]*\}")
_LEAD = re.compile(r"(?<=/) *(?:to be |to |the |an? )?")


class _Entry(NamedTuple):
    term: str
    reading: str
    glosses: Sequence[str]


@attrs.frozen(kw_only=True)
class DictionaryMatch(CandidateFinder):
    """Finds a dictionary's entries among runs of up to four words or lemmas, without regard to case.

    path: Lines of a term, a tab and its translation, a CSV or TMX file, or a dictionary in EDICT's format.
    encoding: That of the file. Debian's EDICT is in euc-jp.
    reverse: Whether the terms are in the target language.
    """

    draws_on = "dictionary"

    path: Path | None = None
    encoding: str = "utf-8"
    reverse: bool = False

    def train(self, training: Training) -> Learned:
        learned = training.cached(self._index, self.unreversed())
        self._check_fit(learned, training.corpus)
        return learned

    def find(self, learned: Learned, corpus: Corpus) -> Records:
        corpus = corpus.swapped() if self.reverse else corpus
        source, target = (
            lengthened(inflected(trees, lambda word: [_plain(word)]), trees.words, _LONGEST)
            for trees in trees_of(corpus)
        )
        found = matching(corpus, Translations(**learned).translate(source), target)
        return swapped(found) if self.reverse else found

    def unreversed(self) -> DictionaryMatch:
        """What an index depends on: both directions share one."""
        return attrs.evolve(self, reverse=False)

    def _check_fit(self, learned: Learned, corpus: Corpus) -> None:
        """Give a notice if the dictionary seems to be the wrong way round, or to be of no use."""
        tried = corpus.take(np.arange(0, len(corpus), len(corpus) // (_TRIED + 1) + 1))
        as_given, other_way = (len(self.find(learned, pairs)) for pairs in (tried, tried.swapped()))
        where = f"in {counted(len(tried), 'pair')} of the corpus"
        if other_way > 2 * as_given:
            notice(
                f"{self.path} matches {counted(as_given, 'time')} {where}, but {other_way:,} the other way "
                f"round. Set dictionary-match.reverse={str(not self.reverse).lower()}."
            )
        elif not as_given:
            notice(
                f"No entry of {self.path} was found {where}. Check its languages, and "
                f"dictionary-match.encoding, which is {self.encoding}."
            )

    def _index(self) -> Learned:
        entries = list(self.entries())
        terms = keys_of([_plain(entry.term) for entry in entries])
        glosses = keys_of([_plain(gloss) for entry in entries for gloss in entry.glosses])
        return Translations.of(np.repeat(terms, lengths_of(e.glosses for e in entries)), glosses, 1)._asdict()

    def entries(self) -> Iterator[_Entry]:
        if self.path is None:
            raise PipelineError("dictionary-match needs a dictionary: --set dictionary-match.path=FILE")
        lines = list(read_lines(self.path, self.encoding))
        first = next(filter(None, map(str.strip, lines)), "")
        if "\t" in first or not _EDICT.fullmatch(first):
            yield from (_Entry(term, "", [gloss]) for term, gloss in read_pairs(self.path, self.encoding))
            return
        for number, line in enumerate(map(str.strip, lines), 1):
            if entry := _EDICT.fullmatch(line):
                glosses = _LEAD.sub("", "/" + _NOTE.sub("", _NOTE.sub("", entry[3]))).split("/")
                yield _Entry(entry[1], entry[2] or "", [g for g in glosses if g and g.count(" ") <= _LONGEST])
            elif line:
                raise InputError(f"{self.path}, line {number}: expected EDICT's `term [reading] /gloss/`.")


@attrs.frozen(kw_only=True)
class FlexibleMatch(CandidateFinder):
    """Matches loosely: words that are spelled alike, and variants of the entries of dictionary-match.

    Width, kind of kana, a final ー and the style of punctuation are ignored, so サーバー finds サーバ. A term
    is also found by its reading, and a gloss by the first five letters of one of its words.

    synonyms: Lines of a term, a tab and a term of the dictionary to look up in its place, in UTF-8.
    """

    draws_on = "dictionary"

    synonyms: Path | None = None

    def train(self, training: Training) -> Learned:
        dictionaries = training.plugins_of(DictionaryMatch)
        files = [dictionary.unreversed() for dictionary in dictionaries]
        index = training.cached(lambda: self._index(files), self, *files)
        return index | {"reverse": any(dictionary.reverse for dictionary in dictionaries)}

    def find(self, learned: Learned, corpus: Corpus) -> Records:
        corpus = corpus.swapped() if learned["reverse"] else corpus
        source, target = (inflected(trees, lambda word: [_folded(word)]) for trees in trees_of(corpus))
        terms, glosses = (
            lengthened(source, corpus.source, _LONGEST),
            lengthened(target, corpus.target, _LONGEST),
        )
        stems = inflected(trees_of(corpus)[1], _stems)
        found = np.concatenate(
            [
                matching(corpus, source, target),
                matching(corpus, Translations(**learned["glosses"]).translate(terms), glosses),
                matching(corpus, Translations(**learned["stems"]).translate(terms), stems),
            ]
        )
        return swapped(found) if learned["reverse"] else found

    def _index(self, dictionaries: Sequence[DictionaryMatch]) -> Learned:
        entries = [entry for dictionary in dictionaries for entry in dictionary.entries()]
        if self.synonyms:
            known: dict[str, list[str]] = {}
            for entry in entries:
                known.setdefault(_folded(entry.term), []).extend(entry.glosses)
            entries += [
                _Entry(new, "", known.get(_folded(old), ())) for new, old in read_pairs(self.synonyms)
            ]
        glosses = list(chain.from_iterable(entry.glosses for entry in entries))
        owners = np.repeat(np.arange(len(entries)), lengths_of(entry.glosses for entry in entries))
        terms = keys_of([_folded(entry.term) for entry in entries])[owners]
        readings = keys_of([_folded(entry.reading or entry.term) for entry in entries])[owners]
        whole = keys_of(list(map(_folded, glosses)))
        stems = Text.from_lines(glosses).map_words(_stems)
        stem_keys: Array = keys_of(stems.vocabulary.words)[stems.ids.values]
        shares = np.repeat(_PARTIAL / np.sqrt(np.maximum(stems.lengths, 1)), stems.lengths)
        order = np.argsort(-shares, kind="stable")
        return {
            "glosses": Translations.of(np.append(terms, readings), np.tile(whole, 2), _LOOSE)._asdict(),
            "stems": Translations.of(
                terms[stems.ids.owners][order], stem_keys[order], shares[order]
            )._asdict(),
        }


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", "".join(text.split()).replace("-", "").casefold() or text)


def _folded(text: str) -> str:
    if not text.isascii():
        text = jaconv.kata2hira(unicodedata.normalize("NFKC", text).translate(_MARKS)).removesuffix("ー")
    return _plain(text)


def _stems(word: str) -> list[str]:
    return [part[:_STEM] for part in re.findall(r"\w{3,}", word.casefold())]
