"""Time every plugin, every command and the Python API, each on a small and a large input. Needs Linux.

A command's memory is its peak. That of anything else is the most that it adds to this process. Growth is the
CPU time of a pair in the large input over that in the small one, so 1 is linear and fixed costs make it less.
Peers are run if they are on PATH. The exit code is 1 if a case fails, or a plugin or command has none.
"""

from __future__ import annotations

import argparse
import json
import logging
import os
import re
import sys
import tempfile
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cases import Case, UnavailableError, Watch, unseen
from harness import header, row

if TYPE_CHECKING:
    from cases.samples import Sample, Samples

LARGE_OVER_SMALL = 8
STEEP = 1.5
"""The growth that is flagged."""


class Figures(NamedTuple):
    pairs: int
    seconds: float
    cpu_seconds: float
    mebibytes: float


def measure(case: Case, sample: Sample, launcher: Executor) -> Figures:
    """A program that had to compile is run again."""
    for _ in range(2):
        with tempfile.TemporaryDirectory(dir=sample.samples.work) as folder:
            case.work(sample, watch := Watch(launcher, Path(folder), sample.samples.jobs))
        if not watch.compiled:
            break
    return Figures(len(sample.rows), watch.seconds, watch.cpu_seconds, watch.mebibytes)


def measure_sizes(case: Case, samples: Samples, launcher: Executor) -> list[Figures]:
    sizes = [case.pairs / LARGE_OVER_SMALL, case.pairs] if case.pairs else [unseen(1)]
    inputs = [samples.of(case.corpus, samples.scaled(size)) for size in sizes]
    if not case.is_program:  # Load its kernels.
        measure(case, inputs[0], launcher)
    return [measure(case, sample, launcher) for sample in inputs]


def growth(small: Figures, large: Figures, field: str, least: float = 1e-9) -> float:
    """A figure below `least` is mostly noise, and counts as that."""
    return getattr(large, field) / large.pairs / (max(getattr(small, field), least) / small.pairs)


def show(case: Case, figures: list[Figures], ours: list[Figures] | None) -> None:
    small, large = figures[0], figures[-1]
    notes = [
        f"**{name} grows fast**"
        for name, field, least in (("time", "cpu_seconds", 0.01), ("memory", "mebibytes", 6))
        if growth(small, large, field, least) > STEEP
    ]
    if ours:
        notes.append(f"{large.seconds / ours[-1].seconds:.1f} times the seconds of {case.peer_of}")
    given = f"{case.corpus}, {small.pairs:,} and {large.pairs:,}" if case.pairs else ""
    cells = [[f"{at.seconds:.3f}", f"{at.cpu_seconds:.3f}", round(at.mebibytes)] for at in figures]
    rest = [*cells[1], growth(small, large, "cpu_seconds")] if case.pairs else [""] * 4
    row(case.name, given, *cells[0], *rest, "; ".join(notes))


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="has the folders hansards, kyoto, tatoeba and pud")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases whose names match")
    parser.add_argument("--skip", default="^$", metavar="REGEX", help="leave out those that match")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes, up to a corpus's own")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--moses", type=Path, default=Path(), help="a Moses build")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    return parser.parse_args()


def time_all(given: argparse.Namespace, work: Path, launcher: Executor) -> list[dict[str, Any]]:
    from cases import commands, library, plugins
    from cases.samples import Samples

    logging.getLogger("phraseloom").setLevel(logging.ERROR)
    samples = Samples(given.data.resolve(), work, given.scale, given.jobs, given.moses.resolve())
    header("case", "corpus, pairs", "small: s", "CPU s", "MiB", "large: s", "CPU s", "MiB", "growth", "notes")
    results: list[dict[str, Any]] = []
    measured: dict[str, list[Figures]] = {}

    def note(name: str, outcome: str, cause: str) -> None:
        row(name, *[""] * 8, f"{outcome}: {' '.join(cause.split())[-200:]}")
        results.append({"case": name, outcome: cause})

    for case in *library.cases(), *plugins.cases(), commands.LMPLZ, *commands.cases():
        if not re.search(given.only, case.name) or re.search(given.skip, case.name):
            continue
        started = time.perf_counter()
        try:
            figures = measured[case.name] = measure_sizes(case, samples, launcher)
        except UnavailableError as error:
            note(case.name, "not run", str(error))
        except (Exception, SystemExit) as error:
            note(case.name, "failed", f"{type(error).__name__}: {error}")
        else:
            show(case, figures, measured.get(case.peer_of))
            results.append(
                {
                    "case": case.name,
                    "corpus": case.corpus,
                    "sizes": [size._asdict() for size in figures],
                    "seconds_with_preparation": time.perf_counter() - started,
                }
            )
    for name in *plugins.without_case(), *commands.without_case(work):
        note(name, "failed", "it has no case")
    return results


def main() -> None:
    given = arguments()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the command line does.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as launcher:
        launcher.submit(int).result()  # Start it while this process is small.
        results = time_all(given, Path(folder), launcher)
    if given.json:
        given.json.write_text(json.dumps(results, indent=1))
    sys.exit(any("failed" in result for result in results))


if __name__ == "__main__":
    main()
