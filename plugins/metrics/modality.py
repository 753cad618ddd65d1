"""How often output keeps the type of its sentence (after Ideue et al. 2012)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import attrs
import numpy as np

from phraseloom.api import Array, InputError, Metric, Text, notice
from phraseloom.plugins.features.modality.cues import QUESTION, Cues, Reading, flags_of, words_of
from phraseloom.plugins.features.modality.lists import ENGLISH, ENGLISH_REVISED, Lists, unmatched

_TYPES = "affirmation", "negation", "question"
"""In the order of their flags."""

_notice_once = cache(notice)
"""Tuning asks for statistics in every round."""


@attrs.frozen(kw_only=True)
class Modality(Metric):
    """The share of outputs of the same type as their reference: affirmation, negation or question.

    Cue words give the types, and a negative question is a question. An output is right if any reference has
    its type, and counts towards the type of the first. A type that no reference has is not reported.

    cues: Which English words: the paper's, or a revised list, for which only a question mark makes a
        question, and no, never, nothing and the like make negations too.
    path: A file of cues to use instead, with lines such as `target negation nicht`.
    encoding: The encoding of `path`.
    """

    cues: Literal["paper", "revised"] = "paper"
    path: Path | None = None
    encoding: str = "utf-8"

    def tokenise(self, text: Text) -> Text:
        return text.map_words(lambda word: words_of(word, letters=True))

    def statistics(self, outputs: Text, sentences: Array, references: Sequence[Text]) -> Array:
        """For each type, whether the output is right and of it, and then whether the reference is of it."""
        cues = self._cues()
        flags = np.array([flags_of(cues, Reading.of(reference)) for reference in references])
        for name in unmatched(cues, flags):
            _notice_once(
                f"No reference has a {name} cue, so modality says nothing of {name}s. "
                "Its cues are English unless the option `path` lists others."
            )
        wanted = np.minimum(flags[:, sentences], QUESTION)
        is_right = (wanted == np.minimum(flags_of(cues, Reading.of(outputs)), QUESTION)).any(axis=0)
        of_type = np.eye(len(_TYPES), dtype=np.int64)[wanted[0]]
        return np.hstack([of_type * is_right[:, None], of_type])

    def score(self, totals: Array) -> Array:
        right, wanted = (part.sum(axis=-1) for part in np.split(totals, 2, axis=-1))
        return np.asarray(100 * right / np.maximum(wanted, 1))

    def details(self, totals: Array) -> dict[str, float]:
        rows = zip(_TYPES, *totals.reshape(2, -1).tolist())
        return {name: 100 * right / wanted for name, right, wanted in rows if wanted}

    def _cues(self) -> Cues:
        if self.path is None:
            return ENGLISH if self.cues == "paper" else ENGLISH_REVISED
        if not (cues := Lists.read(self.path, self.encoding).target):
            raise InputError(f"{self.path} lists no target cue.")
        return cues
