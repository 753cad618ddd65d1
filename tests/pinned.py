"""A small model and aligner in format 1, with their outputs. `python tests/pinned.py` makes them again.

Once format 1 is released, don't make them again: a change that fails the pinned test breaks users' models.
"""

import json
import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from phraseloom import Corpus, Pipeline, WordAligner
from phraseloom.cli.demo import phrasebook

ARCHIVE = Path(__file__).with_name("format-1.tar.xz")


def unpack(folder):
    """Put `model`, `aligner` and `expected.json` in a folder."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


def outputs(model, aligner, source, target):
    found, links = model.explain(source), aligner.align(source, target)
    return {"translation": found.text, "score": found.score, "links": " ".join(f"{i}-{j}" for i, j in links)}


def make(folder):
    pairs = phrasebook("train")[:40]
    corpus = Corpus.from_pairs(pairs)
    model, aligner = Pipeline.preset().train(corpus, cache=False), WordAligner.train(corpus, cache=False)
    model.save(folder / "model")
    aligner.save(folder / "aligner")
    expected = [[pair, outputs(model, aligner, *pair)] for pair in (*pairs[:3], *phrasebook("test")[:5])]
    (folder / "expected.json").write_text(json.dumps(expected, indent=1))
    shutil.make_archive(str(ARCHIVE).removesuffix(".tar.xz"), "xztar", folder)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        make(Path(scratch))
