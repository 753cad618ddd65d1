"""Translations as a program sees them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.batch import Batch
from phraseloom.derivations import Derivations
from phraseloom.extras import COPY_PENALTY
from phraseloom.hooks import Decoder, Marker
from phraseloom.weighted import TrainedFeature


class Phrase(NamedTuple):
    """One step of a translation. Positions count the units of the line, and the span is half-open."""

    start: int
    end: int
    source: list[str]
    target: list[str]
    links: list[tuple[int, int]]  # inside the phrase
    origin: str  # "table", "copy", "imposed", or the plugin that proposed it


class Share(NamedTuple):
    """One feature value's part in a score."""

    feature: str
    name: str
    value: float
    weight: float

    @property
    def score(self) -> float:
        return self.value * self.weight


@attrs.frozen(eq=False, slots=False)
class Searched:
    """A batch of pieces of lines, and all that the search found for them."""

    batch: Batch
    derivations: Derivations
    parts: Ragged  # for each translation, a derivation of each piece of its line
    lines: Derivations  # those joined
    features: Sequence[TrainedFeature]
    weights: Array

    @cached_property
    def accounts(self) -> tuple[list[tuple[str, str, float]], Array]:
        """The feature, name and weight of each share, and a row of their values for each translation."""
        names = [(feature.name, name) for feature in self.features for name in feature.plugin.weights()]
        labels = [(*name, weight) for name, weight in zip(names, self.weights.tolist())]
        batch, options = self.batch, self.lines.options
        penalties = np.concatenate([np.zeros(len(batch.rows)), batch.penalties])[
            batch.options.pair[options.values]
        ]
        copied = penalties == COPY_PENALTY
        fixed = {("unknown-words", "copied", COPY_PENALTY): copied}
        if any(isinstance(feature.plugin, Marker) for feature in self.features):
            fixed["imposed", "log-probability", 1.0] = penalties * ~copied
        sums = (np.bincount(options.owners, column, options.size) for column in fixed.values())
        return [*labels, *fixed], np.column_stack([self.lines.values, *sums]) + 0.0  # No -0.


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
                source, target = batch.source[piece][start:end], batch.targets[pair]
                phrases.append(
                    Phrase(
                        before + start, before + end, source, target, batch.links[pair], _origin(batch, pair)
                    )
                )
            before += len(batch.source.ids.row(derivations.sentence[part]))
        return phrases

    @property
    def links(self) -> list[tuple[int, int]]:
        """(source unit, target unit) links, in the order of the output."""
        starts = accumulate((len(phrase.target) for phrase in self.phrases), initial=0)
        links = [
            (phrase.start + i, start + j)
            for phrase, start in zip(self.phrases, starts)
            for i, j in phrase.links
        ]
        return sorted(links, key=lambda link: link[::-1])

    @cached_property
    def shares(self) -> list[Share]:
        """The value and weight of every feature."""
        labels = self._searched.accounts[0]
        return [
            Share(feature, name, value, weight) for (feature, name, weight), value in zip(labels, self.values)
        ]

    @property
    def values(self) -> list[float]:
        """Just the value of each of the `shares`, which is quicker for a long n-best list."""
        values: list[float] = self._searched.accounts[1][self._index].tolist()
        return values

    @property
    def remarks(self) -> dict[str, list[str]]:
        """What the features and the decoder have more to tell of it, by name."""
        batch, found = self._searched.batch, self._searched.derivations

        def explain(feature: TrainedFeature, part: int) -> list[str]:
            if isinstance(feature.owner, Decoder) and found.traces is not None:
                return feature.owner.explain(batch, found.traces.row(part))
            return feature.plugin.explain(feature.learned, batch, found.options.row(part))

        parts = [part for part in self._parts if len(found.options.row(part))]
        remarks = {
            f.name: [line for part in parts for line in explain(f, part)] for f in self._searched.features
        }
        return {name: lines for name, lines in remarks.items() if lines}

    @property
    def _parts(self) -> Array:
        return self._searched.parts.row(self._index)


def _origin(batch: Batch, pair: int) -> str:
    if (extra := pair - len(batch.rows)) < 0:
        return "table"
    otherwise = "copy" if batch.penalties[extra] == COPY_PENALTY else "imposed"
    return next((proposed.plugin for proposed in batch.proposed if extra in proposed.extras), otherwise)
