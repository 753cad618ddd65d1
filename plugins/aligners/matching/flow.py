"""Word alignment as the cheapest flow through a network (Gaussier 1998)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import Array, Corpus, Links, shards
from phraseloom.plugins.aligners.matching.matcher import Matcher, tokens_of

_WORDS_PER_PROBLEM = 2000
"""Pairs are solved many at a time, to spare calls. The solver slows down on larger problems."""
_UNIT = 2**16
"""Costs are whole numbers of so many to the nat, which leaves the solver no rounding errors."""


@attrs.frozen(kw_only=True)
class FlowNetwork(Matcher):
    """Finds the likeliest one-to-one links of each pair exactly, as a minimum-cost flow (Gaussier 1998).

    Words are judged by how often they were linked, by their stems and spelling, and by the links around them.
    Any word may stay without a link. A pair's score is the log odds of its links, per word.
    """

    def match(self, corpus: Corpus, gains: Links) -> Array:
        parts = shards(corpus.source.lengths, _WORDS_PER_PROBLEM)
        return np.concatenate([_assign(corpus.take(rows), gains.take(rows)) for rows in parts])


def _assign(corpus: Corpus, gains: Links) -> Array:
    """With unit capacities the flow is an assignment. Each source word has an empty word of its own."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    source, target = tokens_of(corpus, gains)
    words, targets = np.arange(len(corpus.source.ids.values)), len(corpus.target.ids.values)
    savings = np.concatenate([np.ceil(gains.scores * _UNIT, dtype=np.float64), np.zeros(len(words))])
    edges = np.concatenate([[source, target], [words, targets + words]], axis=1, dtype=np.int32)
    costs = csr_array(
        (savings.max(initial=0) + 1 - savings, tuple(edges)), (len(words), targets + len(words))
    )
    _, partners = min_weight_full_bipartite_matching(costs)
    return np.asarray(partners[source] == target)
