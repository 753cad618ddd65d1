"""Getting input ready for the search: parsing, marking, segmenting and cutting it."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.arguments import check_line
from phraseloom.arrays import Array
from phraseloom.errors import InputError
from phraseloom.hooks import Extractor, Marker, Parser
from phraseloom.limits import LONGEST_SEARCHED_TREE
from phraseloom.marks import Marked, Placed, group, into_pieces, place
from phraseloom.pieces import cut
from phraseloom.segmenting import Chain
from phraseloom.text import Text
from phraseloom.trees import SOURCE_TREES, Trees
from phraseloom.weighted import TrainedFeature


class Source(NamedTuple):
    """Sentences to search, in units."""

    units: Text
    trees: Trees | None = None
    marks: Sequence[Placed] = ()

    def take(self, rows: range) -> Source:
        marks = [
            mark._replace(sentence=mark.sentence - rows.start) for mark in self.marks if mark.sentence in rows
        ]
        return Source(self.units.take(rows), None if self.trees is None else self.trees.take(rows), marks)


@attrs.frozen(eq=False)
class Reader:
    """The part of a model that comes before the search."""

    parser: Parser | None
    features: Sequence[TrainedFeature]
    source: Chain
    target: Chain

    def read(self, given: Sequence[str] | Trees, first_line: int) -> tuple[Source, Array]:
        """The pieces of some lines, and where each line's start. Messages count lines from `first_line`."""
        for number, line in enumerate(() if isinstance(given, Trees) else given, first_line):
            check_line(line, number)
        trees = given if isinstance(given, Trees) else self._parse(given)
        lines, marks = self._mark(given if trees is None else trees.words.lines(), first_line)  # type: ignore[arg-type]
        units = self.source.ungrouped().split(Text.from_lines(lines))
        units, marks = group(units, marks, self.source.grouping())
        if trees is None:
            marks += self._fixed(units)
            pieces, starts = cut(units, self.source.ask("sentence_ends", units), marks)
            return Source(pieces, None, into_pieces(marks, units, pieces)), starts
        for row in np.flatnonzero(units.lengths != trees.words.lengths)[:1]:
            raise InputError(
                f"line {first_line + row}: the model's segmenters or markers change the tree's words. "
                "Train it with trees, or with --tokenized on their words."
            )
        for row in np.flatnonzero(units.lengths > LONGEST_SEARCHED_TREE)[:1]:
            raise InputError(
                f"line {first_line + row}: a tree may have at most {LONGEST_SEARCHED_TREE:,} words."
            )
        return Source(units, trees, marks), np.arange(len(units) + 1)

    def _parse(self, lines: Sequence[str]) -> Trees | None:
        """Trees for text that came without any, if there is a parser. Otherwise no feature may need them."""
        if self.parser:
            return self.parser.parse(lines)
        for feature in self.features:
            if SOURCE_TREES in feature.owner.needs and not isinstance(feature.owner, Extractor):
                raise InputError(
                    f"{feature.name} needs trees for this text. Give --source-trees, or add a parser."
                )
        return None

    def _fixed(self, units: Text) -> Iterator[Placed]:
        """Impose on each fixed unit itself as its translation."""
        places = np.flatnonzero(self.source.ask("fixed_units", units))
        rows = np.searchsorted(units.ids.offsets, places, "right") - 1
        for row, start, word in zip(
            rows.tolist(), (places - units.ids.offsets[rows]).tolist(), units.ids.values[places]
        ):
            yield Placed(row, start, start + 1, (([units.vocabulary[word]], 0.0),), exclusive=True)

    def _mark(self, lines: Sequence[str], first_line: int) -> tuple[Sequence[str], list[Placed]]:
        markers = [(f.plugin, f.learned) for f in self.features if isinstance(f.plugin, Marker)]
        texts, marks, source = list(lines), [], self.source.ungrouped()
        for row, text in enumerate(lines if markers else ()):
            line = Marked(unicodedata.normalize("NFC", text))
            try:
                for plugin, learned in markers:
                    line = plugin.mark(learned, line)
            except InputError as error:
                raise InputError(f"line {first_line + row}: {error}") from None
            texts[row], placed = place(line, row, source, self.target) if line.marks else (line.text, [])
            marks += placed
        return texts, marks
