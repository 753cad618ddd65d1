"""Sentences to translate, with the ways to translate each of their spans."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.links import Links
from phraseloom.marks import Placed
from phraseloom.table import PhraseTable
from phraseloom.text import Text
from phraseloom.trees import Trees


class Options(NamedTuple):
    """Phrase pairs at places in sentences, as int32 columns sorted by sentence, start and end."""

    sentence: Array
    start: Array
    end: Array
    pair: Array


class Proposals(NamedTuple):
    """Options from outside the table, in any order: an entry in each field for each."""

    sentence: Array
    start: Array
    end: Array
    targets: Text  # with any vocabulary
    links: Links  # inside each pair
    values: Array  # [proposals, the plugin's weights]


class Proposed(NamedTuple):
    """The extras that one plugin proposed."""

    plugin: str
    extras: range
    values: Array  # float32[extras, the plugin's weights]


@attrs.frozen(eq=False, slots=False)
class Batch:
    """A shard of sentences and their options. One thread works on it at a time.

    Its pairs are numbered by themselves: first some rows of the model's table, then the extras: copies
    of unknown words, proposed translations and imposed ones. Words are numbered `within` the model's
    vocabularies.
    """

    source: Text
    options: Options
    table: PhraseTable  # the model's
    rows: Array  # for each pair that comes from that table, its row
    extras: PhraseTable
    penalties: Array  # for each extra, a score that no weight changes
    marks: Sequence[Placed] = ()
    trees: Trees | None = None  # of the source, if it has any
    proposed: Sequence[Proposed] = ()

    @property
    def size(self) -> int:
        """The number of pairs."""
        return len(self.rows) + len(self.extras)

    def gather(self, column: Array, fill: float = 0) -> Array:
        """For each pair, its entry in a column that runs along the model's table. Extras get `fill`."""
        gathered = np.empty((self.size, *column.shape[1:]), column.dtype)
        column.take(self.rows, axis=0, out=gathered[: len(self.rows)], mode="clip")
        gathered[len(self.rows) :] = fill
        return gathered

    @cached_property
    def sources(self) -> Text:
        """The source phrase of each pair."""
        return _then(self.table.sources.take(self.table.source[self.rows]), self.extras.sources)

    @cached_property
    def targets(self) -> Text:
        """The target phrase of each pair."""
        return _then(self.table.targets.take(self.table.target[self.rows]), self.extras.targets)

    @cached_property
    def links(self) -> Links:
        """The links inside each pair."""
        return Links.concatenate(
            [self.table.patterns.take(self.table.pattern[self.rows]), self.extras.patterns]
        )


def _then(known: Text, extra: Text) -> Text:
    return Text(Ragged.concatenate([known.ids, extra.ids]), extra.vocabulary)
