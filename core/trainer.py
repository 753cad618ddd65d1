"""Running a pipeline's stages, from a corpus to a tuned model."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from phraseloom import memory
from phraseloom.arrays import Array
from phraseloom.cache import Key, StageCache, key_of
from phraseloom.console import counted, log, notice, task
from phraseloom.corpus import Corpus
from phraseloom.counting import count_phrases
from phraseloom.errors import InputError, PipelineError
from phraseloom.hooks import (
    Aligner,
    Decoder,
    Extractor,
    Feature,
    Learned,
    Parser,
    Plugin,
    Pruner,
    Segmenter,
    Symmetriser,
    Tuner,
)
from phraseloom.links import Alignment, Links
from phraseloom.lookup import Index
from phraseloom.model import Model
from phraseloom.pipeline import Pipeline
from phraseloom.segmenting import Chain, in_order
from phraseloom.spools import arrays_in, gather
from phraseloom.summary import Stage, Summary
from phraseloom.table import Occurrences, Phrases
from phraseloom.training import Training
from phraseloom.trees import SOURCE_TREES
from phraseloom.tuning import aims_among
from phraseloom.weighted import PAIR_ESTIMATES, PAIR_SCORES, TrainedFeature, lay_out
from phraseloom.workers import Workers, shards


def train(
    pipeline: Pipeline, corpus: Corpus, dev: Corpus | None, *, seed: int, jobs: int | None, cache: bool
) -> Model:
    check_inputs(pipeline, corpus, dev)
    trainer = Trainer(pipeline, Workers(jobs, pipeline.plugins), seed, StageCache(cache))
    with memory.limit_memory():
        model, held_out = trainer.untuned(corpus, hold_out=dev is None and bool(pipeline.of_kind(Tuner)))
        dev = held_out if dev is None else dev
        return model if dev is None else trainer.tune(model, dev)


def check_inputs(pipeline: Pipeline, corpus: Corpus, dev: Corpus | None, test: Corpus | None = None) -> None:
    """Refuse, before any work, what would fail only after training."""
    pipeline.check(given=corpus.provides)
    for name, part in ("dev", dev), ("test", test):
        if part and not part.source_trees and (reason := _why_trees(pipeline, corpus)):
            raise InputError(f"{reason}, so the {name} set needs them too (--{name}-trees).")
    if dev is not None and not (np.minimum(dev.source.lengths, dev.target.lengths) > 0).any():
        raise InputError("The dev set has no pair to tune on.")
    if pipeline.of_kind(Tuner):
        aims_among(pipeline.metrics().values())


def _why_trees(pipeline: Pipeline, corpus: Corpus) -> str | None:
    """Why text to translate must come with trees, if it must."""
    if pipeline.of_kind(Parser):
        return None
    for name, plugin in pipeline.plugins.items():
        if isinstance(plugin, Feature | Decoder) and SOURCE_TREES in plugin.needs:
            return f"{name} reads source trees as it translates"
    return "The corpus's words are split by its source trees" if corpus.is_resplit else None


def _hold_out(rows: Array) -> tuple[Array, Array]:
    """A twentieth of the pairs, and at most 1,000, spread evenly. Too few to tune on are not taken."""
    if not len(rows):
        return rows, rows
    count = min(len(rows) // 20, 1000)
    if count < 10:
        notice("The corpus is too small to hold out a dev set, so nothing is tuned. Give one with --dev.")
        return rows, rows[:0]
    notice(f"No dev set was given, so {counted(count, 'pair')} are held out of training to tune on.")
    places = np.arange(count) * len(rows) // count
    return np.delete(rows, places), rows[places]


@attrs.define(eq=False)
class Trainer:
    """Each step runs or fetches some stages, and moves `key` on to name all that has been done."""

    pipeline: Pipeline
    workers: Workers
    seed: int
    cache: StageCache
    key: Key = ""
    learned: dict[str, Learned] = attrs.Factory(dict)
    stages: list[Stage] = attrs.Factory(list)
    table_rows: int | None = None

    def untuned(self, corpus: Corpus, *, hold_out: bool = False) -> tuple[Model, Corpus | None]:
        """Run every stage but tuning. Gives the model, and any pairs that were held out."""
        training, summary, held_out = self.prepare(corpus, hold_out=hold_out)
        return self.model(self.extract(self.align(training)), summary), held_out

    def prepare(self, corpus: Corpus, *, hold_out: bool = False) -> tuple[Training, Summary, Corpus | None]:
        """Run the stages before alignment. With `hold_out`, some pairs are set aside to tune on."""
        corpus = self.parse(corpus)
        units = self.segment(corpus)
        usable = units.usable(self.pipeline.max_length)
        rows, held_out = _hold_out(usable) if hold_out else (usable, usable[:0])
        summary = Summary(
            pairs_read=len(corpus),
            pairs_dropped=len(corpus) - len(usable),
            pairs_held_out=len(held_out),
            stages=self.stages,
        )
        return self.start(units, rows), summary, corpus.take(held_out).compact() if len(held_out) else None

    def parse(self, corpus: Corpus) -> Corpus:
        """Give the source trees, if the pipeline has a parser and it has none."""
        for name, parser in self.pipeline.of_kind(Parser).items():
            if corpus.source_trees is None:
                trees = self._run(name, key_of(corpus.source, parser), parser.parse, corpus.source.lines())
                corpus = corpus.with_trees(trees)
        return corpus

    def segment(self, corpus: Corpus) -> Corpus:
        """Train the segmenters, and return the corpus in units."""
        self.key = key_of(corpus)
        for name, plugin in in_order(self.pipeline.of_kind(Segmenter)).items():
            self.key = self._key(plugin)
            self.learned[name], corpus = self._run(name, self.key, _segment, plugin, corpus)
        return corpus

    def start(self, units: Corpus, rows: Array) -> Training:
        """Begin on the rows that will be trained on."""
        corpus = units.take(rows).compact()
        if not len(corpus):
            raise InputError("The corpus has no pair to train on.")
        self.key = key_of(self.key, rows, self.seed)
        segmenters = self.pipeline.of_kind(Segmenter)
        source, target = (Chain.of(segmenters, self.learned, side) for side in ("source", "target"))
        plugins = tuple(self.pipeline.plugins.values())
        return Training(
            corpus,
            self.workers,
            self.seed,
            plugins,
            lambda terms: Corpus(source.split_phrases(terms.source), target.split_phrases(terms.target)),
            target.split,
            learned=dict(self.learned),
            lines=rows,
            line_count=len(units),
            cache=self.cache,
        )

    def align(self, training: Training) -> Training:
        for name, aligner in self.pipeline.of_kind(Aligner).items():
            self.key = key_of(self._key(aligner), *training.priors)
            self.learned[name], alignment = self._run(name, self.key, aligner.train, training)
            symmetriser = self.pipeline.symmetriser()
            self.key = self._key(symmetriser)
            links = self._run("symmetrising", self.key, _symmetrise, symmetriser, alignment, training)
            training = attrs.evolve(training, learned=dict(self.learned), alignment=alignment, links=links)
        return training

    def extract(self, training: Training) -> Training:
        extractors, found = self.pipeline.of_kind(Extractor), []
        for name, aligner in self.pipeline.of_kind(Aligner).items():
            training.links.check(training.corpus, f"The output of {name}")
            if (rows := aligner.trusted(training.alignment.scores)) is not None:
                log.info(
                    f"{name} keeps {len(rows):,} of {counted(len(training.corpus), 'pair')} for training."
                )
                training = training.take(rows)
        for name, extractor in extractors.items():
            found.append(self._occurrences(name, self._key(extractor), extractor.extract, training))
            self.learned[name] = found[-1].learned
        self.key = self._key(*extractors.values())
        training = self._count(attrs.evolve(training, learned=dict(self.learned)), found)
        for name, pruner in self.pipeline.of_kind(Pruner).items():
            self.key = self._key(pruner)
            training = self._count(training, self._run(name, self.key, _prune, name, pruner, training))
        return training

    def _occurrences(
        self, name: str, key: Key, extract: Callable[[Training], Occurrences], training: Training
    ) -> Occurrences:
        """Run an extractor. Its corpus is usually the training corpus, which needs no second copy."""

        def work() -> dict[str, Any]:
            fields = attrs.asdict(extract(training), recurse=False)
            return {field: value for field, value in fields.items() if value is not training.corpus}

        return Occurrences(**{"corpus": training.corpus, **self._run(name, key, work)})

    def _count(self, training: Training, found: Sequence[Occurrences]) -> Training:
        def count() -> Phrases:
            return attrs.evolve(count_phrases(found, self.workers), occurrences=())  # Cached already.

        phrases, names = self._run("counting", self.key, count), [*self.pipeline.of_kind(Extractor)]
        self.table_rows = len(phrases.table)
        return attrs.evolve(training, phrases=attrs.evolve(phrases, occurrences=found, names=names))

    def model(self, training: Training, summary: Summary) -> Model:
        """Train the features, and put the untuned model together."""
        features, table = self.pipeline.of_kind(Feature), training.phrases.table
        for feature in lay_out(self.pipeline.features(), {}):
            if feature.name in features:
                key = self._key(feature.plugin)
                self.learned[feature.name] = self._run(feature.name, key, _train_feature, feature, training)
            elif feature.name in self.learned:
                self.learned[feature.name] = self.learned[feature.name] | feature.plugin.train(training)
        table_key, self.key = self.key, self._key(*features.values())
        summary = attrs.evolve(summary, phrase_pairs=len(table))
        index = self._run("indexing", table_key, lambda: Index.of(table)._asdict())
        return Model(self.pipeline, table, self.learned, self.pipeline.weights(), summary, Index(**index))

    def tune(self, model: Model, dev: Corpus) -> Model:
        tuners = self.pipeline.of_kind(Tuner)
        plugins = (
            *tuners.values(),
            *self.pipeline.of_kind(Decoder).values(),
            *self.pipeline.metrics().values(),
        )
        self.key = key_of(self._key(*plugins), dev, self.pipeline.max_length)

        def fit() -> Any:
            tuned = model.tune(dev, seed=self.seed, jobs=self.workers.jobs)
            return tuned.weights, tuned.summary.dev_scores

        if not tuners:
            notice("The pipeline has no tuner, so the dev set is not used.")
            return model
        weights, scores = self._run(", ".join(tuners), self.key, fit)
        return attrs.evolve(model, weights=weights, summary=attrs.evolve(model.summary, dev_scores=scores))

    def _key(self, *plugins: Plugin) -> Key:
        used = [
            other
            for plugin in plugins
            for other in self.pipeline.plugins.values()
            if isinstance(other, plugin.uses)
        ]
        return key_of(self.key, *plugins, *used)

    def _run(self, name: str, key: Key, work: Callable[..., Any], *arguments: Any) -> Any:
        started = time.perf_counter()
        for _, array in arrays_in(self.learned):
            if array.shape[:1] != (self.table_rows,):  # What plugins learn is read all over, but for columns.
                memory.keep(array)
        with task(name):
            result, cached = self.cache.fetch(key_of(key, name), lambda: work(*arguments))
        self.stages.append(Stage(name, time.perf_counter() - started, cached))
        for _, array in arrays_in(result):
            if memory.is_stored(array):
                memory.stream(array)
        return result


def _segment(plugin: Segmenter, corpus: Corpus) -> tuple[Learned, Corpus]:
    """A side with trees keeps their words."""
    learned, units = {}, {}
    for side, text, trees in (
        ("source", corpus.source, corpus.source_trees),
        ("target", corpus.target, corpus.target_trees),
    ):
        learned[side] = None if trees else plugin.train(text)
        units[side] = text if trees else plugin.split(learned[side] or {}, text)
    return learned, attrs.evolve(corpus, source=units["source"], target=units["target"])


def _symmetrise(symmetriser: Symmetriser, alignment: Alignment, training: Training) -> Links:
    def combine(rows: range) -> Links:
        return symmetriser.combine(alignment.take(rows), training.corpus.take(rows))

    return gather(training.workers.map(combine, shards(training.corpus.source.lengths, 1 << 19)))


def _prune(name: str, pruner: Pruner, training: Training) -> list[Occurrences]:
    """Each extractor's occurrences of the pairs that stay."""
    phrases, wanted = training.phrases, pruner.keep(training)
    if wanted.dtype != np.bool_ or wanted.shape != (len(phrases.table),):
        raise PipelineError(f"{name}: keep must give one bool for each row of the table.")
    return [found.keep(wanted[rows]) for found, rows in zip(phrases.occurrences, phrases.rows)]


def _train_feature(feature: TrainedFeature, training: Training) -> Learned:
    learned, phrases = dict(feature.plugin.train(training)), training.phrases
    feature = attrs.evolve(feature, learned=learned)
    for key in PAIR_SCORES, PAIR_ESTIMATES:
        if key in learned:
            learned[key] = feature.checked(learned[key], len(phrases.table), key)
        elif (values := feature.table_values(key, phrases, training.workers)) is not None:
            learned[key] = values
    return learned
