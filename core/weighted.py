"""A model's features, each with what it learned and its place in the vector of weights."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import TypeAlias

import attrs
import numpy as np

from phraseloom.arrays import Array
from phraseloom.errors import PipelineError
from phraseloom.hooks import Feature, Learned, Plugin, implements
from phraseloom.kernel import kernel
from phraseloom.own_values import OwnValues
from phraseloom.spools import gather
from phraseloom.table import Phrases, PhraseTable
from phraseloom.workers import Workers

Weights: TypeAlias = Mapping[str, Mapping[str, float]]
"""By feature, and then by name."""

PAIR_SCORES, PAIR_ESTIMATES = "pair-scores", "pair-estimates"
"""Where the results of `score_pairs` and `estimate_pairs` for the model's table are kept in `learned`."""
_HOOKS = {PAIR_SCORES: "score_pairs", PAIR_ESTIMATES: "estimate_pairs"}


@attrs.frozen(eq=False)
class TrainedFeature:
    name: str
    plugin: Feature
    learned: Learned
    columns: slice  # in the vector of weights

    @property
    def owner(self) -> Plugin:
        """The pipeline's plugin, which may be an extractor or a decoder."""
        return self.plugin.owner if isinstance(self.plugin, OwnValues) else self.plugin

    def checked(self, values: Array | None, rows: int, hook: str) -> Array | None:
        """What a hook returned, as float32[rows, weights]."""
        if values is None:
            return None
        width = self.columns.stop - self.columns.start
        values = np.ascontiguousarray(values, np.float32)
        if values.shape != (rows, width) and (width != 1 or values.shape != (rows,)):
            raise PipelineError(f"{self.name}: {hook} gave shape {values.shape}, not ({rows}, {width}).")
        if not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
            raise PipelineError(f"{self.name}: {hook} gave a value that is infinite or not a number.")
        return values.reshape(rows, width)

    def pair_values(self, key: str, table: PhraseTable) -> Array | None:
        """The scores or the estimates of the pairs of a table."""
        return self.checked(getattr(self.plugin, _HOOKS[key])(self.learned, table), len(table), _HOOKS[key])

    def table_values(self, key: str, phrases: Phrases, workers: Workers) -> Array | None:
        """`pair_values` for the whole table of a model, a piece at a time."""
        if not implements(self.plugin, _HOOKS[key]):
            return None
        pieces = phrases.map(lambda _, piece: self.pair_values(key, piece), workers, "Scoring phrases")
        first = next(pieces)
        return None if first is None else gather(chain([first], pieces))


def lay_out(features: Mapping[str, Feature], learned: Mapping[str, Learned]) -> Iterator[TrainedFeature]:
    """Give each feature its columns, in order."""
    start = 0
    for name, plugin in features.items():
        end = start + len(plugin.weights())
        yield TrainedFeature(name, plugin, learned.get(name, {}), slice(start, end))
        start = end


@kernel
def add_weighted(values: Array, rows: Array, weights: Array, totals: Array) -> None:
    """`totals += values[rows] @ weights`, with no copy and the same rounding on every machine."""
    for index in range(len(rows)):
        row, total = np.uint64(rows[index]), 0.0
        for column in range(len(weights)):
            total += values[row, column] * weights[column]
        totals[index] += total
