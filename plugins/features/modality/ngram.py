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
    QUESTION,
    Found,
    Reading,
    columns_of,
    find,
    flags_of,
)
from phraseloom.plugins.features.modality.learning import choose_ngrams, sample
from phraseloom.plugins.features.modality.lists import ENGLISH_SENTENCES, Lists, describe, label


@attrs.frozen(kw_only=True)
class ModalityNgram(Feature):
    """Penalises an output that loses or invents a negation or a question, in any source language.

    The source's cues are n-grams, learned from the corpus. The longest wins, so ません is a negation, but
    ませんか is a question and かもしれません is neither. A phrase pair is rewarded for carrying a cue over, which puts
    the output's `not` where it belongs. The target's cues are English unless a file gives others.

    path: A file of cues, with lines such as `target negation nicht`. Source cues in it replace the learned.
    size: The most cues that are learned for each modality, and the most exceptions to them.
    order: The most words in a learned cue. In raw text without spaces, the most letters.
    encoding: The encoding of `path`.
    """

    path: Path | None = None
    size: int = attrs.field(default=30, validator=attrs.validators.ge(1))
    order: int = attrs.field(default=5, validator=[attrs.validators.ge(1), attrs.validators.le(10)])
    encoding: str = "utf-8"

    def weights(self) -> dict[str, float]:
        return {"negation": 0.5, "question": 0.5, "negation-mismatch": 1.0, "question-mismatch": 1.0}

    def train(self, training: Training) -> Learned:
        given, letters = Lists.read(self.path, self.encoding), bool(training.plugins_of(Segmenter))
        source, target = given.source, given.target or ENGLISH_SENTENCES
        if not source:
            corpus = sample(training.corpus)
            flags = label(target, Reading.of(corpus.target, letters))
            source = choose_ngrams(Reading.of(corpus.source, letters), flags, self.order, self.size)
        table = training.phrases.table
        return {
            "cues": Lists(source, target).stored(),
            "letters": letters,
            "flags": flags_of(target, Reading.of(table.targets, letters))[table.target],
        }

    def score_options(self, learned: Learned, batch: Batch) -> Array:
        """An option carries a cue over if it covers the cue's last unit, and its target has the modality."""
        found, options, offsets = _source_cues(learned, batch), batch.options, batch.source.ids.offsets
        before = np.zeros((offsets[-1] + 1, len(MODALITIES)), np.int32)
        np.add.at(before, offsets[found.line] + found.end, found.shares > 0.5)
        before = before.cumsum(axis=0)
        flags = _pair_flags(learned, batch)[options.pair]
        modal = np.flatnonzero(flags)
        base = offsets[options.sentence[modal]]
        covers = before[base + options.end[modal]] > before[base + options.start[modal]]
        values = np.zeros((len(flags), 2 * len(MODALITIES)), np.float32)
        values[modal, : len(MODALITIES)] = covers * columns_of(flags[modal])
        return values

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        found = _source_cues(learned, batch)
        shares = found.by_line(found.shares, len(batch.source))
        last = np.zeros(shares.shape, np.int64)
        np.maximum.at(last, found.line, (found.end - 1)[:, None] * (found.shares > 0.5))
        data = _Search(
            _pair_flags(learned, batch), np.maximum(2 * shares - 1, 0), np.maximum(1 - 2 * shares, 0), last
        )
        return Steps(data, option=_option, outlook=_outlook, finish=_finish)

    def explain(self, learned: Learned, batch: Batch, options: Array) -> list[str]:
        return describe(learned, batch, options)


def _source_cues(learned: Learned, batch: Batch) -> Found:
    return find(Lists.of(learned).source, Reading.of(batch.source, learned["letters"]))


def _pair_flags(learned: Learned, batch: Batch) -> Array:
    """The flags of each pair's target."""
    flags = batch.gather(learned["flags"])
    if len(batch.extras):
        extras = Reading.of(batch.extras.targets, learned["letters"])
        flags[len(batch.rows) :] = flags_of(Lists.of(learned).target, extras)
    return flags


class _Search(NamedTuple):
    """The state is the flags of the output so far. All but `pairs` are by sentence and modality."""

    pairs: Array
    losing: Array  # float32: the penalty of an output without the flag
    inventing: Array  # float32: that of one with it
    last: Array  # the unit on which the last cue ends


_Mismatches: TypeAlias = tuple[tuple[int, Float], tuple[int, Float]]


@kernel(inline=True)
def _charge(penalties: Array, move: Move, flags: Int) -> _Mismatches:
    sentence = np.uint64(move.sentence)
    return (
        (2, -penalties[sentence, 0] if flags & NEGATION else 0.0),
        (3, -penalties[sentence, 1] if flags & QUESTION else 0.0),
    )


@kernel(inline=True)
def _option(search: _Search, state: Int, move: Move) -> tuple[_Mismatches, Int]:
    """No later phrase can take a flag back, so an invented one is charged at once."""
    flags = np.int64(search.pairs[np.uint64(move.pair)])
    return _charge(search.inventing, move, flags & ~state), state | flags


@kernel(inline=True)
def _outlook(search: _Search, state: Int, move: Move) -> _Mismatches:
    """A flag that is still missing when its last cue has been translated will probably stay missing."""
    last = search.last[np.uint64(move.sentence)]
    passed = NEGATION * move.covered[np.uint64(last[0])] | QUESTION * move.covered[np.uint64(last[1])]
    return _charge(search.losing, move, passed & ~state)


@kernel(inline=True)
def _finish(search: _Search, state: Int, move: Move) -> _Mismatches:
    return _charge(search.losing, move, ~state)
