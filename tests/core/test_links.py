import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phraseloom.links import Alignment, Links
from phraseloom.spools import gather

rows = st.lists(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9))).map(sorted), max_size=5)


@given(rows, rows)
def test_links_behave_as_lists_of_pairs(first, second):
    links, both = Links.concatenate([Links.from_pairs(first), Links.from_pairs(second)]), first + second
    assert list(links) == both
    assert list(links.take(np.arange(len(both))[::-1])) == both[::-1]
    assert list(links.take(range(len(first), len(both)))) == second
    assert list(links.keep(links.source < links.target)) == [
        [(i, j) for i, j in row if i < j] for row in both
    ]


def test_alignments_are_joined_field_by_field():
    parts = [Alignment(*(Links.from_pairs([[(n, k)]]) for k in range(3)), np.array([n])) for n in range(2)]
    joined = gather(parts)
    for k, links in enumerate([joined.forward, joined.reverse, joined.candidates]):
        assert list(links) == [[(0, k)], [(1, k)]]
    assert joined.scores.tolist() == [0, 1]
