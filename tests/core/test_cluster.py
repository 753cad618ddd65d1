"""A real scheduler and two worker processes, on the loopback address."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import attrs
import numpy as np
import psutil
import pytest

from commands import run
from phraseloom import Corpus, Pipeline, Study, WordAligner, cluster, use_cluster
from phraseloom.api import Feature, PhraseloomError, Workers
from phraseloom.cli.demo import phrasebook
from phraseloom.workers import clusters

distributed = pytest.importorskip("distributed")
TRAIN, DEV, TEST = (Corpus.from_pairs(phrasebook(part)) for part in ("train", "dev", "test"))


@contextmanager
def started(folder, workers):
    """Gives the address and the scheduler's process."""
    file = folder / "scheduler.json"
    common = (
        "--scheduler-file",
        file,
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    )
    worker = "worker", "--nthreads", "1", "--no-nanny"
    with ExitStack() as stack:
        processes = []
        for command in ("scheduler", "--port", "0"), *[worker] * workers:
            process = subprocess.Popen([sys.executable, "-m", "dask", *command, *common], cwd=folder)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        with distributed.Client(scheduler_file=file, timeout=120) as client:
            client.wait_for_workers(workers, timeout=120)
        yield json.loads(file.read_text())["address"], processes[0]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with started(tmp_path_factory.mktemp("dask"), 2) as (address, _):
        yield address


def spread(work, count):
    return Workers(1, Pipeline(["ibm1"]).plugins).spread(work, range(count))


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    """So that the phrasebook is enough for many shards, and for arrays that go through the shared folder."""
    for name in (
        "aligners.em._SHARD_CELLS",
        "aligners.classic.em._SHARD_CELLS",
        "extractors.blocks._SHARD_CELLS",
    ):
        monkeypatch.setattr(f"phraseloom.plugins.{name}", 3000)
    monkeypatch.setattr("phraseloom.parcels._LARGE_ARRAY", 1000)
    monkeypatch.setattr("phraseloom.parcels._LARGE_VOCABULARY", 100)


def files(model, folder):
    model.save(folder)
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.*")}


def test_translations_and_their_phrases_are_the_local_ones(address, phrasebook_model):
    def translations():
        return [(t.text, t.score, t.phrases) for (t,) in phrasebook_model.translations(DEV.source.lines())]

    with use_cluster(address):
        remote = translations()
    assert remote == translations()


def test_a_classic_aligner_is_the_local_one(address, tmp_path):
    def train():
        return WordAligner.train(TRAIN, Pipeline(["ibm1"]), cache=False)

    with use_cluster(address):
        remote = train()
    assert files(remote, tmp_path / "remote") == files(train(), tmp_path / "local")


def test_extractors_with_models_of_their_own_give_the_local_table(address, tmp_path, monkeypatch):
    monkeypatch.setattr("phraseloom.plugins.extractors.meetings._SHARD_CELLS", 20_000)
    pipeline = Pipeline(["isa-links", "isa", "joint-phrases", "phrase-probability", "cube"])
    with use_cluster(address):
        remote = pipeline.train(TRAIN, cache=False)
    assert files(remote, tmp_path / "remote") == files(pipeline.train(TRAIN, cache=False), tmp_path / "local")


def test_a_study_has_the_local_scores(address):
    def scores():
        results = (
            Study(Pipeline.preset("fast"), seeds=1).toggle("ngram-lm").run(TRAIN, DEV, TEST, cache=False)
        )
        return [results[name].metrics["bleu"].scores for name in ("baseline", "without ngram-lm")]

    with use_cluster(address):
        remote = scores()
    assert np.array_equal(remote, scores())


def test_a_study_finds_files_from_here_and_outlives_a_variant_that_fails(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good").write_text("0-0\n" * len(DEV))
    (tmp_path / "bad").write_text("0-99\n" * len(DEV))
    study = Study(Pipeline(["given-links"], {"given-links": {"path": "good"}})).vary(
        "given-links.path", ["bad"]
    )
    with use_cluster(address):
        results = study.run_links(DEV, ["0-0"] * len(DEV), cache=False)
    assert results["baseline"].metrics["aer"].scores == [0]
    assert "outside its pair" in results["given-links.path=bad"].error


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_nothing_listens_and_nothing_is_left_after_an_interruption(address):
    def listening():
        return {c.laddr for c in psutil.Process().net_connections() if c.status == psutil.CONN_LISTEN}

    before, large = listening(), np.arange(1000)
    with suppress(KeyboardInterrupt), use_cluster(address):
        folder, results = clusters[-1].folder, spread(large.take, 1000)
        for _ in results:
            assert listening() == before
            raise KeyboardInterrupt
    results.close()  # As when a traceback has held it.
    assert (folder.exists(), clusters) == (False, [])


def test_a_worker_that_was_not_there_to_be_checked_checks_itself(tmp_path):
    with pytest.raises(PhraseloomError, match="joined late has another version"):
        cluster._work_on(tmp_path / "parcel", (("ibm1", "another digest"),), b"")


def test_a_lost_scheduler_ends_the_run(tmp_path):
    with started(tmp_path, 1) as (address, scheduler), use_cluster(address):
        results = spread(lambda _: np.zeros(500_000), 1000)
        next(results)
        scheduler.kill()
        with pytest.raises(PhraseloomError, match="scheduler was lost"):
            sum(results)


def test_a_plugin_that_workers_lack_is_named_before_any_work(address):
    @attrs.frozen
    class OnlyHere(Feature):
        def train(self, training):
            raise AssertionError("The work began.")

    with use_cluster(address), pytest.raises(PhraseloomError, match="lacks the plugin 'only-here'"):
        Pipeline.preset().add(OnlyHere).train(TRAIN, DEV)


def test_the_model_is_the_local_one_though_a_worker_is_killed_midway(address, tmp_path, monkeypatch):
    """The last test of the cluster, since it leaves one worker."""
    local, usual, labels = Pipeline.preset().train(TRAIN, DEV, cache=False), Workers.spread, []

    def killing(workers, work, shards, label=None):
        labels.append(label)
        for number, result in enumerate(usual(workers, work, shards, label)):
            if (len(labels), number) == (4, 0):
                with distributed.Client(address, set_as_default=False) as client:
                    os.kill(min(client.run(os.getpid).values()), 9)
            yield result

    monkeypatch.setattr(Workers, "spread", killing)
    with use_cluster(address):
        remote = Pipeline.preset().train(TRAIN, DEV, cache=False)
        assert Workers(1, remote.pipeline.plugins).width == 1
    assert "Extracting phrases" in labels
    assert files(remote, tmp_path / "remote") == files(local, tmp_path / "local")


def test_an_empty_address_starts_nothing(tmp_path):
    (tmp_path / "pairs").write_text("a ||| b\n")
    assert "address is empty" in run("align", tmp_path / "pairs", "--cluster", "", status=1)[1]
