"""From the correspondences of sentence pairs to links between their words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple, TypeAlias

import numpy as np

from phraseloom.api import POSITION, Array, Links, Ragged, lengths_of, offsets_of
from phraseloom.plugins.aligners.structural.forest import Forest, Role

Link: TypeAlias = tuple[int, int]

_UNPROPOSED = 0.25
"""The least score of a link. One that only the trees speak for has this."""
_NEARLY = 0.9
_ENOUGH_TO_GROW = 0.45
_ENOUGH_TO_PAIR, _IN_LINKED_NODES, _OF_ONE_ROLE, _BESIDE_A_LINK = 1.5, 0.7, 0.4, 0.4
"""What a link of a function word needs, and what adds to the finders' evidence for it."""
_DIAGONALS = (-1, -1), (-1, 1), (1, -1), (1, 1)
_VERBAL = Role.ENDING, Role.AUXILIARY
_UNPAIRED = Role.ENDING, Role.SILENT


def link_words(source: Forest, target: Forest, cells: Ragged, chosen: Ragged, by_phrase: bool) -> Links:
    """The links of some pairs, given the finders' evidence and the chosen candidates of each."""
    edges = [
        chosen.values[f"{side}{edge}"] - forest.offsets[chosen.owners]
        for side, forest in (("", source), ("target_", target))
        for edge in ("start", "end")
    ]
    boxes = Ragged(np.column_stack(edges), chosen.offsets).rows()
    linkers = map(_Linker, _Side.each(source), _Side.each(target), map(cells.row, range(cells.size)), boxes)
    rows = list(map(_Linker.phrases if by_phrase else _Linker.words, linkers))
    positions = np.array([link for row in rows for link in row], POSITION).reshape(-1, 2).T.copy()
    scores = np.array([score for row in rows for score in row.values()], np.float32)
    return Links(positions[0], positions[1], scores, offsets_of(lengths_of(rows)))


class _Side(NamedTuple):
    """The tree of one sentence, and each word's links so far."""

    heads: list[int]
    roles: list[int]
    nodes: list[int]
    weights: list[int]
    is_number: list[bool]
    linked: list[set[int]]

    @classmethod
    def each(cls, forest: Forest) -> Iterator[_Side]:
        firsts = np.repeat(forest.offsets[:-1], np.diff(forest.offsets))
        columns = (
            forest.heads - firsts,
            forest.roles,
            forest.nodes() - firsts,
            forest.weights,
            forest.is_number,
        )
        for start, end in pairwise(forest.offsets.tolist()):
            yield cls._make(
                [*(column[start:end].tolist() for column in columns), [set() for _ in range(start, end)]]
            )

    def join(self, word: int, other: _Side, words: Iterable[int]) -> None:
        """Link a word to some of the other side's."""
        for partner in list(words):
            self.linked[word].add(partner)
            other.linked[partner].add(word)

    def is_compound(self, word: int, neighbour: int) -> bool:
        """Whether an edge of length 1 joins two words, or the first is the counter of a number before it."""
        is_counter = neighbour < word and self.is_number[neighbour]
        return any(
            self.weights[one] == 1 and (self.heads[one] == other or is_counter)
            for one, other in ((word, neighbour), (neighbour, word))
        )

    def tail(self, word: int) -> tuple[range, range]:
        """The endings that follow a word, and then its auxiliaries with whatever is between them."""
        roles, middle = [*self.roles[word + 1 :], Role.CONTENT], 0
        while roles[middle] == Role.ENDING:
            middle += 1
        end = middle
        while roles[end] in _VERBAL or (end and roles[end] == Role.MARKER and roles[end + 1] in _VERBAL):
            if self.nodes[word + 1 + end] != self.nodes[word]:
                break
            end += 1
        return range(word + 1, word + 1 + middle), range(word + 1 + middle, word + 1 + end)


