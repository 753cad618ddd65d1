"""How long `structural` takes to load its dictionary, and how many pairs it then aligns in a second.

python benchmarks/structural.py SOURCE TARGET SOURCE_TREES TARGET_TREES EDICT
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from phraseloom import Corpus, Pipeline, WordAligner
from phraseloom.cache import StageCache


def timed(label, work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label}: {wall:.2f} s, {cpu:.2f} s of CPU")
    return result, cpu


def main(source, target, source_trees, target_trees, edict):
    corpus = Corpus.read(source, target).with_trees(source_trees, target_trees)
    pipeline = Pipeline.preset("nakazawa-2007").set("dictionary-match", path=edict, encoding="euc-jp")
    with TemporaryDirectory() as scratch:
        cache, saved = StageCache(folder=Path(scratch, "stages")), Path(scratch, "aligner")

        def train(rows):
            return WordAligner.train(corpus.take(rows), pipeline, jobs=1, cache=cache)

        timed("training on one pair, the first time", lambda: train(range(1)))
        timed("training on another pair", lambda: train(range(1, 2)))
        trained, cpu = timed(f"training on {len(corpus):,} pairs", lambda: train(range(len(corpus))))
        print(f"  {len(corpus) / cpu:,.0f} pairs a second")
        trained.save(saved)
        aligner, _ = timed("loading the saved aligner", lambda: WordAligner.load(saved))
        _, cpu = timed("aligning the same pairs with it", lambda: aligner.align_corpus(corpus, jobs=1))
        print(f"  {len(corpus) / cpu:,.0f} pairs a second")


if __name__ == "__main__":
    main(*sys.argv[1:])
