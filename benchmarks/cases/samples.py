"""Samples of the corpora, and the files and models that are made of them."""

from __future__ import annotations

import functools
import gzip
import math
import random
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from phraseloom import Corpus, Model, Pipeline, WordAligner
from phraseloom.api import read_lines
from phraseloom.cache import StageCache
from phraseloom.pharaoh import format_links
from phraseloom.trainer import Trainer
from phraseloom.workers import Workers

MODEL_PAIRS = 20_000
"""What a model is trained on, in cases whose input is the text to translate."""
_MOST_PAIRS = 200_000


class Row(NamedTuple):
    source: str
    target: str
    source_trees: str = ""
    target_trees: str = ""


def _trees(path: Path) -> list[str]:
    return [f"{tree}\n" for tree in "\n".join(read_lines(path)).strip().split("\n\n")]


def _words(tree: str) -> str:
    rows = (line.split("\t") for line in tree.splitlines())
    return " ".join(row[1] for row in rows if row[0].isdigit())


def _columns(data: Path, corpus: str) -> list[Iterable[str]]:
    match corpus:
        case "hansards":
            return [read_lines(data / f"hansards/more.{side}.gz") for side in ("fr", "en")]
        case "kyoto":
            sides = (read_lines(data / f"kyoto/train.{side}.gz") for side in ("en", "ja"))
            return [*sides, _trees(data / "kyoto/train20k.en.conllu.gz")]
        case "kyoto-raw":
            return [read_lines(data / f"kyoto/raw/train.{side}.gz") for side in ("ja", "en")]
        case "tatoeba":
            return [*zip(*(line.split("\t") for line in read_lines(data / "tatoeba/ja-en.tsv.gz")))]
    trees = [_trees(data / f"pud/{side}.conllu.gz") for side in ("ja", "en")]
    return [*(map(_words, side) for side in trees), *trees]


@dataclass(eq=False)
class Samples:
    data: Path
    work: Path
    scale: float
    jobs: int
    moses: Path

    def __post_init__(self) -> None:
        self.stages = StageCache(folder=self.work / "stages")
        self.rows, self.of = functools.cache(self._rows), functools.cache(self._of)

    def _rows(self, corpus: str) -> list[Row]:
        """Shuffled, so that a small sample is like a large one."""
        rows = [Row(*row) for row in islice(zip(*_columns(self.data, corpus)), _MOST_PAIRS)]
        random.Random(0).shuffle(rows)
        return rows

    def _of(self, corpus: str, pairs: int) -> Sample:
        """The first pairs or, for a negative number, the last."""
        (folder := self.work / f"{corpus}_{pairs}").mkdir()
        rows = self.rows(corpus)
        return Sample(self, corpus, rows[:pairs] if pairs > 0 else rows[pairs:], folder)

    def scaled(self, pairs: float) -> int:
        return int(math.copysign(max(abs(pairs) * self.scale, 10), pairs))


@dataclass(eq=False)
class Sample:
    """Some pairs of a corpus. Whatever is made of them is made once."""

    samples: Samples
    name: str
    rows: list[Row]
    folder: Path

    def training(self, share: float = 1) -> Sample:
        """Pairs from the start of the corpus, to train a model that translates these."""
        pairs = min(self.samples.scaled(MODEL_PAIRS * share), len(self.samples.rows(self.name)) * 3 // 4)
        return self.samples.of(self.name, pairs)

    @property
    def sources(self) -> list[str]:
        return [row.source for row in self.rows]

    @property
    def targets(self) -> list[str]:
        return [row.target for row in self.rows]

    @property
    def outputs(self) -> list[str]:
        """What stands for a translation: the target with every fourth word moved to the end."""
        lines = (list(enumerate(row.target.split())) for row in self.rows)
        return [" ".join(word for _, word in sorted(line, key=lambda at: at[0] % 4 == 3)) for line in lines]

    def file(self, name: str, lines: Iterable[str]) -> Path:
        if not (path := self.folder / name).exists():
            content = "".join(f"{line}\n" for line in lines).encode()
            path.write_bytes(gzip.compress(content, 1) if name.endswith(".gz") else content)
        return path

    def column(self, field: str) -> Path:
        return self.file(field, (getattr(row, field) for row in self.rows))

    @property
    def files(self) -> tuple[Path, Path]:
        return self.column("source"), self.column("target")

    @property
    def pairs_file(self) -> Path:
        return self.file("pairs", (f"{row.source} ||| {row.target}" for row in self.rows))

    @property
    def dictionary(self) -> Path:
        """An entry for each pair, of its first two words. They needn't be translations to cost time."""
        entries = ([" ".join(side.split()[:2]) for side in row[:2]] for row in self.rows)
        return self.file("dictionary", ("\t".join(entry) for entry in entries if all(entry)))

    def links(self, direction: str = "links") -> Path:
        return self.file(direction, format_links(getattr(self.aligner.trained_on, direction)))

    @functools.cached_property
    def corpus(self) -> Corpus:
        fields = "source_trees", "target_trees"
        trees = (self.column(field) if getattr(self.rows[0], field) else None for field in fields)
        return Corpus.read(*self.files).with_trees(*trees)

    @property
    def pipeline(self) -> Pipeline:
        """The default, with its segmenter only for raw text."""
        return Pipeline.preset() if self.name in ("kyoto-raw", "tatoeba") else Pipeline.preset().tokenized()

    def untuned(self, pipeline: Pipeline) -> Model:
        trainer = Trainer(pipeline, Workers(self.samples.jobs), 0, self.samples.stages)
        return trainer.untuned(self.corpus)[0]

    @functools.cached_property
    def model(self) -> Model:
        return self.untuned(self.pipeline)

    @functools.cached_property
    def aligner(self) -> WordAligner:
        return WordAligner.train(self.corpus, jobs=self.samples.jobs, cache=self.samples.stages)

    @functools.cached_property
    def saved_model(self) -> Path:
        self.model.save(self.folder / "model")
        return self.folder / "model"

    @functools.cached_property
    def saved_aligner(self) -> Path:
        self.aligner.save(self.folder / "aligner")
        return self.folder / "aligner"

    @functools.cached_property
    def exportable_model(self) -> Path:
        """A saved model with only the features that Moses has."""
        self.untuned(Pipeline.preset("moses").tokenized()).save(self.folder / "exportable")
        return self.folder / "exportable"

    @functools.cached_property
    def moses_ini(self) -> Path:
        Pipeline(["moses"]).plugins["moses"].export(self.exportable_model, self.folder / "moses")
        return self.folder / "moses/moses.ini"
