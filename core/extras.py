"""Pairs from outside the phrase table: copies of unknown words, and translations that the user imposes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import attrs
import numpy as np

from phraseloom.batch import Batch, Options
from phraseloom.links import Links
from phraseloom.marks import Placed
from phraseloom.table import PhraseTable
from phraseloom.text import Text

COPY_PENALTY = -100.0
"""The fixed score of copying a word, so that any phrase that covers it is preferred."""


def stand_in(word: str, unknown: Literal["copy", "drop", "mark"]) -> list[str]:
    """What an unknown word becomes. Numbers, punctuation and the like are always copied."""
    if unknown == "copy" or not word[0].isalpha() or any(map(str.isdigit, word)):
        return [word]
    return [f"UNK{word}"] if unknown == "mark" else []


def extra_pairs(
    sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]], table: PhraseTable
) -> PhraseTable:
    """A table of pairs that are linked all to all, numbered within another table's vocabularies."""
    links = ([(i, j) for i in range(len(s)) for j in range(len(t))] for s, t in zip(sources, targets))
    return PhraseTable.from_phrases(
        Text.from_sentences(sources).within(table.sources.vocabulary),
        Text.from_sentences(targets).within(table.targets.vocabulary),
        Links.from_pairs(links),
    )


def impose(batch: Batch, marks: Sequence[Placed]) -> Batch:
    """Add the marks' translations as options, and take out the options that they exclude."""
    forced = [(mark, *translation) for mark in marks for translation in mark.translations]
    options, offsets = batch.options, batch.source.ids.offsets
    taken = np.zeros(offsets[-1] + 1, np.int64)
    for mark, *_ in forced:
        taken[offsets[mark.sentence] + 1 :][mark.start : mark.end] |= mark.exclusive
    before = np.cumsum(taken)
    free = (
        before[offsets[options.sentence] + options.start] == before[offsets[options.sentence] + options.end]
    )
    added = np.array([(*mark[:3], batch.size + n) for n, (mark, *_) in enumerate(forced)], np.int32).reshape(
        -1, 4
    )
    columns = [np.concatenate([column[free], more]) for column, more in zip(options, added.T)]
    sentence, start, end, _ = columns
    order = np.argsort((offsets[sentence] + start) << 24 | end, kind="stable")
    sources = [*batch.extras.sources, *(batch.source[m.sentence][m.start : m.end] for m, *_ in forced)]
    return attrs.evolve(
        batch,
        options=Options._make(column[order] for column in columns),
        extras=extra_pairs(sources, [*batch.extras.targets, *(units for _, units, _ in forced)], batch.table),
        penalties=np.concatenate([batch.penalties, [score for *_, score in forced]]),
        marks=marks,
    )
