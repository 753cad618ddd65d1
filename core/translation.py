"""Translations as a program sees them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import attrs

from phraseloom.arrays import Array, Ragged
from phraseloom.batch import Batch
from phraseloom.derivations import Derivations
from phraseloom.weighted import COPY_PENALTY, TrainedFeature

COPIES = "unknown-words"
"""The name under which the fixed penalty for copied words is listed among the features."""


class Phrase(NamedTuple):
    """One step of a translation. Positions count the units of the line, and the span is half-open."""

    start: int
    end: int
    source: list[str]
    target: list[str]
    links: list[tuple[int, int]]  # inside the phrase
    copied: bool


class Share(NamedTuple):
    """One feature value's part in a score."""

    feature: str
    name: str
    value: float
    weight: float

    @property
    def score(self) -> float:
        return self.value * self.weight


@attrs.frozen(eq=False)
class Searched:
    """A batch of pieces of lines, and all that the search found for them."""

    batch: Batch
    derivations: Derivations
    parts: Ragged  # for each translation, a derivation of each piece of its line
    features: Sequence[TrainedFeature]
    weights: Mapping[str, Mapping[str, float]]


@attrs.define(eq=False, slots=False)
class Translation:
    """A line's translation. Its `score` is the sum of the scores of its `shares`."""

    text: str
    score: float
    _searched: Searched = attrs.field(repr=False)
    _index: int = attrs.field(repr=False)

    @cached_property
    def phrases(self) -> list[Phrase]:
        """The phrases, in the order of the output."""
        batch, derivations = self._searched.batch, self._searched.derivations
        phrases, before = [], 0
        for part in self._parts:
            for option in derivations.options.row(part):
                piece, start, end, pair = (int(column[option]) for column in batch.options)
                source, target, copied = (
                    batch.source[piece][start:end],
                    batch.targets[pair],
                    pair >= len(batch.rows),
                )
                phrases.append(
                    Phrase(before + start, before + end, source, target, batch.links[pair], copied)
                )
            before += len(batch.source.ids.row(derivations.sentence[part]))
        return phrases

    @cached_property
    def shares(self) -> list[Share]:
        """The value and weight of every feature."""
        searched = self._searched
        values = searched.derivations.values[self._parts].sum(axis=0)
        shares = [
            Share(feature.name, name, value, searched.weights[feature.name][name])
            for feature in searched.features
            for name, value in zip(feature.plugin.weights(), values[feature.columns].tolist())
        ]
        pairs = searched.batch.options.pair[searched.derivations.options.take(self._parts).values]
        return [
            *shares,
            Share(COPIES, "copied", int((pairs >= len(searched.batch.rows)).sum()), COPY_PENALTY),
        ]

    def nbest_line(self, number: int) -> str:
        """`number ||| text ||| feature= value value feature= value ||| score`, as in Moses's n-best lists."""
        features = (
            f"{feature}= " + " ".join(f"{share.value + 0.0:.7g}" for share in shares)
            for feature, shares in groupby(self.shares, lambda share: share.feature)
        )
        return f"{number} ||| {self.text} ||| {' '.join(features)} ||| {self.score:.7g}"

    @property
    def _parts(self) -> Array:
        return self._searched.parts.row(self._index)
