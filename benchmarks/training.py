"""Train, tune and test, beside a peer if one is given. Kernels are compiled first; no stage is cached."""

import argparse
import json
import re
import shlex
import tempfile
from pathlib import Path

from harness import PHRASELOOM, header, row, run

TASKS = ["tanaka:ja:en", "tanaka:en:ja", "multi30k:de:en", "hansards:fr:en"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags are passed to `phraseloom train`."
    )
    parser.add_argument("data", type=Path, help="has CORPUS/train.LANG.gz, dev.LANG and test.LANG, tokenised")
    parser.add_argument("--tasks", nargs="+", default=TASKS, metavar="CORPUS:SOURCE:TARGET")
    parser.add_argument(
        "--peer",
        help="a command that takes FOLDER SOURCE TARGET WORK, prints `STEP wall SECONDS` for each step, "
        "and leaves WORK/test.out; a step called decode isn't counted",
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="each trains from the start")
    given, flags = parser.parse_known_args()
    header("task", "system", "BLEU", "chrF", "seconds", "MiB", "seconds to translate the test set")
    for task in given.tasks:
        corpus, source, target = task.split(":")
        data = given.data.resolve() / corpus
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder)

            def judge(
                output: str, reference: Path = data / f"test.{target}", work: Path = work
            ) -> list[float]:
                scores = run(
                    *PHRASELOOM, "score", "-", reference, "--tokenized", "--json", stdin=output, work=work
                )
                return list(json.loads(scores.output).values())

            train = [data / f"train.{side}.gz" for side in (source, target)]
            dev = [data / f"dev.{side}" for side in (source, target)]
            options = "--dev", *dev, "--tokenized", "-o", "model", "--no-cache", *flags
            if task == given.tasks[0]:  # Compiles the kernels.
                run(*PHRASELOOM, "train", *dev, *options, work=work)
            for seed in given.seeds:
                trained = run(*PHRASELOOM, "train", *train, *options, "--seed", seed, work=work)
                tested = run(*PHRASELOOM, "translate", "model", data / f"test.{source}", work=work)
                figures = *judge(tested.output), trained.seconds, round(trained.mebibytes), tested.seconds
                row(task, f"phraseloom, seed {seed}", *figures)
            if given.peer:
                peer = run(*shlex.split(given.peer), data, source, target, work / "peer", work=work)
                steps = {
                    name: float(wall) for name, wall in re.findall(r"^(\w+) wall ([\d.]+)", peer.output, re.M)
                }
                decoding = steps.pop("decode", "")
                output = (work / "peer/test.out").read_text("utf-8")
                row(task, "peer", *judge(output), sum(steps.values()), round(peer.mebibytes), decoding)


if __name__ == "__main__":
    main()
