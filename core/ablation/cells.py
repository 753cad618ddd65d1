"""The unit of a study's work: one system, tuned with one seed, translating the test set."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict

import attrs
import numpy as np

from phraseloom.ablation.data import Data
from phraseloom.cache import Key, StageCache, key_of
from phraseloom.corpus import Corpus
from phraseloom.hooks import Tuner
from phraseloom.model import Model
from phraseloom.pipeline import Pipeline
from phraseloom.text import Vocabulary
from phraseloom.trainer import Trainer
from phraseloom.translation import Translation
from phraseloom.trees import Trees
from phraseloom.workers import Workers


class Sentence(TypedDict):
    text: str
    phrases: list[tuple[str, str]]  # source and target, in the order of the output
    features: dict[str, float]  # each one's share of the model score


class Cell(TypedDict):
    """Plain data, which JSON can hold. It has no test scores, so a study can change its metrics for free."""

    seed: int
    weights: dict[str, dict[str, float]]
    dev: dict[str, float]
    seconds: dict[str, float | None]  # to train, to tune and to translate
    phrase_pairs: int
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
        started = time.perf_counter()
        result, cached = super().fetch(key, compute)
        measured = None if cached else time.perf_counter() - started
        kept, _ = super().fetch(key_of(key, "seconds"), lambda: measured)
        self.times.append(kept if cached else measured)
        return result, cached


def train(pipeline: Pipeline, corpus: Corpus, seed: int, jobs: int | None, stages: Path | None) -> Trained:
    """Train without tuning. Finished stages go to the folder `stages`, or to the user's cache."""
    cache = _TimedCache(stages)
    model, _ = Trainer(pipeline, Workers(jobs), seed, cache).untuned(corpus)
    return Trained(model, None if None in cache.times else sum(filter(None, cache.times)))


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
