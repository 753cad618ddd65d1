"""What `everything.py` times. A case prepares its input, and does the work that counts under a `Watch`."""

from __future__ import annotations

import ctypes
import gc
import re
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from harness import PHRASELOOM, run

if TYPE_CHECKING:
    from cases.samples import Sample


class Case(NamedTuple):
    name: str
    work: Callable[[Sample, Watch], object]
    corpus: str = "hansards"
    pairs: int = 0  # in the large input, as `Samples.of` takes them; 0 for work that has one size
    is_program: bool = False  # and so needs no run to warm it up
    peer_of: str = ""


def unseen(pairs: int) -> int:
    """Pairs from the end of a corpus, which no model is trained on."""
    return -pairs


class UnavailableError(Exception):
    """A case needs something that this machine lacks."""


@dataclass
class Watch:
    """Adds up the time of some pieces of work, and keeps their highest memory."""

    launcher: Executor  # A program's peak memory counts its parent's, so a small process starts it.
    folder: Path  # empty at the start
    jobs: int
    seconds: float = 0
    cpu_seconds: float = 0
    mebibytes: float = 0
    compiled: bool = False  # whether a program had to

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Work in this process. Its memory is the most that it adds."""
        gc.collect()
        gc.freeze()  # Or else each collection would go through all that earlier cases keep.
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before, started, cpu_started = _peak(), time.perf_counter(), time.process_time()
        yield
        self._add(time.perf_counter() - started, time.process_time() - cpu_started, _peak() - before)

    def program(self, *command: object, stdin: str = "", **environment: str) -> None:
        if not shutil.which(str(command[0])):
            raise UnavailableError(f"{Path(str(command[0])).name} is not installed")
        done = self.launcher.submit(run, *command, stdin=stdin, work=self.folder, **environment).result()
        self._add(done.seconds, done.cpu_seconds, done.mebibytes)
        self.compiled |= "Compiling" in done.notices and "PHRASELOOM_CACHE" not in environment

    def phraseloom(self, *arguments: object, stdin: str = "", **environment: str) -> None:
        self.program(*PHRASELOOM, *arguments, stdin=stdin, **environment)

    def _add(self, seconds: float, cpu_seconds: float, mebibytes: float) -> None:
        self.seconds += seconds
        self.cpu_seconds += cpu_seconds
        self.mebibytes = max(self.mebibytes, mebibytes)


def _peak() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 2**10
