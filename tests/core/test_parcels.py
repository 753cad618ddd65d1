import numpy as np
import pytest

from phraseloom import memory
from phraseloom.api import gather
from phraseloom.storage import read_tree, write_tree

parcels = pytest.importorskip("phraseloom.parcels")


def sent(depot, value):
    return parcels.open_parcel(depot.pack(value).path)[0]


def test_a_mapped_array_that_has_changed_is_sent_again(tmp_path, monkeypatch):
    monkeypatch.setattr("phraseloom.spools._SHARE", 1e-8)
    depot, table = parcels.Depot(tmp_path), gather([np.zeros(10_000)])
    assert memory.mapping_of(table) is not None
    for value in 1, 2:
        table[:] = value
        assert (sent(depot, [table])[0] == value).all()


def test_a_stored_array_is_read_once_and_an_equal_one_written_once(tmp_path, monkeypatch):
    write_tree(tmp_path / "stage", np.arange(10_000))
    depot, stored = parcels.Depot(tmp_path), read_tree(tmp_path / "stage")
    first = depot.pack([stored, stored.copy()])
    monkeypatch.delattr(parcels, "_digest")
    assert len(first.contents) == 1
    assert depot.pack([stored]).contents.keys() == first.contents.keys()


def test_only_the_last_parcel_is_kept_and_no_folder_is_used_twice(tmp_path):
    depot = parcels.Depot(tmp_path)
    folders = [next(iter(depot.pack([np.full(10_000, value)]).contents)) for value in (1, 2, 1)]
    assert len(set(folders)) == 3
    assert [str(entry) for entry in tmp_path.iterdir() if entry.is_dir()] == folders[-1:]
