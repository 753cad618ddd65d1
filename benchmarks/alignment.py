"""Alignment error rate, time and memory from text files to symmetrised links, for aligners and their peers.

A folder has train.LANG.gz, gold.LANG and gold.align, and is named SOURCE-TARGET. Each aligner trains on the
gold sentences and the training text, never on the gold links. The peers need fast_align, atools and
eflomal-align on PATH, and get whichever symmetriser scores best for them.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from scipy.stats import mannwhitneyu

from harness import PHRASELOOM, header, row, run
from phraseloom import score
from phraseloom.api import read_lines

HEURISTICS = "intersect", "grow-diag", "grow-diag-final-and", "union"
PEERS = {
    "fast_align": "fast_align -i pairs -d -o -v >forward && fast_align -i pairs -d -o -v -r >reverse",
    "eflomal": "eflomal-align --overwrite -s source -t target -f forward -r reverse -F f.score -R r.score",
    "thot-ibm4": "{thot} " + str(Path(__file__).resolve().with_name("thot_ibm4.py")),
}


def write(work: Path, sources: list[str], targets: list[str]) -> None:
    for name, lines in (
        ("source", sources),
        ("target", targets),
        ("pairs", map(" ||| ".join, zip(sources, targets))),
    ):
        (work / name).write_text("".join(line + "\n" for line in lines), "utf-8")


def error_rate(links: str, gold: list[str]) -> float:
    return score(links.split("\n", len(gold))[: len(gold)], gold, metrics=["aer"])["aer"]


def compare(name: str, gold: list[str], work: Path, thot: str) -> tuple[float, float, float]:
    """The error rate, seconds and MiB."""
    if name not in PEERS:
        done = run(*PHRASELOOM, "align", "source", "target", "--with", name, "--no-cache", work=work)
        return error_rate(done.output, gold), done.seconds, done.mebibytes
    done = run("sh", "-c", PEERS[name].format(thot=thot), work=work)
    joined = [run("atools", "-i", "forward", "-j", "reverse", "-c", way, work=work) for way in HEURISTICS]
    best = min(joined, key=lambda links: error_rate(links.output, gold))
    return error_rate(best.output, gold), done.seconds + best.seconds, done.mebibytes


def separation(name: str, is_true: list[bool], work: Path) -> float:
    """The area under the ROC curve of the pairs' scores."""
    if name == "eflomal":
        run("sh", "-c", PEERS[name], work=work)
        costs = zip(*(map(float, read_lines(work / file)) for file in ("f.score", "r.score")))
        scores = [-forward - reverse for forward, reverse in costs]
    else:
        done = run(
            *PHRASELOOM, "align", "source", "target", "--with", name, "--scores", "--no-cache", work=work
        )
        scores = [float(line.split("\t")[1]) for line in done.output.splitlines()]
    true, false = ([s for s, truth in zip(scores, is_true) if truth == wanted] for wanted in (True, False))
    return float(mannwhitneyu(true, false).statistic) / len(true) / len(false)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("aligners", nargs="+", help=f"plugins, or {', '.join(PEERS)}")
    parser.add_argument(
        "--pairs", type=int, help="use only so many training pairs; 0 leaves the gold sentences"
    )
    parser.add_argument(
        "--shuffle", action="store_true", help="shuffle every tenth target, and judge pairs' scores"
    )
    parser.add_argument("--thot", default=sys.executable, help="a Python that has sil-machine[thot]")
    given = parser.parse_args()
    gold = list(read_lines(given.folder / "gold.align"))
    sources, targets = (
        [
            *read_lines(given.folder / f"gold.{side}"),
            *list(read_lines(given.folder / f"train.{side}.gz"))[: given.pairs],
        ]
        for side in given.folder.name.split("-")
    )
    shuffled = random.Random(0).sample(targets[::10], len(targets[::10])) if given.shuffle else targets[::10]
    is_true = [line % 10 > 0 or target == shuffled[line // 10] for line, target in enumerate(targets)]
    targets[::10] = shuffled
    header("aligner", *(["area under the ROC curve"] if given.shuffle else ["AER", "seconds", "MiB"]))
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for name in given.aligners:
            if name not in PEERS:  # Compile its kernels.
                write(work, sources[:50], targets[:50])
                compare(name, gold[:50], work, given.thot)
            write(work, sources, targets)
            if given.shuffle:
                row(name, f"{separation(name, is_true, work):.4f}")
            else:
                error, seconds, mebibytes = compare(name, gold, work, given.thot)
                row(name, error, seconds, round(mebibytes))


if __name__ == "__main__":
    main()
