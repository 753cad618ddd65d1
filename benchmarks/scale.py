"""Train on ever more pairs, under a memory budget and on a cluster, and report time, memory and disk."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import threading
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, count, islice
from pathlib import Path

from harness import PHRASELOOM, header, row, run
from phraseloom.api import read_lines

COMMON, RENAMED = 100, 3
"""In each further copy of the corpus, one word type in `RENAMED` is a new word, unless among the `COMMON`."""


def varied(lines: list[str]) -> Iterator[str]:
    """The lines, and then endless copies in which the vocabulary and the phrases keep growing."""
    yield from lines
    words = [word for word, _ in Counter(chain.from_iterable(map(str.split, lines))).most_common()[COMMON:]]
    for copy in count(1):
        new = {
            w: f"{w}{'xq'[copy % 2] * copy}"
            for w in words
            if zlib.crc32(f"{copy} {w}".encode()) % RENAMED == 0
        }
        yield from (" ".join([new.get(word, word) for word in line.split()]) for line in lines)


@contextmanager
def dask_cluster(work: Path) -> Iterator[tuple[str, subprocess.Popen]]:
    """A scheduler and two workers of one thread, on the loopback address. Gives the address and a worker."""
    from distributed import Client

    file = work / "scheduler.json"
    file.unlink(missing_ok=True)
    common = (
        "--scheduler-file",
        file,
        "--host",
        "127.0.0.1",
        "--dashboard-address",
        "127.0.0.1:0",
        "--no-dashboard",
    )
    worker = "worker", "--nthreads", "1", "--no-nanny"
    with ExitStack() as stack:
        for command in ("scheduler", "--port", "0"), worker, worker:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *command, *common], stderr=subprocess.DEVNULL
            )
            stack.callback(process.kill)
        with Client(scheduler_file=file, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads(file.read_text())["address"], process


@contextmanager
def watching_disk(work: Path) -> Iterator[list[int]]:
    """Give a list whose one item is the most bytes by which the disk has filled."""
    start, most, done = shutil.disk_usage(work).used, [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            most[0] = max(most[0], shutil.disk_usage(work).used - start)

    threading.Thread(target=watch, daemon=True).start()
    yield most
    done.set()


def train(name: str, pairs: int, given: argparse.Namespace, *flags: object) -> None:
    work, model = given.work, given.work / "model"
    files = [work / f"{pairs}.{side}" for side in ("source", "target")]
    for file, text in zip(files, given.corpus):
        if not file.exists():
            with file.open("w", encoding="utf-8") as output:
                output.writelines(f"{line}\n" for line in islice(varied(list(read_lines(text))), pairs))
    os.sync()
    with watching_disk(work) as disk:
        done = run(
            *PHRASELOOM, "train", *files, "--dev", *given.dev, "-o", model, "--no-cache", *flags, work=work
        )
    print(done.notices, file=sys.stderr)
    size = sum(file.stat().st_size for file in model.rglob("*"))
    digest = json.loads((model / "manifest.json").read_text())["digest"][:8]  # It covers every array.
    weights = zlib.crc32((model / "weights.toml").read_bytes())
    row(
        name,
        pairs,
        done.seconds,
        round(done.mebibytes),
        size / 2**30,
        disk[0] / 2**30,
        f"{digest}-{weights:08x}",
    )
    shutil.rmtree(model)


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags are passed to `phraseloom train`."
    )
    parser.add_argument("corpus", type=path, nargs=2, help="the source and the target")
    parser.add_argument("--dev", type=path, nargs=2, required=True)
    parser.add_argument("--work", type=path, required=True, help="a folder on the same disk as the cache")
    parser.add_argument("--pairs", type=int, nargs="+", required=True, help="past the corpus, it is varied")
    parser.add_argument("--budget", help="train on the last size again, with this --memory")
    parser.add_argument(
        "--dask", action="store_true", help="and on a cluster, once whole and once losing a worker"
    )
    given, flags = parser.parse_known_args()
    given.work.mkdir(parents=True, exist_ok=True)
    run(*PHRASELOOM, "demo", work=given.work)
    header("run", "pairs", "seconds", "MiB", "model, GiB", "disk at most, GiB", "the model's digest")
    for pairs in given.pairs:
        started = time.perf_counter()
        train("local", pairs, given, *flags)
    seconds = time.perf_counter() - started
    if given.budget:
        train(f"--memory {given.budget}", pairs, given, *flags, "--memory", given.budget)
    if given.dask:
        with dask_cluster(given.work) as (address, worker):
            train("cluster", pairs, given, *flags, "--cluster", address)
            threading.Timer(seconds / 5, worker.kill).start()
            train("cluster, a worker killed", pairs, given, *flags, "--cluster", address)


if __name__ == "__main__":
    main()
