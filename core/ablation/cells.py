"""The unit of a study's work: one system, tuned with one seed, translating the test set, or one aligner."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import attrs
import numpy as np

from phraseloom.ablation.data import Data
from phraseloom.ablation.gold import GoldData
from phraseloom.aligning import WordAligner
from phraseloom.cache import Key, StageCache, key_of
from phraseloom.corpus import Corpus
from phraseloom.hooks import Aligner, Tuner
from phraseloom.model import Model
from phraseloom.pharaoh import format_links
from phraseloom.pipeline import Pipeline
from phraseloom.text import Vocabulary
from phraseloom.trainer import Trainer
from phraseloom.translation import Translation
from phraseloom.trees import Trees
from phraseloom.workers import Workers


class Sentence(TypedDict):
    text: str  # a translation, or links
    phrases: list[tuple[str, str]]  # source and target, in the order of the output
    features: dict[str, float]  # each one's share of the model score


class Cell(TypedDict):
    """Plain data, which JSON can hold. It has no test scores, so a study can change its metrics for free."""

    seed: int
    weights: dict[str, dict[str, float]]
    dev: dict[str, float]
    seconds: dict[str, float | None]  # to train, to tune and to translate
    phrase_pairs: NotRequired[int]
    filtered: NotRequired[list[int]]  # the sentences that an aligner doesn't trust, which aren't judged
    model_bytes: int
    sentences: list[Sentence]


@attrs.frozen
class Trained:
    """An untuned model."""

    model: Model
    seconds: float | None  # as if it shared no stage; None if it took one that no study has timed


class _TimedCache(StageCache):
    """Keeps each stage's time beside it, so that a system isn't cheap just because it ran second."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(folder=folder)
        self.times: list[float | None] = []

    def fetch(self, key: Key, compute: Callable[[], Any]) -> tuple[Any, bool]:
        started, before = time.perf_counter(), len(self.times)
        result, cached = super().fetch(key, compute)
        del self.times[before:]  # What was fetched inside this stage is part of its time.
        measured = None if cached else time.perf_counter() - started
        kept, _ = super().fetch(key_of(key, "seconds"), lambda: measured)
        self.times.append(kept if cached else measured)
        return result, cached

    @property
    def seconds(self) -> float | None:
        return None if None in self.times else sum(filter(None, self.times))


def train(pipeline: Pipeline, corpus: Corpus, seed: int, jobs: int | None, stages: Path | None) -> Trained:
    """Train without tuning. Finished stages go to the folder `stages`, or to the user's cache."""
    cache = _TimedCache(stages)
    model, _ = Trainer(pipeline, Workers(jobs), seed, cache).untuned(corpus)
    return Trained(model, cache.seconds)


def run_cell(trained: Trained, data: Data, seed: int, jobs: int | None) -> Cell:
    model = trained.model
    next(model.translations(_input(data.test.take(range(1)))))  # Loading the kernels isn't timed.
    started = time.perf_counter()
    if model.pipeline.of_kind(Tuner):
        model = model.tune(data.dev, seed=seed, jobs=jobs)
    tuned = time.perf_counter()
    translations = [best for (best,) in model.translations(_input(data.test), jobs=jobs)]
    return Cell(
        seconds={"train": trained.seconds, "tune": tuned - started, "translate": time.perf_counter() - tuned},
        seed=seed,
        weights={name: dict(weights) for name, weights in model.weights.items()},
        dev=dict(model.summary.dev_scores),
        phrase_pairs=len(model.table),
        model_bytes=_bytes([model.table, model.index, model.learned]),
        sentences=list(map(_sentence, translations)),
    )


def align_cell(
    pipeline: Pipeline, data: GoldData, size: int, seed: int, jobs: int | None, stages: Path | None
) -> Cell:
    """Train an aligner, and take its links for the pairs that have gold ones."""
    cache = _TimedCache(stages)
    aligner = WordAligner.train(data.prefix(size), pipeline, seed=seed, jobs=jobs, cache=cache)
    (plugin,), aligned = pipeline.of_kind(Aligner).values(), aligner.trained_on
    assert aligned
    links, rows = aligned.links.take(data.lines), aligned.corpus.usable(pipeline.max_length)
    trusted = plugin.trusted(aligned.scores[rows])
    filtered = () if trusted is None else np.delete(rows, trusted)
    return Cell(
        seconds={"train": cache.seconds},
        seed=seed,
        weights={},
        dev={},
        filtered=np.flatnonzero(np.isin(data.lines, filtered)).tolist(),
        model_bytes=_bytes(aligner.parts),
        sentences=[
            Sentence(text=text, phrases=[(source[i], target[j]) for i, j in links[row]], features={})
            for row, (text, source, target) in enumerate(zip(format_links(links), *data.references[1:]))
        ],
    )


def _input(test: Corpus) -> Trees | list[str]:
    return test.source_trees or test.source.lines()


def _sentence(translation: Translation) -> Sentence:
    features: dict[str, float] = {}
    for share in translation.shares:
        features[share.feature] = round(features.get(share.feature, 0.0) + share.score, 4)
    phrases = [(" ".join(phrase.source), " ".join(phrase.target)) for phrase in translation.phrases]
    return Sentence(text=translation.text, phrases=phrases, features=features)


def _bytes(value: Any) -> int:
    """The size of the arrays and words in part of a model."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, Vocabulary):
        return len("\n".join(value.words).encode())
    if attrs.has(type(value)):
        value = attrs.asdict(value, recurse=False)
    parts = value.values() if isinstance(value, Mapping) else value if isinstance(value, tuple | list) else ()
    return sum(map(_bytes, parts))
