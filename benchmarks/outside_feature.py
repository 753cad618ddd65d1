"""What the tutorial's stateful feature adds to decoding time, from an installed package of its own.

python benchmarks/outside_feature.py TRAIN_SOURCE TRAIN_TARGET DEV_SOURCE DEV_TARGET TEST_SOURCE
"""

import argparse
import functools
import importlib
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import PHRASELOOM, header, row, run
from phraseloom import Corpus, Model, Pipeline
from phraseloom.api import Steps, read_lines

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"


def install(work: Path) -> int:
    """Package the feature as the tutorial does, where this process will find it. Returns its lines."""
    (code,) = re.findall(r"```python\n# stutter\.py\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL)
    run(*PHRASELOOM, "new-plugin", "stutter", work=work)
    (work / "stutter/phraseloom_stutter.py").write_text(code, "utf-8")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", "site", "./stutter", work=work)
    sys.path.append(str(work / "site"))
    return code.count("\n")


def timed(model: Model, lines: list[str]) -> tuple[float, list[str]]:
    started = time.process_time()
    output = model.translate(lines, jobs=1)
    return time.process_time() - started, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs=5, type=Path)
    parser.add_argument("--runs", type=int, default=9)
    arguments = parser.parse_args()
    *corpora, test = arguments.files
    lines = list(read_lines(test))
    with tempfile.TemporaryDirectory() as work:
        length = install(Path(work))
        model = Pipeline.preset().add("stutter").train(Corpus.read(*corpora[:2]), Corpus.read(*corpora[2:]))
        without = model.using(model.pipeline.remove("stutter"))
        (_, before), (_, after) = timed(without, lines), timed(model, lines)
        pairs = [(timed(without, lines)[0], timed(model, lines)[0]) for _ in range(arguments.runs)]
        module = importlib.import_module("phraseloom_stutter")
        module.Steps = functools.partial(Steps, compiled=False)
        seconds, uncompiled = timed(model, lines)

    header(f"{len(lines):,} lines", "CPU seconds", "Lines that differ from the compiled feature's")
    row("without the feature", statistics.median(pair[0] for pair in pairs), differing(before, after))
    row(f"with its {length} lines", statistics.median(pair[1] for pair in pairs), 0)
    row("uncompiled", seconds, differing(uncompiled, after))
    added = sorted(second / first - 1 for first, second in pairs)
    print(f"\nIt adds {statistics.median(added):.1%}; single runs gave {added[0]:.1%} to {added[-1]:.1%}.")


def differing(first: list[str], second: list[str]) -> int:
    return sum(one != other for one, other in zip(first, second, strict=True))


if __name__ == "__main__":
    main()
