import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom.errors import PipelineError
from phraseloom.grouping import Groups, join_keys, rank_keys, split_keys
from phraseloom.workers import Workers


@pytest.mark.parametrize("distinct", [False, True])
@pytest.mark.parametrize("size", [0, 1, 10, 300_000])
@pytest.mark.parametrize("highest", [0, 1, 1000, 2**63, 2**64 - 1])
def test_parts_hold_all_of_a_key_in_order_and_values_find_their_way_back(size, highest, distinct):
    keys = np.random.default_rng(0).integers(0, highest, size, np.uint64, endpoint=True)
    places = np.arange(size)
    groups = Groups.of(lambda run: (keys[run], places[run]), size, highest + 1, Workers(2), distinct=distinct)
    parts = list(groups.map(lambda *columns: columns))
    assert np.array_equal(np.concatenate([np.unique(own) for own, _ in parts]), np.unique(keys))
    assert all(np.array_equal(keys[found], own) and (np.diff(found) > 0).all() for own, found in parts)
    assert distinct or sum(len(own) for own, _ in parts) == size
    assert np.array_equal(groups.restore(np.concatenate([own for own, _ in parts])), keys)


def test_narrow_keys_may_be_distinct():
    keys = np.array([3, 1, 3, 2], np.int32)
    groups = Groups.of(lambda run: [keys[run]], 4, 4, Workers(1), distinct=True)
    assert [part.tolist() for part in groups.map(lambda own: own)] == [[3, 1, 2]]


@pytest.mark.parametrize("keys", [[0, 4], [-1, 0], [0.5, 1], [1]])
def test_keys_that_do_not_fit_never_reach_the_kernel(keys):
    with pytest.raises(PipelineError, match="Groups"):
        Groups.of(lambda run: [np.array(keys)], 2, 4, Workers(1))


@given(st.lists(st.integers(0, 5) | st.integers(0, 2**64 - 1)))
def test_ranks_equal_numpys(values):
    keys = np.array(values, np.uint64)
    _, firsts, ranks = np.unique(keys, return_index=True, return_inverse=True)
    assert [array.tolist() for array in rank_keys(keys)] == [ranks.tolist(), firsts.tolist()]


@given(st.lists(st.tuples(st.integers(0, 2**31 - 1), st.integers(0, 2**31 - 1))))
def test_joined_keys_sort_as_pairs(pairs):
    high, low = np.array(pairs, np.int32).reshape(-1, 2).T
    assert list(zip(*split_keys(np.sort(join_keys(high, low))))) == sorted(pairs)
