"""What the user knows about word translations before alignment starts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from phraseloom.arrays import Array
from phraseloom.corpus import Corpus
from phraseloom.errors import InputError
from phraseloom.files import FilePath, name_of
from phraseloom.limits import LONGEST_PHRASE
from phraseloom.links import Links
from phraseloom.pairfiles import read_table


class Priors(NamedTuple):
    """Counts for an aligner to add to those of its lexicon, as if it had seen these links."""

    source: Array  # int32: a word of the training corpus. A pair of words may be listed more than once.
    target: Array  # int32
    counts: Array  # float32

    @classmethod
    def none(cls) -> Priors:
        return cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))

    @classmethod
    def of(cls, parts: Iterable[tuple[Corpus, Links]], corpus: Corpus, weight: float) -> Priors:
        """A count of `weight` times its score for each link between two words that `corpus` has."""
        found = [cls.none()]
        for known, links in parts:
            source, target = (
                ours.vocabulary.find(theirs.vocabulary.words)[theirs.ids.values[places]]
                for ours, theirs, places in zip(
                    (corpus.source, corpus.target), (known.source, known.target), links.tokens(known)
                )
            )
            used = (source >= 0) & (target >= 0)
            found.append(cls(source[used], target[used], links.scores[used] * np.float32(weight)))
        return cls(*map(np.concatenate, zip(*found)))


def link_entries(dictionary: Corpus) -> Links:
    """Link all the words of each entry, with scores that add up to at most 1 a word."""
    sources, targets = dictionary.source.lengths, dictionary.target.lengths
    links = Links.from_pairs([(i, j) for i in range(m) for j in range(n)] for m, n in zip(sources, targets))
    scores = 1 / np.repeat(np.maximum(sources, targets), sources * targets).astype(np.float32)
    return Links(links.source, links.target, scores, links.offsets)


def read_pairs(path: FilePath, encoding: str = "utf-8") -> Iterator[tuple[str, str]]:
    """The entries of a dictionary or glossary: lines of a term, a tab and its translation, or CSV or TMX."""
    for number, pair in enumerate(chain.from_iterable(read_table(path, encoding, is_prose=False)), 1):
        term, translation = map(str.split, pair)
        if max(len(term), len(translation)) > LONGEST_PHRASE:
            raise InputError(
                f"{name_of(path)}, line {number}: a term may have at most {LONGEST_PHRASE} words."
            )
        if term and translation:
            yield " ".join(term), " ".join(translation)
