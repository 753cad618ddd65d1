"""From the correspondences of one sentence pair to links between its words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array
from phraseloom.plugins.aligners.structural.forest import Forest, Role

P = dict(
    grow=0.3,
    func=1.2,
    node=0.7,
    beside=0.4,
    role=0.6,
    compound=1,
    tcompound=1,
    aux=1,
    mark=1,
    inner=0.9,
    mixed=0.3,
)
_ATTACHED = 0.25
"""The score of a link that only the trees speak for."""


class Side(NamedTuple):
    """The tree of one sentence, and each word's links so far."""

    heads: list[int]
    roles: list[int]
    nodes: list[int]
    is_tight: list[bool]  # whether a word is in one phrase with its head
    linked: list[set[int]]

    @classmethod
    def each(cls, forest: Forest, is_tight: Array) -> Iterator[Side]:
        firsts = np.repeat(forest.offsets[:-1], np.diff(forest.offsets))
        heads = np.maximum(forest.heads - firsts, -1)
        columns = [column.tolist() for column in (heads, forest.roles, forest.nodes() - firsts, is_tight)]
        for start, end in zip(forest.offsets.tolist(), forest.offsets[1:].tolist()):
            heads, roles, nodes, tight = (column[start:end] for column in columns)
            yield cls(heads, roles, nodes, tight, [set() for _ in heads])


class Linker:
    """Links the words of one pair, the surest first."""

    def __init__(self, source: Side, target: Side, cells: Array) -> None:
        self.source, self.target = source, target
        self.cells = cells.reshape(len(source.heads), -1)
        self.evidence: list[list[float]] = self.cells.tolist()
        self.links: dict[tuple[int, int], float] = {}

    def words(self, boxes: Sequence[tuple[int, int, int, int]]) -> dict[tuple[int, int], float]:
        """The score of each link, given the half-open source and target spans of each correspondence."""
        for start, end, target_start, target_end in boxes:
            self._fill(range(start, end), range(target_start, target_end))
        rows, columns = np.nonzero(self.cells)
        order = np.argsort(-self.cells[rows, columns], kind="stable")
        proposed = list(zip(rows[order].tolist(), columns[order].tolist()))
        self._grow(proposed, True)
        self._attach_compounds()
        self._pair_function_words(proposed)
        self._grow(proposed, False)
        self._attach_function_words()
        return self.links

    def _link(self, i: int, j: int) -> None:
        self.links[i, j] = min(max(self.evidence[i][j], _ATTACHED), 1)
        self.source.linked[i].add(j)
        self.target.linked[j].add(i)

    def _fill(self, rows: range, columns: range) -> None:
        """Inside a correspondence, each word takes the words that it has most evidence for."""
        evidence = self.evidence
        for i, j in product(rows, columns):
            best = min(max(evidence[i][k] for k in columns), max(evidence[k][j] for k in rows))
            if evidence[i][j] >= P["inner"] * best:
                self._link(i, j)

    def _grow(self, proposed: Sequence[tuple[int, int]], content: bool) -> None:
        """A free word joins the word beside it, if a finder proposed that."""
        ours, theirs = self.source.linked, self.target.linked
        for _ in range(2):
            for i, j in proposed:
                if self.evidence[i][j] < P["grow"]:
                    break
                if content and (self.source.roles[i] or self.target.roles[j]):
                    continue
                if (not ours[i] and theirs[j] & {i - 1, i + 1}) or (
                    not theirs[j] and ours[i] & {j - 1, j + 1}
                ):
                    self._link(i, j)

    def _attach_compounds(self) -> None:
        for side, flip, on in (self.source, False, P["compound"]), (self.target, True, P["tcompound"]):
            for word in reversed(range(len(side.heads))):
                if on and not side.linked[word] and not side.roles[word]:
                    for other in word + 1, word - 1:
                        if 0 <= other < len(side.heads) and side.linked[other] and not side.roles[other]:
                            up = side.is_tight[word] and side.heads[word] == other
                            down = side.is_tight[other] and side.heads[other] == word
                            sib = (
                                side.is_tight[other]
                                and side.is_tight[word]
                                and side.heads[other] == side.heads[word]
                            )
                            if (on & 1 and up) or (on & 2 and down) or (on & 4 and sib):
                                for k in list(side.linked[other]):
                                    self._link(*((k, word) if flip else (word, k)))
                                break

    def _pair_function_words(self, proposed: Sequence[tuple[int, int]]) -> None:
        source, target = self.source, self.target
        nodes = {(source.nodes[i], target.nodes[j]) for i, j in self.links}
        around = {*self.links, (-1, -1), (len(source.heads), len(target.heads))}
        ours, theirs = ([w for w, role in enumerate(side.roles) if role] for side in (source, target))
        alike = [
            (i, j)
            for i in ours
            for j in theirs
            if source.roles[i] == target.roles[j] and (source.nodes[i], target.nodes[j]) in nodes
        ]
        scored = []
        for i, j in {*proposed, *alike}:
            if (source.roles[i] or target.roles[j]) and not source.linked[i] and not target.linked[j]:
                score = self.evidence[i][j] + P["node"] * ((source.nodes[i], target.nodes[j]) in nodes)
                score += P["role"] * (source.roles[i] == target.roles[j])
                score -= P["mixed"] * (not source.roles[i] or not target.roles[j])
                score += P["beside"] * sum(
                    (
                        (i - 1, j - 1) in around,
                        (i + 1, j + 1) in around,
                        (i - 1, j + 1) in around,
                        (i + 1, j - 1) in around,
                    )
                )
                if score >= P["func"]:
                    scored.append((-score, i, j))
        for _, i, j in sorted(scored):
            if not source.linked[i] and not target.linked[j]:
                self._link(i, j)

    def _attach_function_words(self) -> None:
        for side, other, flip in (self.source, self.target, False), (self.target, self.source, True):
            for word, role in enumerate(side.roles):
                if side.linked[word] or not word or not side.linked[word - 1]:
                    continue
                follows = side.nodes[word] == side.nodes[word - 1]
                verbal = side.roles[word - 1] in (Role.AUXILIARY, Role.ENDING)
                if follows and (
                    role == Role.ENDING
                    or (P["aux"] and role == Role.AUXILIARY)
                    or (P["mark"] and role == Role.MARKER and verbal)
                ):
                    for k in list(side.linked[word - 1]):
                        self._link(*((k, word) if flip else (word, k)))
