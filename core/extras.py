"""Pairs from outside the phrase table: copies of unknown words, and proposed and imposed translations."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Literal

import attrs
import numpy as np

from phraseloom.arrays import Array
from phraseloom.batch import Batch, Options, Proposals, Proposed
from phraseloom.corpus import Corpus
from phraseloom.errors import PipelineError
from phraseloom.links import Links
from phraseloom.marks import Placed
from phraseloom.table import PhraseTable
from phraseloom.text import Text
from phraseloom.weighted import TrainedFeature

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
    source, target = Text.from_sentences(sources), Text.from_sentences(targets)
    return PhraseTable.from_phrases(
        source.within(table.sources.vocabulary),
        target.within(table.targets.vocabulary),
        _all_to_all(source.lengths, target.lengths),
    )


def propose(batch: Batch, feature: TrainedFeature) -> Batch:
    """Add the options that a feature proposes."""
    found = feature.plugin.propose(feature.learned, batch)
    if found is None or not len(found.sentence):
        return batch
    sentence, start, end = (np.asarray(column, np.int64) for column in found[:3])
    if not len(sentence) == len(start) == len(end) == len(found.targets):
        raise PipelineError(f"{feature.name}: propose gave fields of different lengths.")
    is_known = sentence.min() >= 0 and sentence.max() < len(batch.source)
    if not (is_known and ((start >= 0) & (start < end) & (end <= batch.source.lengths[sentence])).all()):
        raise PipelineError(f"{feature.name}: propose gave a span that is empty or outside its sentence.")
    values = feature.checked(found.values, len(sentence), "propose")
    assert values is not None
    extras = range(len(batch.extras), len(batch.extras) + len(sentence))
    batch = _with_options(batch, found, np.zeros(len(sentence)), feature.name)
    return attrs.evolve(batch, proposed=[*batch.proposed, Proposed(feature.name, extras, values)])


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
    batch = attrs.evolve(batch, options=Options._make(column[free] for column in options), marks=marks)
    sentence, start, end = np.array([mark[:3] for mark, *_ in forced], np.int64).reshape(-1, 3).T
    targets = Text.from_sentences(units for _, units, _ in forced)
    scores = np.array([score for *_, score in forced], np.float64)
    links = _all_to_all(end - start, targets.lengths)
    return _with_options(batch, Proposals(sentence, start, end, targets, links, scores), scores, "A mark")


def _with_options(batch: Batch, found: Proposals, penalties: Array, name: str) -> Batch:
    """The batch with one more extra, and one more option, for each proposal."""
    offsets, extras = batch.source.ids.offsets, batch.extras
    words = batch.source.ids.slices(offsets[found.sentence] + found.start, found.end - found.start)
    pairs = Corpus(Text(words, batch.source.vocabulary), found.targets)
    found.links.check(pairs, f"The links of {name}")
    sources, targets = (
        Text.concatenate([old.compact(), new.compact()]).within(known.vocabulary)
        for old, new, known in (
            (extras.sources, pairs.source, batch.table.sources),
            (extras.targets, pairs.target, batch.table.targets),
        )
    )
    added = found.sentence, found.start, found.end, batch.size + np.arange(len(pairs))
    columns = [np.concatenate(parts).astype(np.int32) for parts in zip(batch.options, added)]
    sentence, start, end, _ = columns
    order = np.argsort((offsets[sentence] + start) << 24 | end, kind="stable")
    return attrs.evolve(
        batch,
        options=Options._make(column[order] for column in columns),
        extras=PhraseTable.from_phrases(sources, targets, Links.concatenate([extras.patterns, found.links])),
        penalties=np.concatenate([batch.penalties, penalties]),
    )


def _all_to_all(source_lengths: Array, target_lengths: Array) -> Links:
    return Links.from_pairs(product(range(s), range(t)) for s, t in zip(source_lengths, target_lengths))
