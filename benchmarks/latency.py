"""How long the user waits for small things, through the command line and in Python."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import PHRASELOOM, header, row, run
from phraseloom import Model, WordAligner


def mean_seconds(work: Callable[..., object], *columns: list[str]) -> float:
    work(*(column[0] for column in columns))
    started = time.perf_counter()
    for arguments in zip(*columns):
        work(*arguments)
    return (time.perf_counter() - started) / len(columns[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("source", type=Path, help="text that the model wasn't trained on")
    parser.add_argument("target", type=Path, help="its translation")
    given = parser.parse_args()
    sources, targets = (path.read_text("utf-8").splitlines() for path in (given.source, given.target))
    header("what", "time")
    with tempfile.TemporaryDirectory() as folder:

        def command(*arguments: object, times: int = 5, stdin: str = "") -> str:
            runs = (
                run(*PHRASELOOM, *arguments, stdin=stdin, work=Path(folder), PHRASELOOM_CACHE=folder)
                for _ in range(times)
            )
            return f"{statistics.median(done.seconds for done in runs):.2f} s"

        row("`--help`", command("--help"))
        row("the first `demo`, which compiles", command("demo", times=1))
        row("later `demo`s", command("demo", times=3))
        row("one sentence through `translate`", command("translate", given.model.resolve(), stdin=sources[0]))

    model, aligner = Model.load(given.model), WordAligner.load(given.model)
    row("`Model.translate`, one sentence a call", f"{mean_seconds(model.translate, sources) * 1e3:.2f} ms")
    row(
        "`WordAligner.align`, one pair a call",
        f"{mean_seconds(aligner.align, sources, targets) * 1e3:.3f} ms",
    )
    words = " ".join(sources).split()
    for length, jobs in (20, 1), (200, 1), (20, 2):
        lines = [" ".join(words[start : start + length]) for start in range(0, len(words), length)]
        seconds = mean_seconds(
            lambda text, jobs=jobs: model.translate(text, jobs=jobs), ["\n".join(lines)] * 2
        )
        row(f"a word of {length}-word lines in bulk, `jobs={jobs}`", f"{seconds / len(words) * 1e6:.1f} µs")


if __name__ == "__main__":
    main()
