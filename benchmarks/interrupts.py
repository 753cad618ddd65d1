"""How soon commands end after Ctrl-C, which is sent at moments spread over a whole run of each.

python benchmarks/interrupts.py SOURCE TARGET [--moments 6]
"""

import argparse
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import PHRASELOOM, header, row, run
from phraseloom.api import read_lines


def delay(command: list[object], after: float, work: Path) -> float | None:
    """The seconds from Ctrl-C to the end, unless the command was done before it."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), cwd=work, **quiet) as process:
        time.sleep(after)
        process.send_signal(signal.SIGINT)
        sent = time.perf_counter()
        status = process.wait()
    return time.perf_counter() - sent if status else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs=2, type=lambda name: Path(name).resolve())
    parser.add_argument("--moments", type=int, default=6)
    arguments = parser.parse_args()
    commands = {
        "train": ["train", *arguments.corpus, "-o", "model", "--no-cache"],
        "translate": ["translate", "model", "input"],
        "align": ["align", *arguments.corpus, "--no-cache"],
        "check": ["check", *arguments.corpus],
    }
    header("command", "whole run: s", "interrupts", "median: s", "longest: s")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "input").write_text("\n".join(list(read_lines(arguments.corpus[0]))[:5000]), "utf-8")
        for name, words in commands.items():
            seconds = run(*PHRASELOOM, *words, work=work).seconds
            moments = (seconds * (n + 0.5) / arguments.moments for n in range(arguments.moments))
            delays = [d for at in moments if (d := delay([*PHRASELOOM, *words], at, work)) is not None]
            row(name, seconds, len(delays), statistics.median(delays), max(delays))


if __name__ == "__main__":
    main()
