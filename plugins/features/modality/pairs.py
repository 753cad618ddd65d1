"""The paper's features, which count the phrase pairs that have a modality on both sides."""

from __future__ import annotations

from abc import abstractmethod
from pathlib import Path

import attrs
import numpy as np

from phraseloom.api import (
    PAIR_SCORES,
    Array,
    Batch,
    Feature,
    Int,
    Learned,
    Move,
    PhraseTable,
    Segmenter,
    Steps,
    Training,
    kernel,
)
from phraseloom.plugins.features.modality.cues import (
    MODALITIES,
    NEGATION,
    QUESTION,
    Reading,
    columns_of,
    phrase_flags,
)
from phraseloom.plugins.features.modality.learning import rank_words, sample
from phraseloom.plugins.features.modality.lists import (
    ENGLISH,
    JAPANESE,
    Lists,
    describe,
    label,
    notice_unmatched,
)


@attrs.frozen(kw_only=True)
class SharedModality(Feature):
    """Counts pairs by two lists. Only a cue with a capital needs the search, to know where its pair stands.

    target_only: Count the pairs whose target has a cue, whatever their source.
    encoding: The encoding of `path`.
    """

    path: Path | None = None
    target_only: bool = False
    encoding: str = "utf-8"

    def weights(self) -> dict[str, float]:
        return dict.fromkeys(MODALITIES, 0.5)

    @abstractmethod
    def _lists(self, training: Training) -> tuple[Lists, bool]:
        """The cues, and whether they are read by `letters`."""

    def train(self, training: Training) -> Learned:
        lists, letters = self._lists(training)
        learned = {"cues": lists.stored(), "letters": letters}
        flags = self._flags(learned, training.phrases.table)
        notice_unmatched("source phrase", lists.source, flags[:, 0])
        notice_unmatched("target phrase", lists.target, flags[:, 1])
        return learned | {"flags": flags, PAIR_SCORES: _shared(flags)}

    def score_pairs(self, learned: Learned, table: PhraseTable) -> Array:
        return _shared(self._flags(learned, table))

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        flags = batch.gather(learned["flags"])
        if len(batch.extras):
            flags[len(batch.rows) :] = self._flags(learned, batch.extras)
        return Steps(flags, option=_openings)

    def explain(self, learned: Learned, batch: Batch, options: Array) -> list[str]:
        return describe(learned, batch, options)

    def _flags(self, learned: Learned, table: PhraseTable) -> Array:
        """uint8[rows, side, place]: the flags of each row's phrases, anywhere and at a sentence's start."""
        lists, flags = Lists.of(learned), np.full((len(table), 2, 2), NEGATION | QUESTION, np.uint8)
        if not self.target_only:
            flags[:, 0] = phrase_flags(lists.source, table.sources, learned["letters"])[table.source]
        flags[:, 1] = phrase_flags(lists.target, table.targets, learned["letters"])[table.target]
        return flags


@attrs.frozen(kw_only=True)
class ModalityManual(SharedModality):
    """Rewards phrase pairs with a listed negation or question word on both sides (Ideue et al. 2012).

    The lists are the paper's, for Japanese to English.

    path: A file of cues, with lines such as `source negation no`. A side that it lists replaces the paper's.
    """

    def _lists(self, training: Training) -> tuple[Lists, bool]:
        given = Lists.read(self.path, self.encoding)
        return Lists(given.source or JAPANESE, given.target or ENGLISH), bool(training.plugins_of(Segmenter))


@attrs.frozen(kw_only=True)
class ModalityLlr(SharedModality):
    """Rewards phrase pairs with a learned negation or question word on both sides (Ideue et al. 2012).

    The paper's English words give each training pair a type. The words of each language are then ranked by
    the log-likelihood ratio of their occurring in that type.

    path: A file of cues, with lines such as `target negation nicht`, that give the types instead. Source
        cues in it are used as they are.
    size: Words in each list. There is one for each language and modality.
    """

    size: int = attrs.field(default=30, validator=attrs.validators.ge(1))

    def _lists(self, training: Training) -> tuple[Lists, bool]:
        given = Lists.read(self.path, self.encoding)
        if given.source and given.target:  # As `cues` prints them, with nothing left to learn.
            return given, False
        corpus = sample(training.corpus)
        flags = label(
            given.target or ENGLISH, Reading.of(corpus.target, bool(training.plugins_of(Segmenter)))
        )
        source, target = (
            rank_words(Reading.of(text), flags, self.size) for text in (corpus.source, corpus.target)
        )
        return Lists(given.source or source, target), False


def _shared(flags: Array) -> Array:
    return columns_of(flags[:, 0, 0] & flags[:, 1, 0])


@kernel(inline=True)
def _openings(flags: Array, state: Int, move: Move) -> tuple[tuple[float, float], Int]:
    """What a pair gains by starting the source or the output."""
    pair = np.uint64(move.pair)
    here = flags[pair, 0, np.uint64(move.start == 0)] & flags[pair, 1, np.uint64(move.previous_end == 0)]
    gained = here & ~(flags[pair, 0, 0] & flags[pair, 1, 0])
    return (1.0 * (gained & NEGATION > 0), 1.0 * (gained & QUESTION > 0)), state
