"""How exactly `phraseloom check` finds slips that are planted in a corpus, and what it says without any.

python benchmarks/slips.py SOURCE [TARGET] --sizes 200 2000 20000 --trials 8
"""

import argparse
import random
import time

import numpy as np

from phraseloom import Corpus
from phraseloom.plugins.checking.findings import check

LOST = 1, 1, 1, 2, 5, 40
"""The numbers of lines that one side may lose at a slip."""
NEAR = 10
"""A slip that is reported further from a planted one is a false alarm."""


def plant(corpus: Corpus, draw: random.Random) -> tuple[list[np.ndarray], list[int]]:
    """The lines that each side keeps after one to three slips, and the source line of each slip."""
    kept, count = np.ones((2, len(corpus)), np.bool_), draw.randint(1, 3)
    part, places = len(corpus) // count, []
    for start in range(0, count * part, part):
        places.append(place := start + draw.randrange(part // 2))
        kept[draw.randrange(2), place : place + min(draw.choice(LOST), part // 8)] = False
    return [np.flatnonzero(side) for side in kept], [kept[0, :place].sum() + 1 for place in places]


def measure(corpus: Corpus, size: int, trials: int, draw: random.Random) -> str:
    errors, false, clean, unrelated, started = [], 0, 0, 0, time.process_time()
    for _ in range(trials):
        start = draw.randrange(len(corpus) - size + 1)
        part = corpus.take(range(start, start + size)).compact()
        found = check(part.source, part.target, jobs=1)
        clean, unrelated = clean + len(found.slips), unrelated + len(found.unrelated)
        (sources, targets), planted = plant(part, draw)
        slips = check(part.source.take(sources), part.target.take(targets), jobs=1).slips
        distances = np.abs(np.subtract.outer(planted, [slip.source_line for slip in slips]))
        errors += distances.min(axis=1, initial=size).tolist()
        false += (distances.min(axis=0) > NEAR).sum()
    within = (sum(error <= most for error in errors) for most in (0, 2, NEAR))
    seconds = (time.process_time() - started) / (2 * trials)
    return "\t".join(map(str, [size, len(errors), *within, false, clean, unrelated, f"{seconds:.2f}"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--sizes", nargs="+", type=int, default=[200, 2000])
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    corpus, draw = Corpus.read(*arguments.files), random.Random(arguments.seed)
    print(f"pairs\tplanted\texact\twithin 2\twithin {NEAR}\tfalse\tclean: slips\tclean: unrelated\tCPU s")
    for size in arguments.sizes:
        print(measure(corpus, size, arguments.trials, draw), flush=True)


if __name__ == "__main__":
    main()
