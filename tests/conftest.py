import pytest
from hypothesis import settings

from phraseloom import Corpus, Pipeline
from phraseloom.cli.demo import phrasebook
from support import SHARED

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not SHARED.is_dir():
        pytest.skip("needs ../shared")


@pytest.fixture(scope="session")
def phrasebook_model():
    """The default pipeline, trained and tuned on the demo's corpus."""
    train, dev = (Corpus.from_pairs(phrasebook(part)) for part in ("train", "dev"))
    return Pipeline.preset().train(train, dev, cache=False)


@pytest.fixture(autouse=True)
def stage_cache(tmp_path, monkeypatch):
    """Each test has a stage cache of its own. Compiled kernels stay in the user's cache."""
    monkeypatch.setattr("phraseloom.cache.cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache" / "stages"