class _Linker:
    """Links the words of one pair, the surest first."""

    def __init__(self, source: _Side, target: _Side, cells: Array, boxes: Iterable[Sequence[int]]) -> None:
        self._source, self._target = source, target
        cells = cells.reshape(len(source.heads), -1)
        self._evidence: list[list[float]] = cells.tolist()
        rows, columns = np.nonzero(cells >= _ENOUGH_TO_GROW)
        order = np.argsort(-cells[rows, columns], kind="stable")
        likely = list(zip(rows[order].tolist(), columns[order].tolist()))
        both_ways = (source, target), (target, source)

        for start, end, target_start, target_end in boxes:
            self._fill(range(start, end), range(target_start, target_end))
        self._grow([(i, j) for i, j in likely if not source.roles[i] and not target.roles[j]])
        for side, other in both_ways:
            _attach_compounds(side, other)
            _attach_tails(side, other)
        self._pair_function_words()
        self._grow([(i, j) for i, j in likely if self._may_link(i, j)])
        for side, other in both_ways:
            _attach_stragglers(side, other)

    def words(self) -> dict[Link, float]:
        """The score of each link, in order."""
        return self._scored(self._links())

    def phrases(self) -> dict[Link, float]:
        """Links between all the words of nodes whose content words are linked, but for their punctuation."""
        source, target = self._source, self._target
        nodes = self._nodes((i, j) for i, j in self._links() if not source.roles[i] and not target.roles[j])
        ours, theirs = ([w for w, r in enumerate(s.roles) if r != Role.PUNCTUATION] for s in (source, target))
        return self._scored(
            (i, j) for i, j in product(ours, theirs) if (source.nodes[i], target.nodes[j]) in nodes
        )

    def _scored(self, links: Iterable[Link]) -> dict[Link, float]:
        return {(i, j): min(max(self._evidence[i][j], _UNPROPOSED), 1) for i, j in links}

    def _links(self) -> list[Link]:
        return [(i, j) for i, own in enumerate(self._source.linked) for j in sorted(own)]

    def _nodes(self, links: Iterable[Link]) -> set[Link]:
        return {(self._source.nodes[i], self._target.nodes[j]) for i, j in links}

    def _may_link(self, i: int, j: int) -> bool:
        """A determiner is never taken for another kind of function word."""
        ours, theirs = roles = self._source.roles[i], self._target.roles[j]
        return Role.SILENT not in roles and not (Role.DETERMINER in roles and ours != theirs and all(roles))

    def _fill(self, rows: range, columns: range) -> None:
        """Inside a correspondence, each word takes the words that it has most evidence for."""
        evidence = self._evidence
        for i, j in product(rows, columns):
            best = min(max(evidence[i][k] for k in columns), max(evidence[k][j] for k in rows))
            if evidence[i][j] >= _NEARLY * best and self._may_link(i, j):
                self._source.join(i, self._target, [j])

    def _grow(self, proposed: Sequence[Link]) -> None:
        """A free word shares a link with the word beside it, if a finder proposed that."""
        ours, theirs = self._source.linked, self._target.linked
        for i, j in [*proposed, *proposed]:
            if (not ours[i] and theirs[j] & {i - 1, i + 1}) or (not theirs[j] and ours[i] & {j - 1, j + 1}):
                self._source.join(i, self._target, [j])

    def _pair_function_words(self) -> None:
        """Function words are too common for the finders alone, so where they stand counts too."""
        source, target, links = self._source, self._target, self._links()
        nodes, ends = self._nodes(links), [(-1, -1), (len(source.heads), len(target.heads))]
        corners = Counter((i + down, j + across) for i, j in links + ends for down, across in _DIAGONALS)
        ours, theirs = (
            {word for word, role in enumerate(side.roles) if not side.linked[word] and role not in _UNPAIRED}
            for side in (source, target)
        )
        scored = []
        for i, j in product(ours, theirs):
            evidence, is_alike = self._evidence[i][j], source.roles[i] == target.roles[j]
            if (evidence or is_alike) and (source.roles[i] or target.roles[j]):
                score = evidence + _OF_ONE_ROLE * is_alike + _BESIDE_A_LINK * corners.get((i, j), 0)
                score += _IN_LINKED_NODES * ((source.nodes[i], target.nodes[j]) in nodes)
                if score >= _ENOUGH_TO_PAIR and self._may_link(i, j):
                    scored.append((-score, i, j))
        for _, i, j in sorted(scored):
            if not source.linked[i] and not target.linked[j]:
                source.join(i, target, [j])


def _attach_compounds(side: _Side, other: _Side) -> None:
    """A free part of a compound shares the links of the part beside it."""
    content = {word for word, role in enumerate(side.roles) if not role}
    for word in sorted(content, reverse=True):
        for beside in word + 1, word - 1:
            if not side.linked[word] and beside in content and side.is_compound(word, beside):
                side.join(word, other, side.linked[beside])


def _attach_tails(side: _Side, other: _Side) -> None:
    """Endings go with their word. Its auxiliaries go with its translation's or, lacking any, with it."""
    for word, (role, following) in enumerate(pairwise(side.roles)):
        if not role and following in _VERBAL and (partners := side.linked[word]):
            nodes = {other.nodes[partner] for partner in partners}
            theirs = [
                place
                for place, kind in enumerate(other.roles)
                if kind == Role.AUXILIARY and other.nodes[place] in nodes and not other.linked[place]
            ]
            for places, words in zip(side.tail(word), (partners, theirs or partners)):
                for place in places:
                    side.join(place, other, () if side.linked[place] else words)


def _attach_stragglers(side: _Side, other: _Side) -> None:
    """What is still free of a verb's tail shares the links of the word before it."""
    for word, (before, role) in enumerate(pairwise(side.roles), 1):
        is_verbal = role in _VERBAL or (role == Role.MARKER and before in _VERBAL)
        if is_verbal and not side.linked[word] and side.nodes[word] == side.nodes[word - 1]:
            side.join(word, other, side.linked[word - 1])
