"""Word alignment as the cheapest flow through a network (Gaussier 1998).

With a capacity of one for each word, a flow is an assignment. Source words join it one at a time, each along
the best path of words that displace each other, so it is the best for the words so far.
"""

from __future__ import annotations

from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import Array, Corpus, Int, Links, kernel
from phraseloom.plugins.aligners.matching.matcher import Matcher

_UNIT = 2**16
"""Gains are whole numbers of so many to the nat, so that no cycle can seem to gain by rounding."""
_NONE = -1


@attrs.frozen(kw_only=True)
class FlowNetwork(Matcher):
    """Finds the likeliest one-to-one links of each pair exactly, as a minimum-cost flow (Gaussier 1998).

    The costs are phraseloom's own: from how often words were linked, their stems and spelling, and the links
    around them. Any word may stay without a link. A pair's score is the log odds of its links, per word.
    """

    def match(self, corpus: Corpus, gains: Links) -> Array:
        source, target = gains.tokens(corpus)
        words, links = len(corpus.source.ids.values), np.arange(len(source))
        starts = source.searchsorted(np.arange(words + 1))
        held = np.full(len(corpus.target.ids.values), _NONE)
        network = _Network(source, target, np.ceil(gains.scores * _UNIT).astype(np.int64), starts, held)
        _assign(network, _Search(*np.full((5, words), _NONE)))
        return np.asarray(held[target] == links)


class _Network(NamedTuple):
    """The links of many pairs. Words are numbered through the corpus."""

    source: Array
    target: Array
    gains: Array
    starts: Array  # [source word]: its first link
    held: Array  # [target word]: the link that it has


class _Search(NamedTuple):
    """For each source word, the best path from the joining word that leaves it without a link."""

    root: Array  # the joining word that the rest is about
    value: Array  # what the path gains
    by: Array  # the link that displaces it
    waiting: Array  # the joining word, while it is in the queue
    queue: Array


@kernel
def _assign(network: _Network, search: _Search) -> None:
    for root in range(len(search.root)):
        word, link = _best_path(network, search, root)
        if link != _NONE:
            network.held[network.target[link]] = link
        while word != root:
            link = search.by[word]
            network.held[network.target[link]], word = link, network.source[link]


@kernel
def _best_path(network: _Network, search: _Search, root: Int) -> tuple[Int, Int]:
    """The last word of the path, and the link to a free word that it takes, if any (Bellman and Ford)."""
    best, end, head, tail = 0, (root, np.int64(_NONE)), 0, 1
    search.queue[0], search.value[root] = root, 0
    while head < tail:
        word = search.queue[head % len(search.queue)]
        search.waiting[word], head = _NONE, head + 1
        if search.value[word] > best:
            best, end = search.value[word], (word, np.int64(_NONE))
        for link in range(network.starts[word], network.starts[word + 1]):
            value, held = search.value[word] + network.gains[link], network.held[network.target[link]]
            if value <= best:  # The rest of a path can't gain, or the words so far would have taken it.
                continue
            if held == _NONE:
                best, end = value, (word, np.int64(link))
                continue
            rival, value = network.source[held], value - network.gains[held]
            if search.root[rival] != root or value > search.value[rival]:
                search.root[rival], search.value[rival], search.by[rival] = root, value, link
                if search.waiting[rival] != root:
                    search.waiting[rival], search.queue[tail % len(search.queue)] = root, rival
                    tail += 1
    return end
