"""What the finders together say of each two words, and the candidates that follow from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Corpus, PipelineError, Ragged, Records, offsets_of, runs
from phraseloom.plugins.aligners.structural.forest import Forest, Role
from phraseloom.plugins.aligners.structural.hooks import MATCH
from phraseloom.plugins.aligners.structural.selection import CANDIDATE


def checked(matches: Records, corpus: Corpus, finder: str) -> Records:
    """Refuse matches that don't fit a corpus. Kernels trust them from here on."""
    if getattr(matches, "dtype", None) != MATCH or matches.ndim != 1:
        raise PipelineError(f"{finder}.find must give an array of MATCH.")
    pairs, confidence = matches["pair"], matches["confidence"]
    fits = (pairs >= 0) & (pairs < len(corpus)) & (confidence >= 0) & (confidence <= 1)
    for side, text in ("", corpus.source), ("target_", corpus.target):
        start, end = matches[f"{side}start"], matches[f"{side}end"]
        fits &= (start >= 0) & (start < end) & (end <= text.lengths.take(pairs, mode="clip"))
    for match in matches[~fits][:1]:
        raise PipelineError(
            f"{finder}.find gave {match}, which is empty, outside its pair, or not of confidence 0 to 1."
        )
    return matches


class Evidence(NamedTuple):
    """For each two words, the sum over the sources of their most confident match that has both."""

    cells: Ragged  # float32: a row for each pair, by source position and then by target position
    matches: Records  # MATCH, distinct
    strengths: Array  # of each match: the mean of its cells

    @classmethod
    def of(cls, found: Sequence[Records], corpus: Corpus) -> Evidence:
        """From the matches of each independent source."""
        widths = corpus.target.lengths
        offsets = offsets_of(corpus.source.lengths * widths)

        def cells_of(matches: Records) -> Ragged:
            width = (matches["target_end"] - matches["target_start"]).astype(np.int64)
            box = runs(np.zeros_like(width), width * (matches["end"] - matches["start"]))
            rows, columns = np.divmod(box.values, width[box.owners])
            own = matches.take(box.owners)
            places = (own["start"] + rows) * widths[own["pair"]] + own["target_start"] + columns
            return Ragged(offsets[own["pair"]] + places, box.offsets)

        total = np.zeros(offsets[-1], np.float32)
        for matches in found:
            cells, highest = cells_of(matches), np.zeros_like(total)
            np.maximum.at(highest, cells.values, matches["confidence"][cells.owners])
            total += highest
        matches = np.concatenate(found)
        cells = cells_of(matches)
        corners = cells.values[cells.offsets[:-1]] * len(total) + cells.values[cells.offsets[1:] - 1]
        distinct = np.unique(corners, return_index=True)[1]
        cells = cells.take(distinct)
        strengths = np.bincount(cells.owners, total[cells.values], cells.size) / cells.lengths
        return cls(Ragged(total, offsets), matches.take(distinct), strengths)

    def candidates(self, source: Forest, target: Forest) -> Ragged:
        """Each pair's matches that have a content word on both sides, strongest and then smallest first."""
        pairs, found = self.matches["pair"], np.zeros(len(self.matches), CANDIDATE)
        has_content, sizes = np.ones(len(found), np.bool_), np.zeros(len(found), np.int64)
        for side, forest in ("", source), ("target_", target):
            start = found[f"{side}start"] = forest.offsets[pairs] + self.matches[f"{side}start"]
            end = found[f"{side}end"] = forest.offsets[pairs] + self.matches[f"{side}end"]
            before = offsets_of(forest.roles == Role.CONTENT)
            has_content &= before[end] > before[start]
            sizes += end - start
        found["strength"] = self.strengths
        order = np.lexsort((sizes, -self.strengths, pairs))
        order = order[has_content[order]]
        return Ragged(found.take(order), pairs[order].searchsorted(np.arange(self.cells.size + 1)))
