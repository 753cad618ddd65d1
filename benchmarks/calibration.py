"""How often `ablate` finds a difference that isn't there, and how often it finds one that is.

    python benchmarks/calibration.py FOLDER SOURCE TARGET [--tuner mert]

FOLDER holds tokenised train.SOURCE.gz, dev.SOURCE and test.SOURCE, and the same for TARGET. Each study has
seeds of its own. It compares the default pipeline with itself under other seeds, and with itself without the
language model. For the first the p is the uncorrected one, and for the second the corrected one, so that
neither count gains from the correction.
"""

import argparse
from pathlib import Path

from harness import header, row
from phraseloom import Corpus, Pipeline, Study
from phraseloom.ablation import Variant
from phraseloom.significance import LEVEL, format_p

SEEDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("languages", nargs=2)
    parser.add_argument("--studies", type=int, default=20)
    parser.add_argument("--first", type=int, default=0, help="the first study's number, which sets its seeds")
    parser.add_argument(
        "--pairs", type=int, nargs=3, default=[5000, 200, 1000], help="to train, tune and test on"
    )
    parser.add_argument("--tuner", default="mira")
    given = parser.parse_args()
    data = [
        Corpus.read(*(given.folder / name.format(language) for language in given.languages))
        .take(range(pairs))
        .compact()
        for name, pairs in zip(("train.{}.gz", "dev.{}", "test.{}"), given.pairs)
    ]
    pipeline = Pipeline.preset().add(given.tuner).remove("chrf")

    header("study", "BLEU", "itself", "p", "without ngram-lm", "p")
    alarms = detections = 0
    for number in range(given.first, given.first + given.studies):
        seed = 2 * SEEDS * number
        study = Study(pipeline, seeds=SEEDS, tokenized=True, baseline=Variant("baseline", seed=seed))
        study = study.system("itself", seed=seed + SEEDS).system("worse", remove=["ngram-lm"], seed=seed)
        baseline, same, worse = (found.metrics["bleu"] for found in study.run(*data).rows)
        alarms += same.difference.p < LEVEL
        detections += worse.is_significant
        cells = same.difference.value, format_p(same.difference.p), worse.difference.value, format_p(worse.p)
        row(number, baseline.mean, *cells)
    print(f"\np < {LEVEL} in {alarms} of {given.studies} against itself, and {detections} without ngram-lm.")


if __name__ == "__main__":
    main()
