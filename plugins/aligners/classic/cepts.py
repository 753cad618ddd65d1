"""One alignment of one pair, as the fertility models see it, and the changes that lead to its neighbours.

A cept is a given word with the words that it generates. The empty word comes after the others.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import POSITION, Array, Int, kernel
from phraseloom.plugins.aligners.classic.grids import Grid, Grids

NEIGHBOUR = np.dtype(
    [
        ("word", POSITION),  # the generated position that changes its link
        ("link", POSITION),  # to this
        ("partner", POSITION),  # the position that takes its old link in a swap, or `NOBODY` in a move
        ("weight", np.float64),
    ],
    align=True,
)
NOBODY = -1


class Cepts(NamedTuple):
    """The inverse of a grid's links, with room for any pair of a shard."""

    sizes: Array  # int64[i]: fertilities
    members: Array  # int16[i, fertility]: generated positions, ascending

    @classmethod
    def room_for(cls, grids: Grids) -> Cepts:
        given, generated = (side.lengths.max(initial=0) + 1 for side in (grids.given, grids.generated))
        return cls(np.empty(given, np.int64), np.empty((given, generated), POSITION))


@kernel
def open_cepts(cepts: Cepts, grid: Grid) -> None:
    for i in range(len(grid.given) + 1):
        cepts.sizes[i] = 0
    for j, i in enumerate(grid.links):
        cepts.members[i, cepts.sizes[i]] = j
        cepts.sizes[i] += 1


@kernel
def change(cepts: Cepts, links: Array, word: Int, link: Int, partner: Int) -> Int:
    """Make a move or a swap, and return the word's old link. The same change with that link undoes it."""
    old = links[word]
    _relink(cepts, links, word, link)
    if partner != NOBODY:
        _relink(cepts, links, partner, old)
    return old


@kernel(inline=True)
def _relink(cepts: Cepts, links: Array, j: Int, new: Int) -> None:
    sizes, members = cepts
    old, links[j] = np.uint64(links[j]), new
    sizes[old] -= 1
    for k in range(sizes[old]):
        members[old, k] = members[old, k + (members[old, k] >= j)]
    i = np.uint64(new)
    k = sizes[i]
    while k and members[i, k - 1] > j:
        members[i, k] = members[i, k - 1]
        k -= 1
    members[i, k] = j
    sizes[i] += 1
