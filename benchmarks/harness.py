"""What the benchmarks share: running a program with a stopwatch, and printing a table."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

PHRASELOOM = [sys.executable, "-m", "phraseloom"]


class Run(NamedTuple):
    output: str
    notices: str
    seconds: float
    cpu_seconds: float
    mebibytes: float


def run(*command: object, stdin: str = "", work: Path, **environment: str) -> Run:
    """Run a program in the folder `work`, and measure it and its children."""
    files = [work / name for name in ("stdin", "stdout", "stderr")]
    files[0].write_text(stdin, "utf-8")
    with files[0].open("rb") as given, files[1].open("wb") as output, files[2].open("wb") as notices:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=given,
            stdout=output,
            stderr=notices,
            cwd=work,
            env=os.environ | environment,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    output_text, notice_text = (file.read_text("utf-8", "replace") for file in files[1:])
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{notice_text[-2000:]}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(output_text, notice_text, seconds, usage.ru_utime + usage.ru_stime, peak)


def header(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    """A line of a Markdown table."""
    print(
        "|",
        " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
