"""Keeping a sentence's modality, as the n-grams of the whole source show it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np

from phraseloom.api import (
    Array,
    Batch,
    Feature,
    Float,
    Int,
    Learned,
    Move,
    Segmenter,
    Steps,
    Training,
    kernel,
)
from phraseloom.plugins.features.modality.cues import (
    MODALITIES,
    NEGATION,
    PRIOR,
    QUESTION,
    Found,
    Reading,
    find,
    flags_of,
    phrase_flags,
)
from phraseloom.plugins.features.modality.learning import sample, weigh_ngrams
from phraseloom.plugins.features.modality.lists import ENGLISH_WIDE, Lists, describe, label, notice_unmatched


@attrs.frozen(kw_only=True)
class ModalityNgram(Feature):
    """Penalises an output that loses or invents a negation or a question, from any source language.

    It learns from the corpus which source n-grams speak for and against each, so that ません is a negation,
    ませんか a question and かもしれません neither. The penalty is 1 if the source leaves no doubt, and less
    if it does. The target's cues are English unless a file gives others.

    path: A file of cues, with lines such as `target negation nicht`. Source cues in it replace the learned.
    size: The most cues that are learned for each modality.
    order: The most words in a learned cue. In raw text without spaces, the most letters.
    encoding: The encoding of `path`.
    """

    path: Path | None = None
    size: int = attrs.field(default=300, validator=attrs.validators.ge(1))
    order: int = attrs.field(default=5, validator=[attrs.validators.ge(1), attrs.validators.le(10)])
    encoding: str = "utf-8"

    def weights(self) -> dict[str, float]:
        return dict.fromkeys(MODALITIES, 3.0)

    def train(self, training: Training) -> Learned:
        given, letters = Lists.read(self.path, self.encoding), bool(training.plugins_of(Segmenter))
        source, target = given.source, given.target or ENGLISH_WIDE
        corpus, table = sample(training.corpus), training.phrases.table
        flags, sources = label(target, Reading.of(corpus.target, letters)), Reading.of(corpus.source, letters)
        if source:
            notice_unmatched("source sentence", source, flags_of(source, sources))
        else:
            source = weigh_ngrams(sources, flags, self.order, self.size)
        pairs = phrase_flags(target, table.targets, letters)[table.target]
        return {"cues": Lists(source, target).stored(), "letters": letters, "flags": pairs}

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        lists, letters = Lists.of(learned), learned["letters"]
        pairs = batch.gather(learned["flags"])
        if len(batch.extras):
            pairs[len(batch.rows) :] = phrase_flags(lists.target, batch.extras.targets, letters)
        found = find(lists.source, Reading.of(batch.source, letters))
        leaning = found.odds(len(batch.source)) / -PRIOR
        search = _Search(pairs, leaning.clip(0, 1), (-leaning).clip(0, 1), _anchors(found, len(batch.source)))
        return Steps(search, option=_option, outlook=_outlook, finish=_finish)

    def explain(self, learned: Learned, batch: Batch, options: Array) -> list[str]:
        return describe(learned, batch, options)


def _anchors(found: Found, sentences: int) -> Array:
    """For each sentence and modality, the last unit of the weightiest cue."""
    highest, anchors = (
        np.zeros((sentences, len(MODALITIES))),
        np.zeros((sentences, len(MODALITIES)), np.int64),
    )
    np.maximum.at(highest, found.line, found.weights)
    np.maximum.at(anchors, found.line, (found.end - 1)[:, None] * (found.weights == highest[found.line]))
    return anchors


class _Search(NamedTuple):
    """The state is the flags of the output so far."""

    pairs: Array  # the `phrase_flags` of each pair's target
    losing: Array  # [sentences, modalities]: the penalty of an output without the flag
    inventing: Array  # that of one with it
    anchors: Array


_Penalties: TypeAlias = tuple[Float, Float]


@kernel(inline=True)
def _charge(penalties: Array, move: Move, flags: Int) -> _Penalties:
    sentence = np.uint64(move.sentence)
    return -penalties[sentence, 0] * (flags & NEGATION > 0), -penalties[sentence, 1] * (flags & QUESTION > 0)


@kernel(inline=True)
def _option(search: _Search, state: Int, move: Move) -> tuple[_Penalties, Int]:
    """No later phrase can take a flag back, so an invented one is charged at once."""
    flags = np.int64(search.pairs[np.uint64(move.pair), np.uint64(move.previous_end == 0)])
    return _charge(search.inventing, move, flags & ~state), state | flags


@kernel(inline=True)
def _outlook(search: _Search, state: Int, move: Move) -> _Penalties:
    """A flag that is still missing when its cue has been translated will probably stay missing."""
    sentence = np.uint64(move.sentence)
    negation, question = search.anchors[sentence, 0], search.anchors[sentence, 1]
    passed = NEGATION * move.covered[np.uint64(negation)] | QUESTION * move.covered[np.uint64(question)]
    return _charge(search.losing, move, passed & ~state)


@kernel(inline=True)
def _finish(search: _Search, state: Int, move: Move) -> _Penalties:
    return _charge(search.losing, move, ~state)
