import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom.grouping import join_keys, partition, rank_keys, split_keys


@pytest.mark.parametrize("size", [1, 10, 300_000])
@pytest.mark.parametrize("highest", [0, 1, 1000, 2**63, 2**64 - 1])
def test_parts_hold_every_place_in_order_of_key(size, highest):
    keys = np.random.default_rng(0).integers(0, highest, size, np.uint64, endpoint=True)
    parts = partition(keys)
    places = [part[np.argsort(keys[part], kind="stable")] for part in parts]
    assert np.array_equal(np.concatenate(places), np.argsort(keys, kind="stable"))
    assert sum(len(np.unique(keys[part])) for part in parts) == len(np.unique(keys))


@given(st.lists(st.integers(0, 5) | st.integers(0, 2**64 - 1)))
def test_ranks_equal_numpys(values):
    keys = np.array(values, np.uint64)
    _, firsts, ranks = np.unique(keys, return_index=True, return_inverse=True)
    assert [array.tolist() for array in rank_keys(keys)] == [ranks.tolist(), firsts.tolist()]


@given(st.lists(st.tuples(st.integers(0, 2**31 - 1), st.integers(0, 2**31 - 1))))
def test_joined_keys_sort_as_pairs(pairs):
    high, low = np.array(pairs, np.int32).reshape(-1, 2).T
    assert list(zip(*split_keys(np.sort(join_keys(high, low))))) == sorted(pairs)
