import resource
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom import Corpus, Pipeline, limit_memory, memory
from phraseloom.api import Feature, Links, PipelineError, Ragged, Text, gather
from phraseloom.cli.demo import phrasebook
from phraseloom.spools import spilled

ROWS = st.lists(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=4), max_size=4)


@pytest.fixture
def all_on_disk(monkeypatch):
    """As if every array were large, and the process always over its budget."""
    monkeypatch.setattr("phraseloom.spools._SHARE", 1e-8)
    monkeypatch.setattr("phraseloom.memory._GROWTH", -1)


@given(st.lists(ROWS, min_size=1, max_size=4), st.sampled_from([1e-10, 1e-8, 1e-2]))
def test_gathered_links_equal_those_made_at_once(parts, share):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("phraseloom.spools._SHARE", share)
        links, counts = gather((Links.from_pairs(rows), np.full((len(rows), 2), 7)) for rows in parts)
    whole = [sorted(set(row)) for rows in parts for row in rows]
    assert [links[row] for row in range(len(links))] == whole
    assert counts.tolist() == [[7, 7]] * len(whole)


def test_offsets_are_carried_on_in_a_dictionary_and_equal_vocabularies_are_one():
    parts = [Text.from_lines(["a b", "b"]) for _ in range(2)]
    assert gather(parts).lines() == ["a b", "b"] * 2
    assert gather(part.ids._asdict() for part in parts)["offsets"].tolist() == [0, 2, 3, 5, 6]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([Text.from_lines(["a"]), Text.from_lines(["b"])], "differ in Vocabulary"),
        ([(np.ones(1), 1), (np.ones(1), 2)], "differ in int"),
        ([np.zeros(0, np.int64), np.array([0.5])], r"float64\[1\] to int64\[0\]"),
        ([np.zeros(1, np.int32), np.array([2**40])], "same type"),
        ([np.zeros((1, 2)), np.zeros((1, 1)), np.zeros((1, 3))], "same type"),
        ([Ragged(np.arange(3), np.array([1, 3]))], "start at 1"),
        ([], "at least one"),
    ],
)
def test_parts_that_cannot_be_joined_are_refused(parts, cause):
    with pytest.raises(PipelineError, match=cause):
        gather(parts)


def test_a_budget_beyond_the_machine_reserves_nothing_vast():
    with limit_memory("9999T"):
        assert gather([np.arange(2)] * 2).tolist() == [0, 1, 0, 1]


def test_what_a_plugin_wrote_to_a_mapping_of_its_own_is_not_handed_back(tmp_path):
    np.save(file := tmp_path / "zeros.npy", np.zeros(10_000))

    class Mapping(Feature):
        def train(self, training):
            values = np.load(file, mmap_mode="c")
            values += 1
            return {"values": values}

    pipeline = Pipeline.preset().remove("mira").add(Mapping)
    model = pipeline.train(Corpus.from_pairs([("sí", "yes")]), cache=False)
    memory.release()
    assert model.learned["mapping"]["values"].all()


def test_only_large_arrays_are_spilled():
    with limit_memory("256MiB"):
        tree = spilled({"large": Ragged(np.arange(10**6), np.array([0, 10**6])), "name": "x"})
    assert memory.mapping_of(tree["large"].values) is not None
    assert memory.mapping_of(tree["large"].offsets) is None
    assert (tree["large"].values.sum(), tree["name"]) == (10**6 * (10**6 - 1) // 2, "x")


def test_a_model_is_the_same_from_disk_and_in_small_pieces(tmp_path, request, monkeypatch):
    def saved(name, cache=False):
        model = Pipeline.preset().remove("mira").train(Corpus.from_pairs(phrasebook("train")), cache=cache)
        model.save(folder := tmp_path / name)
        return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.*")}

    whole = saved("whole")
    request.getfixturevalue("all_on_disk")
    monkeypatch.setattr("phraseloom.table._ROWS_PER_PIECE", 500)
    monkeypatch.setattr("phraseloom.lookup._PHRASES_PER_SHARD", 300)
    monkeypatch.setattr("phraseloom.grouping._PART", 100)
    assert saved("pieces") == whole
    monkeypatch.setattr("phraseloom.cache.cache_folder", lambda: tmp_path)
    assert saved("through the cache", cache=True) == whole


@pytest.mark.skipif(sys.platform != "linux", reason="other systems may keep the pages")
def test_reading_a_large_array_leaves_little_of_it_in_memory():
    script = """
import time, numpy as np, psutil
from phraseloom import limit_memory
from phraseloom.api import gather
with limit_memory("256MiB"):
    large = gather(np.ones(1 << 20, np.uint8) for _ in range(200))
    before = psutil.Process().memory_info().rss
    assert large[::4096].sum(dtype=int) == 200 << 8
    while psutil.Process().memory_info().rss > before + (50 << 20):
        time.sleep(0.01)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_a_full_disk_is_named():
    script = "import numpy as np, phraseloom.api as api; api.gather(np.ones(1 << 20) for _ in range(9))"
    done = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert "File too large. A large corpus needs room there" in done.stderr


@pytest.mark.parametrize(
    ("text", "size"),
    [("1GiB", 2**30), ("4g", 2**32), ("1.5 GB", 15 * 10**8), ("512M", 2**29), (2**31, 2**31)],
)
def test_sizes(text, size):
    assert memory.parse_size(text) == size


@pytest.mark.parametrize("text", ["4", "", "-1G", "lots", "1MiB", "1e9G", 4])
def test_bad_sizes_are_refused(text):
    with pytest.raises(PipelineError, match="memory must be"):
        memory.parse_size(text)
